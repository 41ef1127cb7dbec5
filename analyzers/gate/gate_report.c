#include "analyzers/gate/gate_report.h"

#include <inttypes.h>

#include "analyzers/compare/run_text.h"
#include "analyzers/costs/data_quality.h"
#include "analyzers/text/table_formats.h"
#include "analyzers/text/text.h"

#define AT(member) offsetof(struct finding, member)
#define FIGURE_COLUMNS                                                                             \
    {"before", "Baseline", QUANTITY_COST, .offset = AT(before), .spare = 2},                       \
        {"after", "Now", QUANTITY_COST, .offset = AT(after), .spare = 1},                          \
        {"change", "Change", QUANTITY_COST_CHANGE, .offset = AT(after), .base = AT(before)},       \
        {"change_percent", "%", QUANTITY_PERCENT_CHANGE, .offset = AT(after), .base = AT(before)}, \
        {"allowed", "Allowed", QUANTITY_COST, .offset = AT(allowed), .spare = 4},                  \
    {                                                                                              \
        "noise", NULL, QUANTITY_COST, .offset = AT(noise)                                          \
    }

static const struct column label_columns[] = {
    {"status", "Status", QUANTITY_TEXT, .offset = AT(status_name)},
    {"program", "Program", QUANTITY_TEXT, .offset = AT(program)},
    {"label", "Label", QUANTITY_TEXT, .offset = AT(label)},
    FIGURE_COLUMNS,
    {"count_before", NULL, QUANTITY_COUNT, .offset = AT(count_before)},
    {"count_after", "Calls", QUANTITY_COUNT, .offset = AT(count_after)},
    {NULL, "± Calls", QUANTITY_COUNT_CHANGE, .offset = AT(count_after), .base = AT(count_before),
     .spare = 3},
    {"path", "Mostly in", QUANTITY_TEXT, .offset = AT(path)},
    {0},
};

static const struct column total_columns[] = {
    {"status", "Status", QUANTITY_TEXT, .offset = AT(status_name)},
    {"program", "Total of", QUANTITY_TEXT, .offset = AT(program)},
    FIGURE_COLUMNS,
    {0},
};

static struct table lay_out_labels(const struct gate *gate, GArray *findings)
{
    struct table table = run_lay_out(&gate->median, "items", label_columns, findings);
    if (gate->totals->len == 1)
        table_hide(&table, "program");
    return table;
}

static struct table lay_out_totals(const struct gate *gate, GArray *findings)
{
    return run_lay_out(&gate->median, "totals", total_columns, findings);
}

/* What the terminal and Markdown formats both say, as plain text. */
struct verdict_text {
    const char *verdict;
    enum style style;
    GString *headline;
    GString *details;
    GArray *labels;
    GArray *programs;
};

static const struct finding *finding_at(const GArray *findings, unsigned index)
{
    return &g_array_index(findings, struct finding, index);
}

static const struct finding *first_regressed_total(const struct gate *gate)
{
    for (unsigned i = 0; i < gate->totals->len; i++)
        if (finding_at(gate->totals, i)->status == STATUS_REGRESSED)
            return finding_at(gate->totals, i);
    return NULL;
}

static void tell_regression(GString *out, const struct gate *gate)
{
    const uint64_t count = gate->counts[STATUS_REGRESSED];
    const struct finding *worst = count ? finding_at(gate->labels, 0) : first_regressed_total(gate);
    if (count)
        text_add(out, worst->label);
    else
        text_add(out, worst->program ? "the total" : "the total cost");
    if (worst->program && gate->totals->len > 1)
        g_string_append_printf(out, " of %s", worst->program);
    text_add(out, " went from ");
    text_add_movement(out, worst->before, worst->after, &gate->median.data_quality.unit);
    if (count > 1) {
        text_add(out, ", and ");
        text_add_count_of(out, count - 1, "more label");
        text_add(out, " regressed");
    }
    text_add(out, ".");
}

static void tell_verdict(struct verdict_text *text, const struct gate *gate)
{
    GString *out = text->headline;
    g_autofree char *baseline = g_utf8_make_valid(gate->baseline.name, -1);
    switch (gate->verdict) {
    case VERDICT_PASS:
        text->verdict = "PASS";
        text->style = STYLE_GREEN;
        g_string_append_printf(out, "nothing grew beyond the limits of %s.", baseline);
        break;
    case VERDICT_REGRESSION:
        text->verdict = "REGRESSION";
        text->style = STYLE_RED;
        tell_regression(out, gate);
        break;
    case VERDICT_NOT_COMPARABLE:
        text->verdict = "NOT COMPARABLE";
        text->style = STYLE_YELLOW;
        g_string_append_printf(out, "%s.", gate->refusal);
        break;
    case VERDICT_UPDATED:
        text->verdict = "UPDATED";
        text->style = STYLE_BOLD;
        g_string_append_printf(out, "%s now holds the costs of this run.", baseline);
        break;
    }
}

static void tell_counts(GString *out, const struct gate *gate)
{
    static const char *const words[] = {
        [STATUS_REGRESSED] = "regressed",
        [STATUS_IMPROVED] = "improved",
        [STATUS_NEW] = "new",
        [STATUS_GONE] = "gone",
        [STATUS_NOISY] = "passed only as noise",
    };
    text_add_count_of(out, gate->labels->len, "label");
    for (size_t status = 0; status < G_N_ELEMENTS(words); status++) {
        if (gate->counts[status]) {
            text_add(out, ", ");
            text_add_grouped(out, gate->counts[status]);
            g_string_append_printf(out, " %s", words[status]);
        }
    }
    if (gate->ignored) {
        text_add(out, "; ");
        text_add_grouped(out, gate->ignored);
        text_add(out, " more ignored");
    }
    text_add(out, ".");
}

static void tell_details(GString *out, const struct gate *gate, uint64_t unlisted)
{
    const struct finding *total = finding_at(gate->totals, 0);
    const struct unit *unit = &gate->median.data_quality.unit;
    g_string_append_printf(out, "Total (%s): ", unit->counter);
    if (gate->has_baseline)
        text_add_movement(out, total->before, total->after, unit);
    else
        text_add_cost_and_unit(out, total->after, unit);
    text_add(out, total->status == STATUS_REGRESSED ? ", beyond its limit. " : ". ");
    tell_counts(out, gate);
    if (unlisted) {
        text_add(out, " Not listed: ");
        text_add_count_of(out, unlisted, "label");
        text_add(out, " that moved; see --top.");
    }
    text_add(out, " Threshold ");
    text_add_threshold(out, gate->policy.limit.threshold);
    text_add(out, ", floor ");
    text_add_cost_and_unit(out, gate->policy.limit.floor, unit);
    if (gate->run_count > 1)
        g_string_append_printf(out, ", median of %zu runs", gate->run_count);
    text_add(out, ".");
    if (gate->verdict == VERDICT_REGRESSION)
        text_add(out, " If the growth is intended, accept it with --update.");
    else if (gate->verdict == VERDICT_PASS &&
             (gate->counts[STATUS_IMPROVED] || total->status == STATUS_IMPROVED))
        text_add(out, " Keep the improvement: run this again with --update.");
    else if (gate->verdict == VERDICT_PASS && gate->counts[STATUS_NEW])
        text_add(out, " New labels get limits of their own with --update.");
}

/* Chooses up to `top` of the findings that moved, preferring those whose status is not "ok", and
 * keeps their order. Returns how many it left out. */
static uint64_t choose(GArray *chosen, const GArray *findings, unsigned first, size_t top)
{
    size_t notable = 0;
    for (unsigned i = first; i < findings->len; i++)
        notable += finding_at(findings, i)->status != STATUS_OK;
    size_t room_for_others = top - MIN(top, notable);
    uint64_t left = 0;
    for (unsigned i = first; i < findings->len; i++) {
        const struct finding *finding = finding_at(findings, i);
        bool is_other = finding->status == STATUS_OK;
        if (!finding_has_moved(finding))
            continue;
        if (chosen->len == top || (is_other && room_for_others == 0)) {
            left++;
            continue;
        }
        room_for_others -= is_other;
        g_array_append_vals(chosen, finding, 1);
    }
    return left;
}

static struct verdict_text verdict_text_of(const struct gate *gate, size_t top)
{
    struct verdict_text text = {
        .headline = g_string_new(NULL),
        .details = g_string_new(NULL),
        .labels = g_array_new(false, false, sizeof(struct finding)),
        .programs = g_array_new(false, false, sizeof(struct finding)),
    };
    tell_verdict(&text, gate);
    if (gate->verdict != VERDICT_NOT_COMPARABLE) {
        choose(text.programs, gate->totals, 1, SIZE_MAX);
        tell_details(text.details, gate, choose(text.labels, gate->labels, 0, top));
    }
    return text;
}

static void verdict_text_finish(struct verdict_text *text)
{
    g_string_free(text->headline, true);
    g_string_free(text->details, true);
    g_array_unref(text->labels);
    g_array_unref(text->programs);
}

void gate_write_terminal(struct writer *writer, const struct gate *gate, size_t top)
{
    const struct terminal terminal = terminal_of(writer->file);
    struct verdict_text text = verdict_text_of(gate, top);
    g_autofree char *headline = g_strconcat(text.verdict, ": ", text.headline->str, NULL);
    g_autoptr(GString) lines = g_string_new(NULL);
    terminal_add_paragraph(lines, &terminal, headline);
    terminal_add_styled(writer->text, &terminal, text.style,
                        g_string_truncate(lines, lines->len - 1)->str);
    text_add(writer->text, text.labels->len || text.programs->len ? "\n\n" : "\n");

    struct table labels = lay_out_labels(gate, text.labels);
    struct table programs = lay_out_totals(gate, text.programs);
    table_hide(&labels, "path"); /* The terminal shows the path as the row's remark. */
    table_write_terminal(writer, &labels);
    table_write_terminal(writer, &programs);
    if (text.details->len)
        terminal_add_paragraph(writer->text, &terminal, text.details->str);
    verdict_text_finish(&text);
}

void gate_write_markdown(struct writer *writer, const struct gate *gate, size_t top)
{
    struct verdict_text text = verdict_text_of(gate, top);
    g_string_append_printf(writer->text, "**%s**: ", text.verdict);
    escape_markdown(writer->text, text.headline->str);
    text_add(writer->text, "\n\n");

    struct table labels = lay_out_labels(gate, text.labels);
    struct table programs = lay_out_totals(gate, text.programs);
    table_write_markdown(writer, &labels);
    table_write_markdown(writer, &programs);
    escape_markdown(writer->text, text.details->str);
    text_add(writer->text, text.details->len ? "\n" : "");
    verdict_text_finish(&text);
}

void gate_write_json(struct writer *writer, const struct gate *gate, size_t top G_GNUC_UNUSED)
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
    if (gate->verdict == VERDICT_NOT_COMPARABLE) {
        json_writer_text(&json, "reason", gate->refusal);
    } else {
        json_writer_text(&json, "counter", gate->median.data_quality.unit.counter);
        json_writer_text(&json, "unit", gate->median.data_quality.unit.name);
        data_quality_add_source_json(&json, gate->median.source);
        limit_add_json(&json, &gate->policy.limit);
        json_writer_number(&json, "runs", gate->run_count);
        json_writer_number(&json, "ignored", gate->ignored);
    }
    struct table labels = lay_out_labels(gate, gate->labels);
    struct table totals = lay_out_totals(gate, gate->totals);
    table_write_json(writer, &labels);
    table_write_json(writer, &totals);
    json_writer_end(&json, '}');
    text_add(writer->text, "\n");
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

static void add_benchmark(struct json_writer *json, const char *name, const struct unit *unit,
                          uint64_t value, uint64_t noise)
{
    /* Bencher's own measure of time is in nanoseconds too. */
    const char *measure = strcmp(unit->counter, "wall-time") == 0   ? "latency"
                          : strcmp(unit->name, "instructions") == 0 ? unit->name
                                                                    : unit->counter;
    json_writer_break(json, 1);
    json_writer_begin(json, name, '{');
    json_writer_begin(json, measure, '{');
    json_writer_number(json, "value", value);
    if (noise) {
        json_writer_number(json, "lower_value", value - MIN(value, noise));
        json_writer_number(json, "upper_value", sum_or_most(value, noise));
    }
    json_writer_end(json, '}');
    json_writer_end(json, '}');
}

/* A run that was refused has no programs here, so none of its figures enter Bencher's history. */
void gate_write_bencher(struct writer *writer, const struct gate *gate, size_t top G_GNUC_UNUSED)
{
    const struct run *run = &gate->median;
    struct json_writer json = {.out = writer->text};
    json_writer_begin(&json, NULL, '{');
    for (unsigned number = 0; number < run->programs->len; number++) {
        const struct program *program = run_program(run, number);
        add_benchmark(&json, program->title, &run->data_quality.unit, program->total,
                      program->noise);
        for (unsigned i = 0; i < program->costs->len; i++) {
            const struct cost *cost = &g_array_index(program->costs, struct cost, i);
            g_autofree char *name = g_strconcat(program->title, "/", cost->label, NULL);
            add_benchmark(&json, name, &run->data_quality.unit, cost->self, cost->noise);
            writer_advance(writer);
        }
    }
    json_writer_break(&json, 0);
    json_writer_end(&json, '}');
    text_add(writer->text, "\n");
}
