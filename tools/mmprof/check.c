/* mmprof check: the regression gate. */
#include <inttypes.h>

#include "analyzers/gate/gate_exports.h"
#include "analyzers/gate/run_validation.h"
#include "analyzers/text/text.h"
#include "tools/mmprof/check/trial.h"
#include "tools/mmprof/cli/run_operands.h"
#include "tools/mmprof/verbs.h"

enum {
    /* More environment variables than the baseline's, by which an interpreter's start shows. */
    NOTABLE_VARIABLES = 5
};

/* In the order of check_formats. */
static gate_format *const writers[] = {gate_write_terminal, gate_write_markdown,  gate_write_junit,
                                       gate_write_json,     gate_write_github,    gate_write_gitlab,
                                       gate_write_bencher,  gate_write_bencher_v1};

struct check {
    struct invocation *invocation;
    struct check_request request;
    struct gate gate;
    struct runner runner;       /* only if there are commands */
    struct run_operands *runs;  /* for each benchmark */
    struct run_operands padded; /* at most one for each benchmark */
};

/* Runs that the user recorded */

/* A command that failed may have left nothing readable, and its failure is the cause to name. */
static bool read_runs(struct run_operands *runs, struct invocation *invocation, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (run_operands_read(runs, invocation, &failure))
        return true;
    for (size_t i = 0; i < runs->count; i++)
        if (!run_validation_check_command(&runs->runs[i], error))
            return false;
    const char *first = runs->runs->name;
    if (failure->code == ERROR_NOT_A_PROFILE && g_file_test(first, G_FILE_TEST_IS_REGULAR) &&
        g_file_test(first, G_FILE_TEST_IS_EXECUTABLE))
        return FAIL(error, ERROR_NOT_A_PROFILE, "%s is not a profile; to run it, put -- before it",
                    first);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static bool judge_operands(struct check *check, struct judgement *judgement, GError **error)
{
    if (!read_runs(check->runs, check->invocation, error))
        return false;
    while (judgement->run_count < check->runs->count)
        if (!gate_admit_run(&check->gate, judgement, error))
            return false;
    return gate_judge(&check->gate, judgement, error);
}

/* The verdict */

/* A program that reads the report finds a refusal in it. A person at the terminal needs the refusal
 * only once. */
static bool has_reader(const struct check *check)
{
    return check->invocation->format != 0 || check->invocation->output_path ||
           check->request.reports->len || check->request.benchmarks->len > 1;
}

static bool judge(struct check *check, unsigned index, GError **error)
{
    const struct requested_benchmark *benchmark = check_request_benchmark(&check->request, index);
    struct run_operands *runs = &check->runs[index];
    struct judgement *judgement =
        gate_add_benchmark(&check->gate, benchmark->name, runs->runs, error);
    if (!judgement)
        return false;
    g_autoptr(GError) failure = NULL;
    const struct trial trial = {
        check->invocation, &check->request,    &check->gate, &check->runner,
        judgement,         benchmark->command, runs,         &check->padded};
    if (benchmark->command ? trial_run(&trial, &failure)
                           : judge_operands(check, judgement, &failure))
        return true;
    const bool is_refusal =
        failure->domain != G_OPTION_ERROR && failure->code == ERROR_NOT_COMPARABLE;
    if (is_refusal && has_reader(check)) {
        if (check->invocation->format != 0 || check->invocation->output_path)
            report("not comparable: %s", failure->message);
        gate_refuse(judgement, failure->message);
        return true;
    }
    g_propagate_prefixed_error(error, g_steal_pointer(&failure), "%s",
                               is_refusal ? "not comparable: " : "");
    return false;
}

static void warn_of_idle_rules(struct inputs *inputs, const struct gate *gate)
{
    /* A rule may be for a benchmark that was not run. */
    const GArray *rules = gate->baseline.policy.rules;
    for (unsigned i = 0; gate->judgements->len >= gate->baseline.benchmarks->len && i < rules->len;
         i++) {
        const struct rule *rule = &g_array_index(rules, struct rule, i);
        if (!rule->has_matched)
            inputs_warn(inputs, "the rule for '%s' matches no label", rule->label);
    }
}

/* A gate that cannot fail should not seem to guard anything. */
static void warn_of_blindness(struct inputs *inputs, const struct judgement *judgement)
{
    const struct run *held = judgement->updates ? &judgement->median : &judgement->baseline->run;
    const uint64_t noise = MAX(judgement->median.noise, held->noise);
    const bool is_noise = noise >= held->total;
    if (held->source == COSTS_OF_SAMPLES)
        inputs_warn(inputs, "these costs are sampled, so the gate sees only what is beyond chance; "
                            "for small changes, record with mmrec --counter exact");
    else if ((judgement->updates || !judgement->has_regressed) &&
             (is_noise || judgement->limit.floor >= held->total))
        inputs_warn(inputs, "the %s is as large as the whole baseline, so the total may double; %s",
                    is_noise ? "noise" : "floor",
                    !is_noise                     ? "lower it with --floor"
                    : judgement->runs->has_counts ? "make the runs do the same work"
                                                  : "give more runs, or record with mmrec "
                                                    "--counter exact");
}

static void warn_of_other_start(struct inputs *inputs, const struct judgement *judgement)
{
    if (judgement->updates || !judgement->runs->has_counts)
        return;
    const struct run_start *before = &judgement->baseline->run.start;
    const struct run_start *after = &judgement->median.start;
    const enum status status = finding_at(judgement->totals, 0)->status;
    if (before->path_bytes && after->path_bytes &&
        distance(before->variables, after->variables) > NOTABLE_VARIABLES &&
        (status == STATUS_REGRESSED || status == STATUS_IMPROVED))
        inputs_warn(inputs,
                    "the baseline had %" PRIu64 " environment variables and this run %" PRIu64
                    ", which moves the cost of a program that reads them all; let mmprof check "
                    "run the command for both",
                    before->variables, after->variables);
}

static void warn(struct inputs *inputs, const struct gate *gate)
{
    if (gate->refusal)
        return;
    warn_of_idle_rules(inputs, gate);
    for (unsigned i = 0; i < gate->judgements->len; i++) {
        warn_of_blindness(inputs, gate_judgement(gate, i));
        warn_of_other_start(inputs, gate_judgement(gate, i));
    }
}

/* The outputs */

static bool commit(struct output_file *output, GError **error)
{
    if (output_file_commit(output, error))
        return true;
    output_file_explain_failure(output, error);
    return false;
}

static bool save_baseline(const struct baseline *baseline, GError **error)
{
    struct output_file output = {0};
    bool is_saved = output_file_open(&output, baseline->path, NULL, error);
    if (is_saved) {
        baseline_write(&output.writer, baseline);
        is_saved = commit(&output, error);
    }
    output_file_finish(&output);
    return is_saved;
}

static struct requested_report *report_at(const struct check *check, unsigned index)
{
    return &g_array_index(check->request.reports, struct requested_report, index);
}

/* No report may take the baseline's place, also where that was written just now. */
static bool spare_baseline(const struct check *check, GError **error)
{
    struct inputs *inputs = &check->invocation->inputs;
    inputs_add(inputs, check->request.baseline, NULL);
    for (unsigned i = 0; i < check->request.reports->len; i++)
        if (!output_file_spare(&report_at(check, i)->output, inputs, error))
            return false;
    return output_file_spare(&check->invocation->output, inputs, error);
}

static bool open_reports(const struct check *check, GError **error)
{
    if (!run_operands_open_output(check->runs, check->invocation, error))
        return false;
    for (unsigned i = 0; i < check->request.reports->len; i++)
        if (!output_file_open(&report_at(check, i)->output, report_at(check, i)->path,
                              &check->invocation->inputs, error))
            return false;
    return spare_baseline(check, error);
}

/* A summary that cannot be written must not hide the verdict. */
static void add_job_summary(struct check *check)
{
    const char *path = g_getenv("GITHUB_STEP_SUMMARY");
    if (!path || !*path)
        return;
    FILE *file = fopen(path, "ae");
    struct writer writer;
    writer_init(&writer, file);
    gate_write_markdown(&writer, &check->gate);
    text_add(writer.text, "\n");
    const bool is_written = writer_finish(&writer, true, NULL);
    if (!file || fclose(file) != 0 || !is_written)
        inputs_warn(&check->invocation->inputs, "cannot add the job summary to %s", path);
}

static bool write_reports(struct check *check, GError **error)
{
    for (unsigned i = 0; i < check->request.reports->len; i++) {
        struct requested_report *extra = report_at(check, i);
        writers[extra->format](&extra->output.writer, &check->gate);
        if (!commit(&extra->output, error))
            return false;
    }
    gate_format *write_report = writers[check->invocation->format];
    write_report(&check->invocation->output.writer, &check->gate);
    if (write_report == gate_write_github)
        add_job_summary(check);
    return true;
}

/* The whole */

static bool judge_and_report(struct check *check, GError **error)
{
    struct gate *gate = &check->gate;
    for (unsigned i = 0; i < check->request.benchmarks->len; i++)
        if (!judge(check, i, error))
            return false;
    if (!gate_conclude(gate, error))
        return false;
    warn(&check->invocation->inputs, gate);
    if (gate->verdict == VERDICT_UPDATED && !gate->baseline.is_recording &&
        !(save_baseline(&gate->baseline, error) && spare_baseline(check, error)))
        return false;
    check->invocation->verdict = gate->verdict == VERDICT_REGRESSION       ? EXIT_REGRESSION
                                 : gate->verdict == VERDICT_NOT_COMPARABLE ? EXIT_NOT_COMPARABLE
                                                                           : EXIT_DONE;
    return write_reports(check, error);
}

static bool are_one_file(const char *first, const char *second)
{
    struct stat one, other;
    return stat(first, &one) == 0 && stat(second, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

static bool check_recording(const struct check *check, GError **error)
{
    const struct check_request *request = &check->request;
    if (!check->gate.baseline.is_recording)
        return true;
    if (request->keep &&
        (request->options.updates || are_one_file(request->keep, request->baseline)))
        return FAIL_USAGE(error,
                          "%s is a recording already, so leave out --keep, or name another "
                          "folder when you check against it",
                          request->baseline);
    return !request->options.updates ||
           (check_request_has_commands(request) &&
            !g_file_test(request->baseline, G_FILE_TEST_IS_REGULAR)) ||
           FAIL_USAGE(error,
                      "%s is a recording, so --update needs it to be a folder, and a command "
                      "to record there; or name a JSON file",
                      request->baseline);
}

/* The reports are opened first, so that one that cannot be written leaves the baseline as it is. */
static bool run_gate(struct check *check, GError **error)
{
    const struct check_request *request = &check->request;
    if (!gate_open(&check->gate, request->baseline, &request->options, error) ||
        !check_recording(check, error) || !open_reports(check, error))
        return false;
    if (!check_request_has_commands(request))
        return judge_and_report(check, error);
    const bool is_done =
        runner_init(&check->runner, request->prepare, error) && judge_and_report(check, error);
    runner_finish(&check->runner);
    return is_done;
}

static bool run(struct invocation *invocation, GError **error)
{
    struct check check = {.invocation = invocation};
    bool is_done = check_request_parse(&check.request, invocation, error);
    if (is_done) {
        const unsigned count = check.request.benchmarks->len;
        check.runs = g_new0(struct run_operands, count);
        check.padded.runs = g_new(struct run, count);
        for (unsigned i = 0; i < count; i++)
            if (check_request_has_commands(&check.request))
                check.runs[i].runs = g_new(struct run, GATE_MOST_RUNS);
            else
                run_operands_init(&check.runs[i], invocation);
        is_done = run_gate(&check, error);
        gate_finish(&check.gate);
        for (unsigned i = 0; i < count; i++)
            run_operands_finish(&check.runs[i]);
        run_operands_finish(&check.padded);
        g_free(check.runs);
    }
    check_request_finish(&check.request);
    return is_done;
}

const struct verb check_verb = {
    .name = "check",
    .purpose = "Fail if a command or a run costs more than a baseline, and say which line grew",
    .examples = "  mmprof check --baseline perf.json --update -- ./bench\n"
                "  mmprof check --baseline perf.json -- ./bench\n"
                "  mmprof check --baseline perf.json run\n\n"
                "Exit status: 0 pass, 3 regression, 4 not comparable, 1 error, 2 usage.\n",
    .operands = "--baseline FILE [RUN... | -- COMMAND]",
    .formats = check_formats,
    .run = run,
};
