/* Limits use only integer arithmetic, so no growth passes by rounding. */
#include "analyzers/gate/policy.h"

#include <inttypes.h>

#include "analyzers/text/text.h"

#define PERCENT THRESHOLD_PERCENT
#define WHOLE (100 * PERCENT)
#define LARGEST_THRESHOLD (10 * WHOLE)

static void clear_rule(void *element)
{
    struct rule *rule = element;
    g_free(rule->label);
    g_free(rule->program);
}

void policy_init(struct policy *policy)
{
    *policy = (struct policy){.rules = g_array_new(false, false, sizeof(struct rule))};
    g_array_set_clear_func(policy->rules, clear_rule);
}

void policy_finish(struct policy *policy)
{
    g_array_unref(policy->rules);
}

static struct rule *rule_at(const struct policy *policy, unsigned index)
{
    return &g_array_index(policy->rules, struct rule, index);
}

static bool has_globs(const struct rule *rule, const char *label, const char *program)
{
    return strcmp(rule->label, label) == 0 && g_strcmp0(rule->program, program) == 0;
}

void policy_add_rule(struct policy *policy, const char *label, const char *program, bool ignores,
                     struct limit limit)
{
    struct rule rule = {g_utf8_make_valid(label, -1), g_strdup(program), ignores, limit, false};
    for (unsigned i = policy->rules->len; i-- > 0;)
        if (has_globs(rule_at(policy, i), rule.label, program))
            g_array_remove_index(policy->rules, i);
    g_array_append_val(policy->rules, rule);
}

struct limit limit_complete(struct limit limit, const struct limit *fallback)
{
    return (struct limit){
        .has_threshold = limit.has_threshold || fallback->has_threshold,
        .has_floor = limit.has_floor || fallback->has_floor,
        .threshold = limit.has_threshold ? limit.threshold : fallback->threshold,
        .floor = limit.has_floor ? limit.floor : fallback->floor,
    };
}

/* Completes `change` from the rule that it replaces, so that a new threshold keeps the rule's
 * floor. */
static struct limit amend_limit(const struct policy *policy, const struct rule *change)
{
    for (unsigned i = 0; i < policy->rules->len && !change->ignores; i++)
        if (has_globs(rule_at(policy, i), change->label, change->program))
            return limit_complete(change->limit, &rule_at(policy, i)->limit);
    return change->limit;
}

void policy_amend(struct policy *policy, const struct policy *changes)
{
    policy->limit = limit_complete(changes->limit, &policy->limit);
    for (unsigned i = 0; i < changes->rules->len; i++) {
        const struct rule *rule = rule_at(changes, i);
        policy_add_rule(policy, rule->label, rule->program, rule->ignores,
                        amend_limit(policy, rule));
    }
}

void policy_forget_counter(struct policy *policy)
{
    policy->limit = (struct limit){0};
    for (unsigned i = 0; i < policy->rules->len; i++)
        rule_at(policy, i)->limit.has_floor = false;
}

const struct limit *limit_default_of(const struct run *run)
{
    const struct unit *unit = &run->data_quality.unit;
    static const struct limit exact = {true, true, PERCENT / 20, 0};
    static const struct limit instructions = {true, true, PERCENT / 5, 1000};
    static const struct limit time = {true, true, 10 * PERCENT, 1000000};
    static const struct limit other = {true, true, 5 * PERCENT, 100};
    static const struct limit sampled = {true, true, 10 * PERCENT, 0};
    return run->source == COSTS_OF_SAMPLES && !unit_is_time(unit) ? &sampled
           : strcmp(unit->counter, "exact") == 0                  ? &exact
           : strcmp(unit->name, "instructions") == 0              ? &instructions
           : unit_is_time(unit)                                   ? &time
                                                                  : &other;
}

const struct rule *policy_find_rule(struct policy *policy, const char *program, const char *label)
{
    const struct rule *found = NULL;
    for (unsigned i = 0; i < policy->rules->len; i++) {
        struct rule *rule = rule_at(policy, i);
        if (g_pattern_match_simple(rule->label, label) &&
            (!rule->program || g_pattern_match_simple(rule->program, program))) {
            rule->has_matched = true;
            found = rule;
        }
    }
    return found;
}

/* Returns whether the label is ignored. */
static bool subtract_if_ignored(struct policy *policy, struct program *program, const char *label,
                                uint64_t self)
{
    const struct rule *rule = policy_find_rule(policy, program->title, label);
    if (!rule || !rule->ignores)
        return false;
    /* Medians need not add up. */
    program->total -= MIN(program->total, self);
    program->run->total -= MIN(program->run->total, self);
    return true;
}

static uint64_t drop_labels(struct policy *policy, struct program *program)
{
    const unsigned count = program->costs->len;
    unsigned kept = 0;
    for (unsigned i = 0; i < count; i++) {
        const struct cost cost = g_array_index(program->costs, struct cost, i);
        if (cost.is_function || !subtract_if_ignored(policy, program, cost.label, cost.self))
            g_array_index(program->costs, struct cost, kept++) = cost;
    }
    g_array_set_size(program->costs, kept);
    return count - kept;
}

static uint64_t drop_functions(struct policy *policy, struct program *program)
{
    uint64_t dropped = 0;
    for (unsigned i = 0; i < program->functions->functions->len; i++) {
        struct function_cost *function = function_costs_at(program->functions, i);
        if (subtract_if_ignored(policy, program, function->name, function->self)) {
            function->self = 0;
            dropped++;
        }
    }
    return dropped;
}

uint64_t policy_drop_ignored(struct policy *policy, struct run *run)
{
    uint64_t dropped = 0;
    for (unsigned i = 0; i < run->programs->len; i++) {
        struct program *program = run_program(run, i);
        dropped += drop_labels(policy, program);
        if (program->functions && !program->has_intervals)
            dropped += drop_functions(policy, program);
    }
    return dropped;
}

uint64_t limit_allowance(const struct limit *limit, uint64_t cost)
{
    uint64_t share;
    if (__builtin_mul_overflow(cost / WHOLE, limit->threshold, &share))
        return UINT64_MAX;
    share = sum_or_most(share, cost % WHOLE * limit->threshold / WHOLE);
    return MAX(share, limit->floor);
}

bool limit_parse_threshold(struct limit *limit, const char *text)
{
    const char *at = text + strspn(text, " ");
    uint64_t threshold = 0;
    bool has_digits = false;
    for (; g_ascii_isdigit(*at) && threshold <= LARGEST_THRESHOLD; at++, has_digits = true)
        threshold = threshold * 10 + (uint64_t)(*at - '0') * PERCENT;
    if (*at == '.') {
        uint64_t step = PERCENT / 10;
        for (at++; g_ascii_isdigit(*at) && (step || *at == '0'); at++, has_digits = true) {
            threshold += (uint64_t)(*at - '0') * step;
            step /= 10;
        }
    }
    at += strspn(at, " ");
    at += *at == '%';
    if (!has_digits || at[strspn(at, " ")] || threshold > LARGEST_THRESHOLD)
        return false;
    limit->has_threshold = true;
    limit->threshold = threshold;
    return true;
}

void text_add_threshold(GString *out, uint64_t threshold)
{
    g_string_append_printf(out, "%" PRIu64 ".%07" PRIu64, threshold / PERCENT, threshold % PERCENT);
    while (out->str[out->len - 1] == '0')
        g_string_truncate(out, out->len - 1);
    if (out->str[out->len - 1] == '.')
        g_string_truncate(out, out->len - 1);
    text_add(out, "%");
}

void threshold_add_json(struct json_writer *json, uint64_t threshold)
{
    g_autoptr(GString) text = g_string_new(NULL);
    text_add_threshold(text, threshold);
    json_writer_text(json, "threshold", text->str);
}

void limit_add_json(struct json_writer *json, const struct limit *limit)
{
    if (limit->has_threshold)
        threshold_add_json(json, limit->threshold);
    if (limit->has_floor)
        json_writer_number(json, "floor", limit->floor);
}
