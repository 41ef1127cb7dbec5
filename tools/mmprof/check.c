/* mmprof check: the regression gate. */
#include "analyzers/gate/baseline.h"
#include "analyzers/gate/gate_report.h"
#include "analyzers/gate/run_validation.h"
#include "tools/mmprof/cli/run_operands.h"
#include "tools/mmprof/verbs.h"

enum {
    USUAL_TOP = 10
};

static const char *const formats[] = {"table", "markdown", "junit", "json", "bencher", NULL};
static gate_format *const writers[] = {gate_write_terminal, gate_write_markdown, gate_write_junit,
                                       gate_write_json, gate_write_bencher};

struct check_request {
    char *baseline;
    char *environment;
    size_t top;
    struct gate_options options;
};

static bool parse_limit(struct limit *limit, const char *threshold, const char *floor,
                        struct inputs *inputs, GError **error)
{
    if (threshold && !limit_parse_threshold(limit, threshold))
        return FAIL_USAGE(error, "--threshold takes %s, not '%s'", THRESHOLD_FORM, threshold);
    limit->has_floor = floor != NULL;
    return option_parse_cost("--floor", floor, inputs, &limit->floor, error);
}

static bool parse_rules(struct policy *policy, char **limits, char **ignores, GError **error)
{
    for (char **text = limits; text && *text; text++) {
        const char *equals = strrchr(*text, '=');
        struct limit limit = {0};
        if (!equals || equals == *text || !limit_parse_threshold(&limit, equals + 1))
            return FAIL_USAGE(error, "--limit takes a glob, =, and %s, not '%s'", THRESHOLD_FORM,
                              *text);
        g_autofree char *glob = g_strndup(*text, (size_t)(equals - *text));
        policy_add_rule(policy, glob, NULL, false, limit);
    }
    for (char **glob = ignores; glob && *glob; glob++)
        policy_add_rule(policy, *glob, NULL, true, (struct limit){0});
    return true;
}

static bool check_usage(const struct invocation *invocation, const struct check_request *request,
                        GError **error)
{
    if (!request->baseline || !*request->baseline || strcmp(request->baseline, "-") == 0)
        return FAIL_USAGE(error, "check needs --baseline with the name of a file");
    if (request->options.migrates && !request->options.updates)
        return FAIL_USAGE(error, "--migrate goes with --update");
    if (invocation->inputs.thread_patterns->len)
        return FAIL_USAGE(error, "check judges whole runs, so it takes no --thread; use --ignore");
    return true;
}

static bool parse_request(struct invocation *invocation, struct check_request *request,
                          GError **error)
{
    g_autofree char *threshold = NULL;
    g_autofree char *floor = NULL;
    g_autofree char *top = NULL;
    g_auto(GStrv) limits = NULL;
    g_auto(GStrv) ignores = NULL;
    gboolean updates = false;
    gboolean migrates = false;
    const GOptionEntry entries[] = {
        {"baseline", 'b', 0, G_OPTION_ARG_FILENAME, &request->baseline,
         "The costs to hold, and their limits", "FILE"},
        {"update", 0, 0, G_OPTION_ARG_NONE, &updates,
         "Write the runs' costs to the baseline, with the limits given here", NULL},
        {"migrate", 0, 0, G_OPTION_ARG_NONE, &migrates,
         "Let --update change the baseline's counter, CPU features, environment or programs", NULL},
        {"environment", 0, 0, G_OPTION_ARG_FILENAME, &request->environment,
         "Compare only with a baseline that was written with the same TEXT", "TEXT"},
        {"threshold", 0, 0, G_OPTION_ARG_FILENAME, &threshold,
         "Let a cost grow by this share, as in 0.5%", "PERCENT"},
        {"floor", 0, 0, G_OPTION_ARG_FILENAME, &floor,
         "Let any cost grow by this much: a number in the counter's unit, or a time such as 1ms",
         "COST"},
        {"limit", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &limits,
         "Give the labels that match a threshold of their own; repeats", "GLOB=PERCENT"},
        {"ignore", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &ignores,
         "Leave out the labels that match, from the totals too; repeats", "GLOB"},
        {"top", 'n', 0, G_OPTION_ARG_FILENAME, &top, "List N labels that moved (default: 10)", "N"},
        {0},
    };
    if (!invocation_parse(invocation, entries, error))
        return false;
    /* Cost moves between functions with every change to inlining, so they are judged only on
     * request. */
    invocation->inputs.choice.prefers_intervals = true;
    request->options.updates = updates;
    request->options.migrates = migrates;
    return check_usage(invocation, request, error) && option_parse_top(top, &request->top, error) &&
           parse_limit(&request->options.policy.limit, threshold, floor, &invocation->inputs,
                       error) &&
           parse_rules(&request->options.policy, limits, ignores, error);
}

/* A command that failed may have left nothing readable, and its failure is the cause to name. */
static bool read_runs(struct run_operands *runs, struct invocation *invocation, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (run_operands_read(runs, invocation, &failure))
        return true;
    for (size_t i = 0; i < runs->count; i++)
        if (!run_validation_check_command(&runs->runs[i], error))
            return false;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static bool judge(struct gate *gate, struct run_operands *runs, struct invocation *invocation,
                  const struct check_request *request, GError **error)
{
    g_autoptr(GError) failure = NULL;
    for (size_t i = 0; request->environment && i < runs->count; i++)
        runs->runs[i].conditions[CONDITION_ENVIRONMENT] =
            run_keep(&runs->runs[i], request->environment);
    if (read_runs(runs, invocation, &failure) &&
        gate_judge(gate, runs->runs, runs->count, &request->options, &failure))
        return true;
    /* A program that reads the report finds the refusal in it. A person at the terminal needs the
     * refusal only once. */
    bool has_reader = invocation->format != 0 || invocation->output_path;
    if (failure->code != ERROR_NOT_COMPARABLE || !has_reader)
        return FAIL(error, failure->code, "%s%s",
                    failure->code == ERROR_NOT_COMPARABLE ? "not comparable: " : "",
                    failure->message);
    report("not comparable: %s", failure->message);
    gate_refuse(gate, failure->message);
    return true;
}

static void warn_of_idle_rules(struct invocation *invocation, const struct policy *policy)
{
    for (unsigned i = 0; i < policy->rules->len; i++) {
        const struct rule *rule = &g_array_index(policy->rules, struct rule, i);
        if (!rule->has_matched)
            inputs_warn(&invocation->inputs, "the rule for '%s' matches no label", rule->label);
    }
}

/* A gate that cannot fail should not seem to guard anything. */
static void warn_of_blindness(struct invocation *invocation, const struct gate *gate)
{
    const bool is_update = gate->verdict == VERDICT_UPDATED;
    const uint64_t held = is_update ? gate->median.total : gate->baseline.total;
    const uint64_t noise = MAX(gate->median.noise, is_update ? 0 : gate->baseline.noise);
    if (gate->median.source == COSTS_OF_SAMPLES)
        inputs_warn(&invocation->inputs,
                    "these costs are sampled, so the gate sees only what is beyond chance; for "
                    "small changes, record with mmrec --counter exact");
    else if (gate->verdict != VERDICT_REGRESSION && MAX(gate->policy.limit.floor, noise) >= held)
        inputs_warn(&invocation->inputs,
                    "the %s is as large as the whole baseline, so the total may double; %s",
                    noise >= held ? "noise" : "floor",
                    noise >= held ? "give more runs, or record with mmrec --counter exact"
                                  : "lower it with --floor");
}

static bool save_baseline(const struct gate *gate, GError **error)
{
    struct output_file output = {0};
    bool is_saved = output_file_open(&output, gate->baseline.name, NULL, error);
    if (is_saved) {
        baseline_write(&output.writer, &gate->median, gate->run_count, &gate->policy);
        is_saved = output_file_commit(&output, error);
    }
    if (!is_saved)
        output_file_explain_failure(&output, error);
    output_file_finish(&output);
    return is_saved;
}

/* The report must not take the baseline's place, also where that was written just now. */
static bool spare_baseline(struct invocation *invocation, const char *path, GError **error)
{
    inputs_add(&invocation->inputs, path, NULL);
    return output_file_spare(&invocation->output, &invocation->inputs, error);
}

/* The report is opened first, so that one that cannot be written leaves the baseline as it is. */
static bool check(struct gate *gate, struct run_operands *runs, struct invocation *invocation,
                  const struct check_request *request, GError **error)
{
    if (!gate_read_baseline(gate, request->options.updates, error) ||
        !run_operands_open_output(runs, invocation, error) ||
        !spare_baseline(invocation, request->baseline, error) ||
        !judge(gate, runs, invocation, request, error))
        return false;
    if (gate->verdict != VERDICT_NOT_COMPARABLE) {
        warn_of_idle_rules(invocation, &gate->policy);
        warn_of_blindness(invocation, gate);
    }
    if (gate->verdict == VERDICT_UPDATED &&
        !(save_baseline(gate, error) && spare_baseline(invocation, request->baseline, error)))
        return false;
    invocation->verdict = gate->verdict == VERDICT_REGRESSION       ? EXIT_REGRESSION
                          : gate->verdict == VERDICT_NOT_COMPARABLE ? EXIT_NOT_COMPARABLE
                                                                    : EXIT_DONE;
    writers[invocation->format](&invocation->output.writer, gate, request->top);
    return true;
}

static bool run(struct invocation *invocation, GError **error)
{
    struct check_request request = {.top = USUAL_TOP};
    policy_init(&request.options.policy);
    bool is_done = parse_request(invocation, &request, error);
    if (is_done) {
        struct gate gate;
        struct run_operands runs;
        gate_init(&gate, request.baseline);
        run_operands_init(&runs, invocation);
        is_done = check(&gate, &runs, invocation, &request, error);
        gate_finish(&gate);
        run_operands_finish(&runs);
    }
    policy_finish(&request.options.policy);
    g_free(request.baseline);
    g_free(request.environment);
    return is_done;
}

const struct verb check_verb = {
    .name = "check",
    .purpose = "Fail if a run, or the median of several, costs more than a baseline",
    .examples = "  mmrec --counter exact -o run -- ./bench\n"
                "  mmprof check --baseline perf-baseline.json --update run\n"
                "  mmprof check --baseline perf-baseline.json run\n\n"
                "Exit status: 0 pass, 3 regression, 4 not comparable, 1 error, 2 usage.\n",
    .operands = "--baseline FILE [RUN...]",
    .formats = formats,
    .run = run,
};
