/* Reading is strict about keys, since a misspelt limit would otherwise go unnoticed. Writing
 * gives each label a line, so that a git diff shows just what moved. */
#include "analyzers/gate/baseline.h"

#include <inttypes.h>

#include "analyzers/compare/document.h"
#include "analyzers/compare/run_text.h"
#include "analyzers/text/text.h"

#define VERSION_KEY "baseline_version"

enum {
    BASELINE_VERSION = 1,
    INDENT = 2, /* for each level */
};

static bool read_limit(const struct document_place *place, struct limit *limit, GError **error)
{
    json_object *threshold = document_find(place, "threshold");
    /* A number keeps the digits that it was written with. */
    if (threshold && !limit_parse_threshold(limit, json_object_get_string(threshold)))
        return FAIL_AT(place, error, "has %s for \"threshold\", which takes %s",
                       json_object_to_json_string(threshold), THRESHOLD_FORM);
    limit->has_floor = document_find(place, "floor") != NULL;
    return document_get_optional_number(place, "floor", &limit->floor, error);
}

static bool read_rule(struct document_place *place, struct policy *policy, GError **error)
{
    static const char *const keys[] = {"label", "program", "ignore", "threshold", "floor", NULL};
    const char *program = NULL;
    bool ignores = false;
    struct limit limit = {0};
    if (!document_check_keys(place, keys, error) ||
        !document_get_text(place, "label", &place->name, error) ||
        (document_find(place, "program") &&
         !document_get_text(place, "program", &program, error)) ||
        !document_get_optional_flag(place, "ignore", &ignores, error) ||
        !read_limit(place, &limit, error))
        return false;
    policy_add_rule(policy, place->name, program, ignores, limit);
    return true;
}

static bool read_policy(const struct document_place *top, struct policy *policy, GError **error)
{
    json_object *rules = NULL;
    if (document_find(top, "rules") && !document_get(top, "rules", json_type_array, &rules, error))
        return false;
    for (size_t i = 0; rules && i < json_object_array_length(rules); i++) {
        g_autoptr(json_object) object = document_unfold(json_object_array_get_idx(rules, i));
        struct document_place rule = {top->path, "the rule", NULL, object};
        if (!read_rule(&rule, policy, error))
            return false;
    }
    return read_limit(top, &policy->limit, error);
}

static bool read_label(struct run *run, struct program *program, const struct document_place *place,
                       GError **error)
{
    const char *const keys[] = {"self", run_counted_things(run), "noise", NULL};
    struct cost cost = {.label = run_keep(run, place->name)};
    if (!document_check_keys(place, keys, error) ||
        !document_get_number(place, "self", &cost.self, error) ||
        !document_get_optional_number(place, run_counted_things(run), &cost.count, error) ||
        !document_get_optional_number(place, "noise", &cost.noise, error))
        return false;
    g_array_append_val(program->costs, cost);
    return true;
}

static bool read_program(struct run *run, const struct document_place *place, GError **error)
{
    static const char *const keys[] = {"total", "noise", "labels", NULL};
    struct program *program = run_add_program(run, place->name);
    json_object *labels;
    if (!document_check_keys(place, keys, error) ||
        !document_get_number(place, "total", &program->total, error) ||
        !document_get_optional_number(place, "noise", &program->noise, error) ||
        !document_get(place, "labels", json_type_object, &labels, error))
        return false;
    json_object_iter member;
    json_object_object_foreachC(labels, member)
    {
        g_autoptr(json_object) object = document_unfold(member.val);
        const struct document_place label = {place->path, "the label", member.key, object};
        if (!read_label(run, program, &label, error))
            return false;
    }
    return true;
}

static bool read_programs(struct run *run, const struct document_place *top, GError **error)
{
    json_object *programs;
    if (!document_get(top, "programs", json_type_object, &programs, error))
        return false;
    json_object_iter member;
    json_object_object_foreachC(programs, member)
    {
        g_autoptr(json_object) object = document_unfold(member.val);
        const struct document_place program = {top->path, "the program", member.key, object};
        if (!read_program(run, &program, error))
            return false;
    }
    /* Several programs have a total of their own, because medians do not add up. */
    return run_close(run, error) &&
           document_get_optional_number(top, "total", &run->total, error) &&
           document_get_optional_number(top, "noise", &run->noise, error);
}

static bool read_conditions(struct run *run, const struct document_place *top, GError **error)
{
    const char *counter;
    const char *unit;
    if (!document_get_text(top, "counter", &counter, error) ||
        !document_get_text(top, "unit", &unit, error) ||
        !document_get_source(top, &run->source, error))
        return false;
    run->data_quality.unit = (struct unit){run_keep(run, counter), run_keep(run, unit)};
    for (size_t i = 0; i < CONDITION_COUNT; i++) {
        json_object *value = document_find(top, condition_keys[i]);
        run->conditions[i] = value ? run_keep(run, json_object_get_string(value)) : NULL;
    }
    return true;
}

bool baseline_read(struct run *run, struct policy *policy, GError **error)
{
    static const char *const keys[] = {
        VERSION_KEY, "mmprof_version", "counter",  "unit",      "cpu_features", "counter_version",
        "pinned",    "environment",    "runs",     "threshold", "floor",        "rules",
        "total",     "noise",          "programs", "costs",     NULL,
    };
    g_autoptr(json_object) document = document_load(run->name, error);
    if (!document)
        return false;
    const struct document_place top = {run->name, "the baseline", NULL, document};
    uint64_t version = 0;
    if (!document_get_optional_number(&top, VERSION_KEY, &version, error))
        return false;
    if (version > BASELINE_VERSION)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "%s is a baseline of version %" PRIu64 ", which needs a newer mmprof",
                    run->name, version);
    if (version == 0 && !document_find(&top, "programs"))
        return FAIL(error, ERROR_NOT_A_PROFILE,
                    "%s is JSON, but not a baseline; name a file that check --update wrote",
                    run->name);
    if (!document_check_keys(&top, keys, error) ||
        !document_get_number(&top, VERSION_KEY, &version, error) ||
        !read_conditions(run, &top, error) || !read_policy(&top, policy, error) ||
        !read_programs(run, &top, error))
        return false;
    if (run->programs->len == 1)
        run->noise = run_program(run, 0)->noise;
    return true;
}

/* Starts a line at `level`, and returns `json`. */
static struct json_writer *new_line(struct json_writer *json, unsigned level)
{
    json_writer_break(json, level * INDENT);
    return json;
}

static void add_rule(struct json_writer *json, const struct rule *rule)
{
    json_writer_begin(new_line(json, 2), NULL, '{');
    json_writer_text(json, "label", rule->label);
    if (rule->program)
        json_writer_text(json, "program", rule->program);
    if (rule->ignores)
        json_writer_flag(json, "ignore", true);
    limit_add_json(json, &rule->limit);
    json_writer_end(json, '}');
}

static void add_policy(struct json_writer *json, const struct policy *policy)
{
    threshold_add_json(new_line(json, 1), policy->limit.threshold);
    json_writer_number(new_line(json, 1), "floor", policy->limit.floor);
    json_writer_begin(new_line(json, 1), "rules", '[');
    for (unsigned i = 0; i < policy->rules->len; i++)
        add_rule(json, &g_array_index(policy->rules, struct rule, i));
    json_writer_end(policy->rules->len ? new_line(json, 1) : json, ']');
}

static void add_total(struct json_writer *json, unsigned level, uint64_t total, uint64_t noise)
{
    json_writer_number(new_line(json, level), "total", total);
    if (noise)
        json_writer_number(new_line(json, level), "noise", noise);
}

static void write_program(struct writer *writer, struct json_writer *json, const struct run *run,
                          const struct program *program)
{
    json_writer_begin(new_line(json, 2), program->title, '{');
    add_total(json, 3, program->total, program->noise);
    json_writer_begin(new_line(json, 3), "labels", '{');
    for (unsigned i = 0; i < program->costs->len; i++) {
        const struct cost *cost = &g_array_index(program->costs, struct cost, i);
        json_writer_begin(new_line(json, 4), cost->label, '{');
        json_writer_number(json, "self", cost->self);
        json_writer_number(json, run_counted_things(run), cost->count);
        if (cost->noise)
            json_writer_number(json, "noise", cost->noise);
        json_writer_end(json, '}');
        writer_advance(writer);
    }
    json_writer_end(new_line(json, 3), '}');
    json_writer_end(new_line(json, 2), '}');
}

void baseline_write(struct writer *writer, const struct run *run, size_t runs,
                    const struct policy *policy)
{
    struct json_writer json = {.out = writer->text};
    json_writer_begin(&json, NULL, '{');
    json_writer_number(new_line(&json, 1), VERSION_KEY, BASELINE_VERSION);
    json_writer_text(new_line(&json, 1), "mmprof_version", PROJECT_VERSION);
    json_writer_text(new_line(&json, 1), "counter", run->data_quality.unit.counter);
    json_writer_text(new_line(&json, 1), "unit", run->data_quality.unit.name);
    if (run->source != COSTS_OF_INTERVALS)
        json_writer_text(new_line(&json, 1), "costs", cost_source_name(run->source));
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        if (run->conditions[i])
            json_writer_text(new_line(&json, 1), condition_keys[i], run->conditions[i]);
    json_writer_number(new_line(&json, 1), "runs", runs);
    add_policy(&json, policy);
    if (run->programs->len > 1)
        add_total(&json, 1, run->total, run->noise);
    json_writer_begin(new_line(&json, 1), "programs", '{');
    for (unsigned i = 0; i < run->programs->len; i++)
        write_program(writer, &json, run, run_program(run, i));
    json_writer_end(new_line(&json, 1), '}');
    json_writer_end(new_line(&json, 0), '}');
    text_add(writer->text, "\n");
}
