#include "analyzers/gate/gate_exports.h"

#include <inttypes.h>

#include "analyzers/compare/run_text.h"
#include "analyzers/costs/data_quality.h"
#include "analyzers/gate/blame.h"
#include "analyzers/growth/growth_text.h"
#include "analyzers/text/table_formats.h"
#include "analyzers/text/text.h"

/* JSON */

static void add_settings(struct json_writer *json, const struct gate *gate)
{
    const struct run *median = &gate->first->median;
    uint64_t runs = 0, ignored = 0;
    for (unsigned i = 0; i < gate->judgements->len; i++) {
        runs = MAX(runs, gate_judgement(gate, i)->run_count);
        ignored += gate_judgement(gate, i)->ignored;
    }
    json_writer_text(json, "counter", median->data_quality.unit.counter);
    json_writer_text(json, "unit", median->data_quality.unit.name);
    data_quality_add_source_json(json, median->source);
    limit_add_json(json, &gate->first->limit);
    json_writer_number(json, "runs", runs);
    json_writer_number(json, "ignored", ignored);
}

static void write_benchmark(struct writer *writer, struct json_writer *json,
                            const struct gate *gate, const struct judgement *judgement)
{
    const struct unit *unit = &judgement->median.data_quality.unit;
    json_writer_break(json, 1);
    json_writer_begin(json, NULL, '{');
    json_writer_text(json, "name", judgement->name);
    json_writer_text(json, "reason", judgement->refusal);
    json_writer_number(json, "runs", judgement->run_count);
    json_writer_text(json, "variation", judgement->variation);
    function_change_add_json(json, "blame", blame_of(judgement));
    g_autoptr(GArray) lines = gate_list_lines(gate, judgement);
    const struct table function_table = function_changes_lay_out(judgement->functions, unit);
    const struct table line_table = line_changes_lay_out(lines, unit);
    table_write_json(writer, &function_table);
    table_write_json(writer, &line_table);
    json_writer_end(json, '}');
}

void gate_write_json(struct writer *writer, const struct gate *gate)
{
    static const char *const verdicts[] = {
        [VERDICT_PASS] = "pass",
        [VERDICT_REGRESSION] = "regression",
        [VERDICT_NOT_COMPARABLE] = "not-comparable",
        [VERDICT_UPDATED] = "updated",
    };
    struct json_writer json = {.out = writer->text};
    json_writer_begin(&json, NULL, '{');
    json_writer_text(&json, "verdict", verdicts[gate->verdict]);
    if (gate->refusal)
        json_writer_text(&json, "reason", gate->refusal);
    if (gate->first)
        add_settings(&json, gate);
    json_writer_begin(&json, "benchmarks", '[');
    for (unsigned i = 0; i < gate->judgements->len; i++)
        write_benchmark(writer, &json, gate, gate_judgement(gate, i));
    json_writer_end(&json, ']');
    struct table labels = gate_lay_out_labels(gate, gate->labels);
    struct table totals = gate_lay_out_totals(gate, gate->totals);
    table_write_json(writer, &labels);
    table_write_json(writer, &totals);
    json_writer_end(&json, '}');
    text_add(writer->text, "\n");
}

/* JUnit */

static bool is_failure(const struct gate *gate, const struct finding *finding)
{
    return gate->verdict == VERDICT_REGRESSION && finding->status == STATUS_REGRESSED;
}

static void add_explanation(GString *out, const struct gate *gate, const struct finding *finding)
{
    const struct unit *unit = &gate->first->median.data_quality.unit;
    g_autoptr(GString) text = g_string_new(finding->status_name);
    text_add(text, ": ");
    text_add_movement(text, finding->before, finding->after, unit);
    text_add(text, "; allowed +");
    text_add_cost(text, finding->allowed, unit);
    if (finding->label)
        g_string_append_printf(text, "; %s %" PRIu64 " to %" PRIu64,
                               run_counted_things(&gate->first->median), finding->count_before,
                               finding->count_after);
    if (finding->path)
        g_string_append_printf(text, "; mostly in %s", finding->path);
    for (unsigned i = 0; is_failure(gate, finding) && i < gate->judgements->len; i++) {
        const struct judgement *judgement = gate_judgement(gate, i);
        if (judgement->name == finding->benchmark && blame_of(judgement)) {
            text_add(text, "; ");
            text_add_growth_paragraph(text, blame_of(judgement), unit);
        }
    }
    escape_xml(out, text->str);
}

static void write_test_cases(struct writer *writer, const struct gate *gate, const GArray *findings)
{
    GString *out = writer->text;
    for (unsigned i = 0; i < findings->len; i++) {
        const struct finding *finding = finding_at(findings, i);
        text_add(out, "  <testcase classname=\"");
        escape_xml(out, finding->benchmark ? finding->benchmark : "");
        text_add(out, finding->benchmark ? "/" : "");
        escape_xml(out, finding->label ? finding->program : "(total)");
        text_add(out, "\" name=\"");
        escape_xml(out, finding->label     ? finding->label
                        : finding->program ? finding->program
                                           : "(all)");
        text_add(out, "\">");
        if (is_failure(gate, finding)) {
            text_add(out, "<failure type=\"regression\" message=\"");
            add_explanation(out, gate, finding);
            text_add(out, "\">");
        } else {
            text_add(out, "<system-out>");
        }
        add_explanation(out, gate, finding);
        text_add(out, is_failure(gate, finding) ? "</failure>" : "</system-out>");
        text_add(out, "</testcase>\n");
        writer_advance(writer);
    }
}

static unsigned count_failures(const struct gate *gate, const GArray *findings)
{
    unsigned count = 0;
    for (unsigned i = 0; i < findings->len; i++)
        count += is_failure(gate, finding_at(findings, i));
    return count;
}

void gate_write_junit(struct writer *writer, const struct gate *gate)
{
    GString *out = writer->text;
    const bool is_refused = gate->refusal != NULL;
    g_autofree char *counts = g_strdup_printf(
        "name=\"mmprof check\" tests=\"%u\" failures=\"%u\" errors=\"%d\"",
        gate->labels->len + gate->totals->len + is_refused,
        count_failures(gate, gate->labels) + count_failures(gate, gate->totals), is_refused);
    g_string_append_printf(
        out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n <testsuite %s>\n",
        counts, counts);
    if (is_refused) {
        text_add(out, "  <testcase classname=\"(run)\" name=\"comparable\">"
                      "<error type=\"not-comparable\" message=\"");
        escape_xml(out, gate->refusal);
        text_add(out, "\"/></testcase>\n");
    }
    write_test_cases(writer, gate, gate->labels);
    write_test_cases(writer, gate, gate->totals);
    text_add(out, " </testsuite>\n</testsuites>\n");
}

/* Bencher */

enum {
    BENCHER_NAME_LIMIT = 1024, /* bytes */
    DIGEST_LENGTH = 16,
};

/* A name that is too long ends in a digest of the whole, so that it stays unique. */
static char *make_bencher_name(const char *benchmark, const char *program, const char *label)
{
    GString *name = g_string_new(NULL);
    if (benchmark)
        g_string_append_printf(name, "%s/", benchmark);
    text_add(name, program);
    if (label)
        g_string_append_printf(name, "/%s", label);
    if (name->len > BENCHER_NAME_LIMIT) {
        g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name->str, -1);
        const char *end =
            g_utf8_find_prev_char(name->str, name->str + BENCHER_NAME_LIMIT - DIGEST_LENGTH);
        g_string_truncate(name, (size_t)(end - name->str));
        g_string_append_printf(name, "~%.*s", DIGEST_LENGTH, digest);
    }
    return g_string_free(name, false);
}

static void add_metric(struct json_writer *json, const struct judgement *judgement,
                       const struct program *program, const struct cost *cost, unsigned version)
{
    /* Bencher's own measure of time is in nanoseconds too. */
    const struct unit *unit = &judgement->median.data_quality.unit;
    const char *measure = strcmp(unit->counter, "wall-time") == 0   ? "latency"
                          : strcmp(unit->name, "instructions") == 0 ? unit->name
                                                                    : unit->counter;
    g_autofree char *name = make_bencher_name(judgement->name, program->title, cost->label);
    const uint64_t width = MAX(cost->noise, cost->shortfall);
    json_writer_break(json, 1);
    if (version == 1) {
        json_writer_begin(json, name, '[');
        json_writer_begin(json, NULL, '{');
    }
    json_writer_begin(json, version == 1 ? "measures" : name, '{');
    json_writer_begin(json, measure, '{');
    json_writer_number(json, "value", cost->self);
    if (width) {
        json_writer_number(json, "lower_value", cost->self - MIN(cost->self, width));
        json_writer_number(json, "upper_value", sum_or_most(cost->self, width));
    }
    for (const char *bracket = version == 1 ? "}}}]" : "}}"; *bracket; bracket++)
        json_writer_end(json, *bracket);
}

/* None of the figures of a run that was refused enter Bencher's history. */
static void write_bencher(struct writer *writer, const struct gate *gate, unsigned version)
{
    struct json_writer json = {.out = writer->text};
    json_writer_begin(&json, NULL, '{');
    for (unsigned index = 0; index < gate->judgements->len; index++) {
        const struct judgement *judgement = gate_judgement(gate, index);
        const struct run *run = &judgement->median;
        for (unsigned number = 0; !judgement->refusal && number < run->programs->len; number++) {
            const struct program *program = run_program(run, number);
            const struct cost total = {
                .self = program->total, .noise = program->noise, .shortfall = program->shortfall};
            add_metric(&json, judgement, program, &total, version);
            for (unsigned i = 0; i < program->costs->len; i++) {
                add_metric(&json, judgement, program,
                           &g_array_index(program->costs, struct cost, i), version);
                writer_advance(writer);
            }
        }
    }
    json_writer_break(&json, 0);
    json_writer_end(&json, '}');
    text_add(writer->text, "\n");
}

void gate_write_bencher(struct writer *writer, const struct gate *gate)
{
    write_bencher(writer, gate, 0);
}

void gate_write_bencher_v1(struct writer *writer, const struct gate *gate)
{
    write_bencher(writer, gate, 1);
}

/* GitHub and GitLab */

/* What is said of one benchmark that failed, at one line of the repository. */
struct annotation_of_failure {
    char *file;
    uint64_t line;
    GString *message;
};

/* `variable` names the repository's folder. */
static char *find_in_repository(const char *path, const char *variable)
{
    const char *top = g_getenv(variable);
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    g_autofree char *folder = top && *top ? g_canonicalize_filename(top, NULL) : NULL;
    const bool is_within =
        folder && g_str_has_prefix(whole, folder) && whole[strlen(folder)] == '/';
    return g_utf8_make_valid(is_within ? whole + strlen(folder) + 1 : path, -1);
}

/* False if the benchmark did not fail. A failure without a source line is put on the baseline. */
static bool annotate_failure(struct annotation_of_failure *annotation, const struct gate *gate,
                             const struct judgement *judgement, const char *variable)
{
    if (!judgement->refusal && (!judgement->has_regressed || judgement->updates))
        return false;
    const struct function_change *blame = blame_of(judgement);
    const bool has_line = blame && blame->place;
    *annotation = (struct annotation_of_failure){
        find_in_repository(has_line ? blame->file : gate->baseline.path, variable),
        has_line ? blame->line : 1, g_string_new(NULL)};
    if (!blame) {
        text_add_failure(annotation->message, judgement);
        return true;
    }
    if (judgement->name)
        g_string_append_printf(annotation->message, "in %s, ", judgement->name);
    text_add_growth_paragraph(annotation->message, blame, &judgement->median.data_quality.unit);
    return true;
}

static void annotation_of_failure_finish(struct annotation_of_failure *annotation)
{
    g_free(annotation->file);
    g_string_free(annotation->message, true);
}

/* Spells out control characters, and percent-encodes the `special` ones. */
static void escape_github(GString *out, const char *text, const char *special)
{
    g_autoptr(GString) plain = g_string_new(NULL);
    escape_terminal(plain, text);
    escape_ci_commands(plain, false);
    for (const char *at = plain->str; *at; at++)
        g_string_append_printf(out, strchr(special, *at) ? "%%%02X" : "%c", *at);
}

void gate_write_github(struct writer *writer, const struct gate *gate)
{
    gate_write_terminal(writer, gate);
    /* The writer defuses workflow commands in all text so far, but must let ours through. */
    writer_drain(writer);
    writer->is_binary = true;
    for (unsigned i = 0; i < gate->judgements->len; i++) {
        const struct judgement *judgement = gate_judgement(gate, i);
        struct annotation_of_failure annotation;
        if (!annotate_failure(&annotation, gate, judgement, "GITHUB_WORKSPACE"))
            continue;
        text_add(writer->text, "::error file=");
        escape_github(writer->text, annotation.file, "%:,");
        g_string_append_printf(writer->text, ",line=%" PRIu64 ",title=%s::", annotation.line,
                               judgement->refusal ? "Not comparable" : "Performance regression");
        escape_github(writer->text, annotation.message->str, "%");
        text_add(writer->text, "\n");
        annotation_of_failure_finish(&annotation);
    }
}

/* GitLab follows an issue from one pipeline to the next by this, so it has no figure and no line.
 */
static char *make_fingerprint(const struct judgement *judgement)
{
    const struct function_change *blame = blame_of(judgement);
    g_autofree char *identity =
        g_strjoin("\n", "mmprof", judgement->name ? judgement->name : "",
                  judgement->refusal ? "refused" : "regressed", blame ? blame->name : "", NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
}

void gate_write_gitlab(struct writer *writer, const struct gate *gate)
{
    struct json_writer json = {.out = writer->text};
    json_writer_begin(&json, NULL, '[');
    for (unsigned i = 0; i < gate->judgements->len; i++) {
        const struct judgement *judgement = gate_judgement(gate, i);
        struct annotation_of_failure annotation;
        if (!annotate_failure(&annotation, gate, judgement, "CI_PROJECT_DIR"))
            continue;
        g_autofree char *fingerprint = make_fingerprint(judgement);
        json_writer_break(&json, 1);
        json_writer_begin(&json, NULL, '{');
        json_writer_text(&json, "description", annotation.message->str);
        json_writer_text(&json, "check_name",
                         judgement->refusal ? "mmprof-not-comparable" : "mmprof-regression");
        json_writer_text(&json, "fingerprint", fingerprint);
        json_writer_text(&json, "severity", "major");
        json_writer_begin(&json, "location", '{');
        json_writer_text(&json, "path", annotation.file);
        json_writer_begin(&json, "lines", '{');
        json_writer_number(&json, "begin", annotation.line);
        for (const char *bracket = "}}}"; *bracket; bracket++)
            json_writer_end(&json, *bracket);
        annotation_of_failure_finish(&annotation);
    }
    json_writer_end(&json, ']');
    text_add(writer->text, "\n");
}
