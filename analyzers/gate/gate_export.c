/* The gate's verdict for programs: JSON, JUnit XML, and the JSON that Bencher reads. */
#include <inttypes.h>

#include "analyzers/compare/run_text.h"
#include "analyzers/costs/data_quality.h"
#include "analyzers/gate/gate_report.h"
#include "analyzers/text/change_text.h"
#include "analyzers/text/table_formats.h"

void gate_write_json(struct writer *writer, const struct gate *gate, size_t top G_GNUC_UNUSED)
{
    static const char *const verdicts[] = {
        [VERDICT_PASS] = "pass",
        [VERDICT_REGRESSION] = "regression",
        [VERDICT_NOT_COMPARABLE] = "not-comparable",
        [VERDICT_UPDATED] = "updated",
    };
    GString *out = writer->text;
    g_string_append_printf(out, "{\"verdict\": \"%s\"", verdicts[gate->verdict]);
    if (gate->verdict == VERDICT_NOT_COMPARABLE) {
        text_add(out, ", \"reason\": ");
        escape_json(out, gate->refusal);
    } else {
        text_add(out, ", \"counter\": ");
        escape_json(out, gate->median.data_quality.unit.counter);
        text_add(out, ", \"unit\": ");
        escape_json(out, gate->median.data_quality.unit.name);
        data_quality_add_source_json(out, gate->median.source);
        text_add(out, ", \"threshold\": \"");
        text_add_threshold(out, gate->policy.limit.threshold);
        g_string_append_printf(out,
                               "\", \"floor\": %" PRIu64 ", \"runs\": %zu, \"ignored\": %" PRIu64,
                               gate->policy.limit.floor, gate->run_count, gate->ignored);
    }
    struct table labels = gate_lay_out_labels(gate, gate->labels);
    struct table totals = gate_lay_out_totals(gate, gate->totals);
    table_write_json(writer, &labels);
    table_write_json(writer, &totals);
    text_add(out, "}\n");
}

static bool is_failure(const struct gate *gate, const struct finding *finding)
{
    return gate->verdict == VERDICT_REGRESSION && finding->status == STATUS_REGRESSED;
}

static void add_explanation(GString *out, const struct gate *gate, const struct finding *finding)
{
    const struct unit *unit = &gate->median.data_quality.unit;
    g_autoptr(GString) text = g_string_new(finding->status_name);
    text_add(text, ": ");
    text_add_movement(text, finding->before, finding->after, unit);
    text_add(text, "; allowed +");
    text_add_cost(text, finding->allowed, unit);
    if (finding->label)
        g_string_append_printf(text, "; %s %" PRIu64 " to %" PRIu64,
                               run_counted_things(&gate->median), finding->count_before,
                               finding->count_after);
    if (finding->path)
        g_string_append_printf(text, "; mostly in %s", finding->path);
    escape_xml(out, text->str);
}

static void write_test_cases(struct writer *writer, const struct gate *gate, const GArray *findings)
{
    GString *out = writer->text;
    for (unsigned i = 0; i < findings->len; i++) {
        const struct finding *finding = &g_array_index(findings, struct finding, i);
        text_add(out, "  <testcase classname=\"");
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
        count += is_failure(gate, &g_array_index(findings, struct finding, i));
    return count;
}

void gate_write_junit(struct writer *writer, const struct gate *gate, size_t top G_GNUC_UNUSED)
{
    GString *out = writer->text;
    const bool is_refused = gate->verdict == VERDICT_NOT_COMPARABLE;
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

static void add_benchmark(GString *out, const char *name, const struct unit *unit, uint64_t value,
                          uint64_t noise)
{
    escape_json(out, name);
    text_add(out, ": {");
    /* Bencher's own measure of time is in nanoseconds too. */
    escape_json(out, strcmp(unit->counter, "wall-time") == 0   ? "latency"
                     : strcmp(unit->name, "instructions") == 0 ? unit->name
                                                               : unit->counter);
    g_string_append_printf(out, ": {\"value\": %" PRIu64, value);
    if (noise)
        g_string_append_printf(out, ", \"lower_value\": %" PRIu64 ", \"upper_value\": %" PRIu64,
                               value - MIN(value, noise), sum_or_most(value, noise));
    text_add(out, "}}");
}

/* A run that was refused has no programs here, so none of its figures enter Bencher's history. */
void gate_write_bencher(struct writer *writer, const struct gate *gate, size_t top G_GNUC_UNUSED)
{
    GString *out = writer->text;
    const struct run *run = &gate->median;
    text_add(out, "{");
    for (unsigned number = 0; number < run->programs->len; number++) {
        const struct program *program = run_program(run, number);
        text_add(out, number ? ",\n " : "\n ");
        add_benchmark(out, program->title, &run->data_quality.unit, program->total, program->noise);
        for (unsigned i = 0; i < program->costs->len; i++) {
            const struct cost *cost = &g_array_index(program->costs, struct cost, i);
            g_autofree char *name = g_strconcat(program->title, "/", cost->label, NULL);
            text_add(out, ",\n ");
            add_benchmark(out, name, &run->data_quality.unit, cost->self, cost->noise);
            writer_advance(writer);
        }
    }
    text_add(out, "\n}\n");
}
