#include "analyzers/compare/diff.h"

#include "analyzers/compare/run_functions.h"
#include "analyzers/compare/run_text.h"
#include "analyzers/costs/data_quality.h"
#include "analyzers/growth/growth_text.h"
#include "analyzers/text/table_formats.h"
#include "analyzers/text/text.h"

enum {
    MOST_LINES = 10
};

struct side {
    uint64_t count;
    uint64_t self;
    uint64_t total;
};

struct diff_row {
    struct row_look look;
    const char *program;
    const char *label;
    const char *mangled;
    const char *presence;
    struct side before;
    struct side after;
};

#define AT(member) offsetof(struct diff_row, member)
#define BOTH(member) .offset = AT(after.member), .base = AT(before.member)

static const struct column label_columns[] = {
    {"program", "Program", QUANTITY_TEXT, .offset = AT(program)},
    {"label", "Label", QUANTITY_TEXT, .offset = AT(label)},
    {"mangled", NULL, QUANTITY_TEXT, .offset = AT(mangled)},
    {"presence", NULL, QUANTITY_TEXT, .offset = AT(presence)},
    {"self_before", "Self before", QUANTITY_COST, .offset = AT(before.self), .spare = 2},
    {"self_after", "Self after", QUANTITY_COST, .offset = AT(after.self), .spare = 1},
    {"self_change", "Change", QUANTITY_COST_CHANGE, BOTH(self)},
    {"self_change_percent", "%", QUANTITY_PERCENT_CHANGE, BOTH(self)},
    {"count_before", NULL, QUANTITY_COUNT, .offset = AT(before.count)},
    {"count_after", "Calls", QUANTITY_COUNT, .offset = AT(after.count), .spare = 4},
    {"count_change", "± Calls", QUANTITY_COUNT_CHANGE, BOTH(count), .spare = 3},
    {"total_before", NULL, QUANTITY_COST, .offset = AT(before.total)},
    {"total_after", NULL, QUANTITY_COST, .offset = AT(after.total)},
    {"total_change", "± Total", QUANTITY_COST_CHANGE, BOTH(total), .spare = 5},
    {0},
};

static const struct column program_columns[] = {
    {"program", "Program", QUANTITY_TEXT, .offset = AT(program)},
    {"presence", NULL, QUANTITY_TEXT, .offset = AT(presence)},
    {"before", "Before", QUANTITY_COST, .offset = AT(before.self), .spare = 2},
    {"after", "After", QUANTITY_COST, .offset = AT(after.self), .spare = 1},
    {"change", "Change", QUANTITY_COST_CHANGE, BOTH(self)},
    {"change_percent", "%", QUANTITY_PERCENT_CHANGE, BOTH(self)},
    {"processes_before", NULL, QUANTITY_COUNT, .offset = AT(before.count)},
    {"processes_after", "Processes", QUANTITY_COUNT, .offset = AT(after.count), .spare = 4},
    {NULL, "± Processes", QUANTITY_COUNT_CHANGE, BOTH(count), .spare = 3},
    {0},
};

static const struct column artifact_columns[] = {
    {"program", "Program", QUANTITY_TEXT, .offset = AT(program)},
    {"label", "Artifact", QUANTITY_TEXT, .offset = AT(label)},
    {"presence", NULL, QUANTITY_TEXT, .offset = AT(presence)},
    {"before", "Size before", QUANTITY_COUNT, .offset = AT(before.self), .spare = 2},
    {"after", "Size after", QUANTITY_COUNT, .offset = AT(after.self), .spare = 1},
    {"change", "Change", QUANTITY_COUNT_CHANGE, BOTH(self)},
    {"change_percent", "%", QUANTITY_PERCENT_CHANGE, BOTH(self)},
    {0},
};

static void add_row(GArray *rows, struct diff_row row, enum presence presence,
                    const struct unit *unit)
{
    const int growth = cost_compare(row.after.self, row.before.self, unit);
    row.presence = presence_name(presence);
    row.look.novelty = presence == PRESENCE_BOTH ? NULL : row.presence;
    row.look.style = growth > 0 ? STYLE_RED : growth < 0 ? STYLE_GREEN : STYLE_PLAIN;
    g_array_append_val(rows, row);
}

static struct side side_of(const struct cost *cost)
{
    return (struct side){cost->count, cost->self, cost->total};
}

/* measureme's totals count recursion twice, so they compare only with one another. */
static bool totals_compare(const struct comparison *comparison)
{
    return comparison->before->is_measuremes == comparison->after->is_measuremes;
}

static GArray *list_changes(const struct comparison *comparison, const GArray *changes,
                            bool lists_unchanged)
{
    GArray *rows = g_array_new(false, false, sizeof(struct diff_row));
    for (unsigned i = 0; i < changes->len; i++) {
        const struct change *change = &g_array_index(changes, struct change, i);
        struct diff_row row = {
            .program = change->program,
            .label = change->label,
            .mangled =
                cost_mangled(change->presence == PRESENCE_GONE ? change->before : change->after),
            .before = side_of(change->before),
            .after = side_of(change->after)};
        if (lists_unchanged || change->presence != PRESENCE_BOTH ||
            row.before.self != row.after.self || row.before.count != row.after.count ||
            (row.before.total != row.after.total && totals_compare(comparison)))
            add_row(rows, row, change->presence, &comparison->after->data_quality.unit);
    }
    return rows;
}

static int compare_impact(const void *left, const void *right)
{
    const struct diff_row *first = left;
    const struct diff_row *second = right;
    uint64_t first_impact = distance(first->before.self, first->after.self);
    uint64_t second_impact = distance(second->before.self, second->after.self);
    return (first_impact < second_impact) - (first_impact > second_impact);
}

static GArray *list_programs(const struct comparison *comparison)
{
    GArray *rows = g_array_new(false, false, sizeof(struct diff_row));
    for (unsigned i = 0; i < comparison->programs->len && !comparison->is_merged; i++) {
        const struct program_pair *pair =
            &g_array_index(comparison->programs, struct program_pair, i);
        struct diff_row row = {
            .program = pair->title,
            .before = {.count = pair->before->processes, .self = pair->before->total},
            .after = {.count = pair->after->processes, .self = pair->after->total}};
        add_row(rows, row, pair->presence, &comparison->after->data_quality.unit);
    }
    g_array_sort(rows, compare_impact);
    return rows;
}

static void tell_leftovers(GString *out, const struct comparison *comparison,
                           enum presence presence, const struct run *run)
{
    g_autofree char *name = g_utf8_make_valid(run->name, -1);
    unsigned count = 0;
    for (unsigned i = 0; i < comparison->programs->len; i++) {
        const struct program_pair *pair =
            &g_array_index(comparison->programs, struct program_pair, i);
        if (pair->presence != presence)
            continue;
        if (count++ == 0)
            g_string_append_printf(out, " Only in %s: %s", name, pair->title);
        else
            g_string_append_printf(out, ", %s", pair->title);
    }
    text_add(out, count ? "." : "");
}

static void tell_margin(GString *out, const struct comparison *comparison)
{
    const struct sample_tally *before = &comparison->before->data_quality.samples;
    const struct sample_tally *after = &comparison->after->data_quality.samples;
    const uint64_t margin = margin_of_squares(before->squares + after->squares);
    if (margin == 0)
        return;
    text_add(out, " With ");
    text_add_grouped(out, before->count);
    text_add(out, " and ");
    text_add_count_of(out, after->count, "sample");
    text_add(out, ", sampling alone can change a label by up to ");
    text_add_cost_and_unit(out, margin, &comparison->after->data_quality.unit);
    text_add(out, ".");
    const struct run *scarcer =
        before->count < after->count ? comparison->before : comparison->after;
    data_quality_add_scarcity(out, &scarcer->data_quality);
}

static char *describe(const struct comparison *comparison, unsigned changed, unsigned shown)
{
    const struct unit *unit = &comparison->after->data_quality.unit;
    GString *out = g_string_new(NULL);
    g_string_append_printf(out, "Total %s: ", unit->counter);
    text_add_movement(out, comparison->before->total, comparison->after->total, unit);
    text_add(out, ". ");
    text_add_grouped(out, changed);
    text_add(out, " of ");
    text_add_count_of(out, comparison->changes->len, "label");
    text_add(out, " changed");
    if (shown < changed)
        g_string_append_printf(out, "; showing %u", shown);
    text_add(out, ".");
    tell_margin(out, comparison);
    tell_leftovers(out, comparison, PRESENCE_GONE, comparison->before);
    tell_leftovers(out, comparison, PRESENCE_NEW, comparison->after);
    run_add_caveats(out, comparison->before);
    run_add_caveats(out, comparison->after);
    return g_string_free(out, false);
}

static char *describe_in_json(const struct comparison *comparison, size_t omitted,
                              const GArray *functions)
{
    const uint64_t before = comparison->before->total;
    const uint64_t after = comparison->after->total;
    const struct unit *unit = &comparison->after->data_quality.unit;
    struct json_writer json = {.out = g_string_new(NULL)};
    run_add_json(&json, "before", comparison->before);
    json_writer_break(&json, 1);
    run_add_json(&json, "after", comparison->after);
    json_writer_break(&json, 1);
    text_add_exact_change(json_writer_value(&json, "change"), before, after, unit);
    GString *percent = json_writer_value(&json, "change_percent");
    if (!text_add_exact_percent_change(percent, before, after, unit))
        text_add(percent, "null");
    json_writer_number(&json, "omitted_items", omitted);
    if (functions) {
        json_writer_break(&json, 1);
        function_change_add_json(&json, "blame", function_changes_lead(functions));
    }
    return g_string_free(json.out, false);
}

/* NULL unless the functions of both runs were read. */
static GArray *find_grown_functions(const struct comparison *comparison)
{
    if (!run_has_functions(comparison->before) || !run_has_functions(comparison->after))
        return NULL;
    GArray *functions = function_changes_create();
    run_add_function_changes(functions, comparison->before, comparison->after);
    function_changes_rank(functions);
    g_array_set_size(functions, MIN(functions->len, MOST_LINES));
    function_changes_locate(functions);
    return functions;
}

static void write_lead(struct writer *writer, const struct function_change *lead,
                       const struct unit *unit, enum mmprof_summary_format format)
{
    g_autoptr(GString) text = g_string_new("Grew most: ");
    text_add_growth_paragraph(text, lead, unit);
    table_set_write(writer, &(struct table_set){.paragraph = text->str}, format);
    text_add(writer->text, "\n");
}

void diff_write(struct writer *writer, const struct comparison *comparison,
                enum mmprof_summary_format format, size_t top)
{
    const struct run *run = comparison->after;
    const bool is_for_programs = format == MMPROF_SUMMARY_JSON || format == MMPROF_SUMMARY_CSV;
    g_autoptr(GArray) labels = list_changes(comparison, comparison->changes, is_for_programs);
    g_autoptr(GArray) programs = list_programs(comparison);
    g_autoptr(GArray) artifacts = list_changes(comparison, comparison->artifacts, is_for_programs);
    g_autoptr(GArray) functions = find_grown_functions(comparison);
    g_autoptr(GArray) lines =
        functions ? function_changes_list_grown_lines(functions, MIN(top, MOST_LINES))
                  : line_changes_create();
    struct table tables[] = {run_lay_out(run, "items", label_columns, labels),
                             run_lay_out(run, "programs", program_columns, programs),
                             run_lay_out(run, "artifacts", artifact_columns, artifacts),
                             line_changes_lay_out(lines, &run->data_quality.unit)};
    if (!totals_compare(comparison)) {
        table_remove(&tables[0], "total_before");
        table_remove(&tables[0], "total_after");
        table_remove(&tables[0], "total_change");
    }
    if (programs->len < 2) {
        table_hide(&tables[0], "program");
        table_hide(&tables[2], "program");
    }

    const unsigned listed = labels->len;
    g_array_set_size(labels, (unsigned)MIN(top, listed));
    g_autofree char *json = describe_in_json(comparison, listed - labels->len, functions);
    g_autofree char *paragraph = describe(comparison, listed, labels->len);
    const struct function_change *lead = functions ? function_changes_lead(functions) : NULL;
    if (lead && (lead->place || run->has_counts) && !is_for_programs)
        write_lead(writer, lead, &run->data_quality.unit, format);
    table_set_write(writer,
                    &(struct table_set){tables, G_N_ELEMENTS(tables) - !functions, json, paragraph},
                    format);
}
