#include "analyzers/gate/gate_report.h"

#include "analyzers/compare/run_text.h"
#include "analyzers/gate/blame.h"
#include "analyzers/growth/growth_text.h"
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

enum {
    MOST_LINES = 5,
    MOST_FUNCTIONS = 5,
    /* A function or a line is listed if it grew by at least this part of what the first did. */
    NOTABLE_PARTS = 100,
};

static const struct column label_columns[] = {
    {"status", "Status", QUANTITY_TEXT, .offset = AT(status_name)},
    {"benchmark", "Benchmark", QUANTITY_TEXT, .offset = AT(benchmark)},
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
    {"benchmark", "Benchmark", QUANTITY_TEXT, .offset = AT(benchmark)},
    {"program", "Total of", QUANTITY_TEXT, .offset = AT(program)},
    FIGURE_COLUMNS,
    {0},
};

static struct table lay_out(const struct gate *gate, const char *key, const struct column *columns,
                            GArray *findings)
{
    const struct judgement *any = gate->first ? gate->first : gate_judgement(gate, 0);
    struct table table = run_lay_out(&any->median, key, columns, findings);
    if (!any->name)
        table_remove(&table, "benchmark");
    if (gate->totals->len <= gate->judgements->len)
        table_hide(&table, "program");
    return table;
}

struct table gate_lay_out_labels(const struct gate *gate, GArray *findings)
{
    return lay_out(gate, "items", label_columns, findings);
}

struct table gate_lay_out_totals(const struct gate *gate, GArray *findings)
{
    return lay_out(gate, "totals", total_columns, findings);
}

GArray *gate_list_lines(const struct gate *gate, const struct judgement *judgement)
{
    return blame_of(judgement)
               ? function_changes_list_grown_lines(judgement->functions, gate->options->top)
               : line_changes_create();
}

/* Sentences */

static void tell_regression(GString *out, const struct judgement *judgement)
{
    const struct finding *worst = judgement_find_worst(judgement);
    text_add(out, worst->label ? worst->label : worst->program ? "the total" : "the total cost");
    if (worst->program && judgement->totals->len > 1)
        g_string_append_printf(out, " of %s", worst->program);
    text_add(out, " went from ");
    text_add_movement(out, worst->before, worst->after, &judgement->median.data_quality.unit);
    uint64_t count = 0;
    for (unsigned i = 0; i < judgement->labels->len; i++)
        count += finding_at(judgement->labels, i)->status == STATUS_REGRESSED;
    if (count > 1) {
        text_add(out, ", and ");
        text_add_count_of(out, count - 1, "more label");
        text_add(out, " regressed");
    }
}

void text_add_failure(GString *out, const struct judgement *judgement)
{
    if (judgement->name)
        g_string_append_printf(out, "in %s, ", judgement->name);
    if (judgement->refusal)
        text_add(out, judgement->refusal);
    else if (blame_of(judgement))
        text_add_function_growth(out, blame_of(judgement), &judgement->median.data_quality.unit);
    else
        tell_regression(out, judgement);
    text_add(out, ".");
}

static void tell_counts(GString *out, const struct gate *gate)
{
    static const char *const words[] = {
        [STATUS_REGRESSED] = "regressed",
        [STATUS_IMPROVED] = "improved",
        [STATUS_NEW] = "new",
        [STATUS_GONE] = "gone",
        [STATUS_NOISY] = "passed only as noise",
        [STATUS_SMALL] = "too small to judge",
    };
    uint64_t ignored = 0;
    for (unsigned i = 0; i < gate->judgements->len; i++)
        ignored += gate_judgement(gate, i)->ignored;
    if (gate->labels->len == 0 && ignored == 0)
        return;
    text_add(out, " ");
    if (gate->labels->len)
        text_add_count_of(out, gate->labels->len, "label");
    for (size_t status = 0; status < G_N_ELEMENTS(words); status++) {
        if (gate->counts[status]) {
            text_add(out, ", ");
            text_add_grouped(out, gate->counts[status]);
            g_string_append_printf(out, " %s", words[status]);
        }
    }
    if (ignored) {
        text_add(out, gate->labels->len ? "; " : "");
        text_add_grouped(out, ignored);
        text_add(out, gate->labels->len ? " more ignored" : " ignored");
    }
    text_add(out, ".");
}

static void tell_total(GString *out, const struct judgement *judgement)
{
    const struct finding *total = finding_at(judgement->totals, 0);
    const struct unit *unit = &judgement->median.data_quality.unit;
    g_string_append_printf(out, "Total (%s): ", unit->counter);
    if (judgement->baseline)
        text_add_movement(out, total->before, total->after, unit);
    else
        text_add_cost_and_unit(out, total->after, unit);
    text_add(out, total->status == STATUS_REGRESSED ? ", beyond its limit."
                  : total->status == STATUS_NOISY   ? ", which passes as noise."
                  : total->status == STATUS_SMALL   ? ", too small to judge."
                                                    : ".");
}

static void tell_limits(GString *out, const struct gate *gate)
{
    const struct judgement *judgement = gate->first;
    const struct unit *unit = &judgement->median.data_quality.unit;
    text_add(out, " Threshold ");
    text_add_threshold(out, judgement->limit.threshold);
    text_add(out, ", floor ");
    text_add_cost_and_unit(out, judgement->limit.floor, unit);
    if (gate->judgements->len > 1) {
        text_add(out, ".");
        return;
    }
    if (judgement->run_count > 1)
        g_string_append_printf(out, ", median of %zu runs", judgement->run_count);
    text_add(out, ".");
    const struct finding *total = finding_at(judgement->totals, 0);
    if (judgement->leeway > limit_allowance(&judgement->limit, total->before) ||
        (judgement->leeway > judgement->limit.floor && gate->counts[STATUS_SMALL])) {
        text_add(out, " Its paths or its environment differ from the baseline's, so its floor "
                      "is ");
        text_add_cost_and_unit(out, judgement->leeway, unit);
        text_add(out, ".");
    }
}

static void tell_benchmarks_left_out(GString *out, const struct gate *gate)
{
    unsigned count = 0;
    for (unsigned i = 0; i < gate->baseline.benchmarks->len; i++) {
        const char *name = ((const struct benchmark *)gate->baseline.benchmarks->pdata[i])->name;
        bool was_run = !name;
        for (unsigned j = 0; !was_run && j < gate->judgements->len; j++)
            was_run = g_strcmp0(gate_judgement(gate, j)->name, name) == 0;
        if (!was_run)
            g_string_append_printf(out, "%s%s", count++ ? ", " : " Not run: ", name);
    }
    text_add(out, count ? "." : "");
}

static void tell_advice(GString *out, const struct gate *gate)
{
    bool has_improved = gate->counts[STATUS_IMPROVED] > 0;
    for (unsigned i = 0; i < gate->totals->len; i++)
        has_improved |= finding_at(gate->totals, i)->status == STATUS_IMPROVED;
    if (gate->baseline.is_recording)
        return;
    if (gate->verdict == VERDICT_REGRESSION)
        text_add(out, " If the growth is intended, accept it with --update.");
    else if (gate->verdict == VERDICT_PASS && has_improved)
        text_add(out, " Keep the improvement: run this again with --update.");
    else if (gate->verdict == VERDICT_PASS && gate->counts[STATUS_NEW])
        text_add(out, " New labels get limits of their own with --update.");
}

static void tell_details(GString *out, const struct gate *gate, uint64_t unlisted)
{
    if (gate->judgements->len == 1) {
        tell_total(out, gate->first);
    } else {
        text_add_count_of(out, gate->judgements->len, "benchmark");
        g_string_append_printf(out, ", in %s.", gate->first->median.data_quality.unit.name);
    }
    tell_counts(out, gate);
    if (unlisted) {
        text_add(out, " Not listed: ");
        text_add_count_of(out, unlisted, "label");
        text_add(out, " that moved; see --top.");
    }
    tell_limits(out, gate);
    tell_benchmarks_left_out(out, gate);
    tell_advice(out, gate);
}

/* The page */

struct page {
    struct writer *writer;
    const struct gate *gate;
    struct terminal terminal;
    bool is_markdown;
    bool needs_gap; /* before a table; Markdown has one after everything */
};

static void write_paragraph(struct page *page, const char *text)
{
    GString *out = page->writer->text;
    if (page->is_markdown) {
        escape_markdown(out, text);
        text_add(out, "\n\n");
    } else {
        terminal_add_paragraph(out, &page->terminal, text);
        page->needs_gap = true;
    }
}

static void write_headline(struct page *page, const char *verdict, enum style style,
                           const char *text)
{
    GString *out = page->writer->text;
    if (page->is_markdown) {
        g_string_append_printf(out, "**%s**: ", verdict);
        write_paragraph(page, text);
        return;
    }
    g_autofree char *headline = g_strconcat(verdict, ": ", text, NULL);
    g_autoptr(GString) lines = g_string_new(NULL);
    terminal_add_paragraph(lines, &page->terminal, headline);
    terminal_add_styled(out, &page->terminal, style, g_string_truncate(lines, lines->len - 1)->str);
    text_add(out, "\n");
    page->needs_gap = true;
}

static void write_table(struct page *page, struct table table)
{
    if (table.rows->len == 0)
        return;
    text_add(page->writer->text, page->needs_gap ? "\n" : "");
    page->needs_gap = false;
    (page->is_markdown ? table_write_markdown : table_write_terminal)(page->writer, &table);
}

/* A lone function is in the headline already. */
static void write_functions(struct page *page, const struct judgement *judgement)
{
    g_autoptr(GArray) shown = g_array_new(false, false, sizeof(struct function_change));
    const GArray *all = judgement->functions;
    uint64_t least = 0;
    for (unsigned i = 0; i < MIN(all->len, MOST_FUNCTIONS); i++) {
        const struct function_change *change = function_change_at(all, i);
        const uint64_t moved = distance(change->before, change->after);
        least = i ? least : moved / NOTABLE_PARTS;
        if (moved >= least)
            g_array_append_vals(shown, change, 1);
    }
    struct table table = function_changes_lay_out(shown, &judgement->median.data_quality.unit);
    if (shown->len > (blame_of(judgement) ? 1 : 0))
        write_table(page, table);
}

static void write_blame(struct page *page, const struct judgement *judgement)
{
    const struct function_change *blame = blame_of(judgement);
    const struct unit *unit = &judgement->median.data_quality.unit;
    g_autoptr(GString) text = g_string_new(NULL);
    text_add_growth_cause(text, blame, unit);
    if (text->len)
        write_paragraph(page, text->str);
    if (blame->stack)
        write_paragraph(page, g_string_append(g_string_assign(text, "Stack: "), blame->stack)->str);
    if (!blame->place)
        write_paragraph(page, "It has no source lines; build it with -g to see which line grew.");
    g_autoptr(GArray) lines = gate_list_lines(page->gate, judgement);
    const uint64_t least = (blame->after - blame->before) / NOTABLE_PARTS;
    unsigned count = 0;
    while (count < MIN(lines->len, MOST_LINES) &&
           line_change_at(lines, count)->after - line_change_at(lines, count)->before >= least)
        count++;
    write_table(page, line_changes_lay_out(g_array_set_size(lines, count), unit));
    write_functions(page, judgement);
}

static void write_failures(struct page *page, bool are_refusals)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < page->gate->judgements->len; i++) {
        const struct judgement *judgement = gate_judgement(page->gate, i);
        if (are_refusals ? !judgement->refusal : !judgement->has_regressed || judgement->updates)
            continue;
        text_add_failure(g_string_truncate(text, 0), judgement);
        write_headline(page, are_refusals ? "NOT COMPARABLE" : "REGRESSION",
                       are_refusals ? STYLE_YELLOW : STYLE_RED, text->str);
        if (blame_of(judgement))
            write_blame(page, judgement);
    }
}

static void write_verdict(struct page *page)
{
    const struct gate *gate = page->gate;
    g_autofree char *baseline = g_utf8_make_valid(gate->baseline.path, -1);
    g_autoptr(GString) text = g_string_new(NULL);
    if (gate->verdict == VERDICT_PASS) {
        g_string_printf(text, "nothing grew beyond the limits of %s.", baseline);
        write_headline(page, "PASS", STYLE_GREEN, text->str);
    } else if (gate->verdict == VERDICT_UPDATED) {
        g_string_printf(text, "%s now holds the costs of this run.", baseline);
        write_headline(page, "UPDATED", STYLE_BOLD, text->str);
    }
    write_failures(page, false);
    write_failures(page, true);
    for (unsigned i = 0; i < gate->judgements->len; i++)
        if (!blame_of(gate_judgement(gate, i)))
            write_functions(page, gate_judgement(gate, i));
}

static bool is_notable(const struct finding *finding)
{
    return finding->status != STATUS_OK && finding->status != STATUS_SMALL;
}

/* Chooses up to `top` of the findings that moved, preferring those that are beyond their limits,
 * and keeps their order. Returns how many it left out. */
static uint64_t choose(GArray *chosen, const GArray *findings, size_t top)
{
    size_t notable = 0;
    for (unsigned i = 0; i < findings->len; i++)
        notable += is_notable(finding_at(findings, i));
    size_t room_for_others = top - MIN(top, notable);
    uint64_t left = 0;
    for (unsigned i = 0; i < findings->len; i++) {
        const struct finding *finding = finding_at(findings, i);
        bool is_other = !is_notable(finding);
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

/* The total of a lone benchmark is in the last paragraph. */
static GArray *choose_totals(const struct gate *gate)
{
    GArray *chosen = g_array_new(false, false, sizeof(struct finding));
    for (unsigned i = 0; i < gate->totals->len; i++) {
        const struct finding *total = finding_at(gate->totals, i);
        if (total->program ? finding_has_moved(total) : gate->judgements->len > 1)
            g_array_append_vals(chosen, total, 1);
    }
    return chosen;
}

static void write_page(struct writer *writer, const struct gate *gate, bool is_markdown)
{
    struct page page = {writer, gate, terminal_of(writer->file), is_markdown, false};
    write_verdict(&page);
    if (!gate->first)
        return;
    g_autoptr(GArray) labels = g_array_new(false, false, sizeof(struct finding));
    g_autoptr(GArray) totals = choose_totals(gate);
    const uint64_t unlisted = choose(labels, gate->labels, gate->options->top);
    struct table label_table = gate_lay_out_labels(gate, labels);
    if (!is_markdown)
        table_hide(&label_table, "path"); /* The terminal shows the path as the row's remark. */
    write_table(&page, label_table);
    write_table(&page, gate_lay_out_totals(gate, totals));
    for (unsigned i = 0; i < gate->judgements->len; i++)
        if (gate_judgement(gate, i)->variation)
            write_paragraph(&page, gate_judgement(gate, i)->variation);
    g_autoptr(GString) details = g_string_new(NULL);
    tell_details(details, gate, unlisted);
    write_paragraph(&page, details->str);
    if (is_markdown)
        g_string_truncate(writer->text, writer->text->len - 1);
}

void gate_write_terminal(struct writer *writer, const struct gate *gate)
{
    write_page(writer, gate, false);
}

void gate_write_markdown(struct writer *writer, const struct gate *gate)
{
    write_page(writer, gate, true);
}
