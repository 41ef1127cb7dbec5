/* Reading is strict about keys, since a misspelt limit would otherwise go unnoticed. Writing
 * gives each label a line, so that a git diff shows just what moved. */
#include "analyzers/gate/baseline.h"

#include <inttypes.h>
#include <stdio.h>

#include "analyzers/compare/document.h"
#include "analyzers/compare/run_text.h"
#include "analyzers/gate/baseline_functions.h"
#include "analyzers/text/text.h"
#include "decoder/input/formats.h"

#define VERSION_KEY "baseline_version"
#define BENCHMARK_KEYS                                                                             \
    "counter", "unit", "cpu_features", "counter_version", "pinned", "chosen_functions",            \
        "excluded_functions", "environment", "locale", "path_bytes", "variables", "runs", "total", \
        "noise", "programs", "costs"

enum {
    BASELINE_VERSION = 2,
    HEAD_SIZE = 256,
    INDENT = 2, /* for each level */
};

static void free_benchmark(void *element)
{
    struct benchmark *benchmark = element;
    run_finish(&benchmark->run);
    if (benchmark->recording)
        run_finish(benchmark->recording);
    g_free(benchmark->recording);
    g_free(benchmark->name);
    g_free(benchmark->locale);
    g_free(benchmark);
}

void baseline_init(struct baseline *baseline, const char *path)
{
    *baseline = (struct baseline){.path = path,
                                  .benchmarks = g_ptr_array_new_with_free_func(free_benchmark)};
    policy_init(&baseline->policy);
}

void baseline_finish(struct baseline *baseline)
{
    g_ptr_array_unref(baseline->benchmarks);
    policy_finish(&baseline->policy);
}

struct benchmark *baseline_find(const struct baseline *baseline, const char *name)
{
    for (unsigned i = 0; i < baseline->benchmarks->len; i++) {
        struct benchmark *benchmark = baseline->benchmarks->pdata[i];
        if (g_strcmp0(benchmark->name, name) == 0)
            return benchmark;
    }
    return NULL;
}

struct benchmark *baseline_add(struct baseline *baseline, const char *name)
{
    struct benchmark *benchmark = g_new0(struct benchmark, 1);
    benchmark->name = name ? g_utf8_make_valid(name, -1) : NULL;
    benchmark->runs = 1;
    run_init(&benchmark->run, baseline->path);
    GPtrArray *all = baseline->benchmarks;
    unsigned at = all->len;
    while (at && g_strcmp0(((const struct benchmark *)all->pdata[at - 1])->name, name) > 0)
        at--;
    g_ptr_array_insert(all, (int)at, benchmark);
    return benchmark;
}

/* Reading */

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

static bool read_label(struct program *program, const struct document_place *place,
                       bool is_function, GError **error)
{
    struct run *run = program->run;
    const char *const keys[] = {is_function ? "total" : "self", run_counted_things(run), "noise",
                                NULL};
    struct cost cost = {.label = run_keep(run, place->name), .is_function = is_function};
    if (!document_check_keys(place, keys, error) ||
        !document_get_number(place, keys[0], &cost.self, error) ||
        !document_get_optional_number(place, keys[1], &cost.count, error) ||
        !document_get_optional_number(place, "noise", &cost.noise, error))
        return false;
    g_array_append_val(program->costs, cost);
    program->has_intervals |= !is_function;
    return true;
}

static bool read_labels(struct program *program, const struct document_place *place,
                        bool are_functions, GError **error)
{
    const char *key = are_functions ? "limited" : "labels";
    json_object *labels;
    if (!document_find(place, key) && (are_functions || program->functions))
        return true;
    if (!document_get(place, key, json_type_object, &labels, error))
        return false;
    json_object_iter member;
    json_object_object_foreachC(labels, member)
    {
        g_autoptr(json_object) object = document_unfold(member.val);
        const struct document_place label = {place->path, "the label", member.key, object};
        if (!read_label(program, &label, are_functions, error))
            return false;
    }
    return true;
}

static bool read_program(struct run *run, const struct document_place *place, GError **error)
{
    static const char *const keys[] = {"total",     "noise",           "labels", "limited",
                                       "functions", "other_functions", NULL};
    struct program *program = run_add_program(run, place->name);
    return document_check_keys(place, keys, error) &&
           document_get_number(place, "total", &program->total, error) &&
           document_get_optional_number(place, "noise", &program->noise, error) &&
           baseline_functions_read(program, place, error) &&
           read_labels(program, place, false, error) && read_labels(program, place, true, error);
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

static bool read_benchmark(struct benchmark *benchmark, const struct document_place *place,
                           GError **error)
{
    struct run *run = &benchmark->run;
    const char *locale = NULL;
    if (!read_conditions(run, place, error) || !read_programs(run, place, error) ||
        !document_get_optional_number(place, "runs", &benchmark->runs, error) ||
        !document_get_optional_number(place, "path_bytes", &run->start.path_bytes, error) ||
        !document_get_optional_number(place, "variables", &run->start.variables, error) ||
        (document_find(place, "locale") && !document_get_text(place, "locale", &locale, error)))
        return false;
    benchmark->locale = g_strdup(locale);
    if (run->programs->len == 1)
        run->noise = run_program(run, 0)->noise;
    return true;
}

static bool read_benchmarks(struct baseline *baseline, const struct document_place *top,
                            GError **error)
{
    static const char *const keys[] = {BENCHMARK_KEYS, NULL};
    json_object *named = NULL;
    if (document_find(top, "benchmarks") &&
        !document_get(top, "benchmarks", json_type_object, &named, error))
        return false;
    if ((!named || document_find(top, "programs")) &&
        !read_benchmark(baseline_add(baseline, NULL), top, error))
        return false;
    if (!named)
        return true;
    json_object_iter member;
    json_object_object_foreachC(named, member)
    {
        g_autoptr(json_object) object = document_unfold(member.val);
        const struct document_place place = {top->path, "the benchmark", member.key, object};
        if (!document_check_keys(&place, keys, error) ||
            !read_benchmark(baseline_add(baseline, member.key), &place, error))
            return false;
    }
    return true;
}

/* Version 1 wrote the counter's default floor out, which several runs now replace. */
static void forget_default_floor(struct baseline *baseline)
{
    const struct benchmark *benchmark = baseline_find(baseline, NULL);
    if (benchmark && baseline->policy.limit.floor == limit_default_of(&benchmark->run)->floor)
        baseline->policy.limit.has_floor = false;
}

static bool read_document(struct baseline *baseline, GError **error)
{
    static const char *const keys[] = {VERSION_KEY, "mmprof_version", "threshold",    "floor",
                                       "rules",     "benchmarks",     BENCHMARK_KEYS, NULL};
    const char *path = baseline->path;
    g_autoptr(json_object) document = document_load(path, error);
    if (!document)
        return false;
    const struct document_place top = {path, "the baseline", NULL, document};
    uint64_t version = 0;
    if (!document_get_optional_number(&top, VERSION_KEY, &version, error))
        return false;
    if (version > BASELINE_VERSION)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "%s is a baseline of version %" PRIu64 ", which needs a newer mmprof", path,
                    version);
    if (version == 0 && !document_find(&top, "programs") && !document_find(&top, "benchmarks"))
        return FAIL(error, ERROR_NOT_A_PROFILE,
                    "%s is JSON, but not a baseline; name a file that check --update wrote", path);
    if (!document_check_keys(&top, keys, error) ||
        !document_get_number(&top, VERSION_KEY, &version, error) ||
        !read_policy(&top, &baseline->policy, error) || !read_benchmarks(baseline, &top, error))
        return false;
    if (version == 1)
        forget_default_floor(baseline);
    return true;
}

static bool starts_as_profile(const char *path)
{
    uint8_t head[HEAD_SIZE];
    FILE *file = fopen(path, "re");
    const size_t size = file ? fread(head, 1, sizeof head, file) : 0;
    if (file)
        fclose(file);
    return size && !document_is_json(path) && format_size_limit(head, size) != 0;
}

bool baseline_read(struct baseline *baseline, bool may_be_missing, GError **error)
{
    const char *path = baseline->path;
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    if (exists ? S_ISREG(status.st_mode) && status.st_size == 0 : errno == ENOENT) {
        baseline->is_recording = g_str_has_suffix(path, "/");
        return may_be_missing ||
               FAIL(error, ENOENT, "there is no baseline in %s; write one by adding --update",
                    path);
    }
    baseline->is_recording =
        exists && (S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && starts_as_profile(path)));
    return baseline->is_recording || read_document(baseline, error);
}

/* Writing */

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
    if (policy->limit.has_floor)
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

static void write_labels(struct writer *writer, struct json_writer *json, unsigned level,
                         const struct program *program, bool are_functions)
{
    unsigned count = 0;
    for (unsigned i = 0; i < program->costs->len; i++)
        count += g_array_index(program->costs, struct cost, i).is_function == are_functions;
    if (count == 0 && (are_functions || program->functions))
        return;
    json_writer_begin(new_line(json, level), are_functions ? "limited" : "labels", '{');
    for (unsigned i = 0; i < program->costs->len; i++) {
        const struct cost *cost = &g_array_index(program->costs, struct cost, i);
        if (cost->is_function != are_functions)
            continue;
        json_writer_begin(new_line(json, level + 1), cost->label, '{');
        json_writer_number(json, are_functions ? "total" : "self", cost->self);
        json_writer_number(json, run_counted_things(program->run), cost->count);
        if (cost->noise)
            json_writer_number(json, "noise", cost->noise);
        json_writer_end(json, '}');
        writer_advance(writer);
    }
    json_writer_end(new_line(json, level), '}');
}

static void write_programs(struct writer *writer, struct json_writer *json, unsigned level,
                           const struct run *run)
{
    g_autoptr(GHashTable) functions = baseline_functions_choose(run);
    if (run->programs->len > 1)
        add_total(json, level, run->total, run->noise);
    json_writer_begin(new_line(json, level), "programs", '{');
    for (unsigned i = 0; i < run->programs->len; i++) {
        const struct program *program = run_program(run, i);
        json_writer_begin(new_line(json, level + 1), program->title, '{');
        add_total(json, level + 2, program->total, program->noise);
        write_labels(writer, json, level + 2, program, false);
        write_labels(writer, json, level + 2, program, true);
        if (program->functions)
            baseline_functions_write(json, (level + 2) * INDENT, program, functions);
        json_writer_end(new_line(json, level + 1), '}');
    }
    json_writer_end(new_line(json, level), '}');
}

static void write_benchmark(struct writer *writer, struct json_writer *json, unsigned level,
                            const struct benchmark *benchmark)
{
    const struct run *run = benchmark->update ? benchmark->update : &benchmark->run;
    json_writer_text(new_line(json, level), "counter", run->data_quality.unit.counter);
    json_writer_text(new_line(json, level), "unit", run->data_quality.unit.name);
    if (run->source != COSTS_OF_INTERVALS)
        json_writer_text(new_line(json, level), "costs", cost_source_name(run->source));
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        if (run->conditions[i])
            json_writer_text(new_line(json, level), condition_keys[i], run->conditions[i]);
    if (benchmark->locale)
        json_writer_text(new_line(json, level), "locale", benchmark->locale);
    if (run->start.path_bytes) {
        json_writer_number(new_line(json, level), "path_bytes", run->start.path_bytes);
        json_writer_number(new_line(json, level), "variables", run->start.variables);
    }
    json_writer_number(new_line(json, level), "runs", benchmark->runs);
    write_programs(writer, json, level, run);
}

void baseline_write(struct writer *writer, const struct baseline *baseline)
{
    struct json_writer json = {.out = writer->text};
    json_writer_begin(&json, NULL, '{');
    json_writer_number(new_line(&json, 1), VERSION_KEY, BASELINE_VERSION);
    json_writer_text(new_line(&json, 1), "mmprof_version", PROJECT_VERSION);
    add_policy(&json, &baseline->policy);
    const struct benchmark *unnamed = baseline_find(baseline, NULL);
    if (unnamed)
        write_benchmark(writer, &json, 1, unnamed);
    const unsigned first_named = unnamed != NULL;
    if (baseline->benchmarks->len > first_named) {
        json_writer_begin(new_line(&json, 1), "benchmarks", '{');
        for (unsigned i = first_named; i < baseline->benchmarks->len; i++) {
            const struct benchmark *benchmark = baseline->benchmarks->pdata[i];
            json_writer_begin(new_line(&json, 2), benchmark->name, '{');
            write_benchmark(writer, &json, 3, benchmark);
            json_writer_end(new_line(&json, 2), '}');
        }
        json_writer_end(new_line(&json, 1), '}');
    }
    json_writer_end(new_line(&json, 0), '}');
    text_add(writer->text, "\n");
}
