#include "analyzers/report/listings.h"

#include "analyzers/annotate/annotation.h"
#include "analyzers/compare/run_functions.h"
#include "analyzers/growth/growth_listing.h"
#include "analyzers/report/modes.h"
#include "analyzers/text/text.h"
#include "decoder/model/source.h"

enum {
    FUNCTION_LIMIT = 500,
    LINE_LIMIT = 40000,
    CONTEXT = 4,
    TAB_WIDTH = 8,
    LINE_WIDTH_LIMIT = 300,
};

static bool is_wanted(const struct listing_options *options, const char *function)
{
    g_autoptr(GString) shown = options->function ? payload_show_text(function) : NULL;
    return !shown || strcmp(shown->str, options->function) == 0;
}

/* NULL becomes null. */
static void add_source_text(struct payload *payload, const char *text)
{
    if (!text) {
        json_writer_text(&payload->json, NULL, NULL);
        return;
    }
    g_autoptr(GString) line = g_string_new(NULL);
    for (const char *at = text; *at; at++) {
        if (*at == '\t')
            text_add_spaces(line, TAB_WIDTH - line->len % TAB_WIDTH);
        else
            text_add_bytes(line, at, 1);
    }
    text_shorten(line, LINE_WIDTH_LIMIT);
    payload_add_text(payload, NULL, line->str);
}

static const struct annotated_row *add_section(struct payload *payload,
                                               const struct annotated_row *first,
                                               const struct annotated_row *end)
{
    struct json_writer *json = &payload->json;
    json_writer_begin(json, NULL, '{');
    payload_add_text(payload, "file", first->file ? first->file : "");
    if (first->inlined)
        payload_add_label(payload, "inlined", first->inlined);
    const char *problem = NULL;
    const struct annotated_row *row = first;
    json_writer_begin(json, "lines", '[');
    for (; row < end && (row == first || !row->starts_section); row++) {
        json_writer_begin(json, NULL, '[');
        json_writer_number(json, NULL, row->line);
        json_writer_number(json, NULL, row->tally.self);
        json_writer_number(json, NULL, row->tally.total);
        add_source_text(payload, row->text);
        json_writer_end(json, ']');
        problem = row->problem ? row->problem : problem;
    }
    json_writer_end(json, ']');
    payload_add_text(payload, "problem", problem ? problem : "");
    json_writer_end(json, '}');
    return row;
}

static void add_functions(struct payload *payload, const struct annotation *annotation,
                          const struct listing_options *options)
{
    size_t lines = 0;
    for (unsigned i = 0; i < annotation->functions->len && lines < LINE_LIMIT; i++) {
        const struct annotated_function *function = annotation_function(annotation, i);
        if (!function->row_count || !is_wanted(options, function->label))
            continue;
        const struct annotated_row *row =
            &g_array_index(annotation->rows, struct annotated_row, function->first_row);
        json_writer_begin(&payload->json, NULL, '{');
        payload_add_label(payload, "label", function->label);
        json_writer_begin(&payload->json, "sections", '[');
        for (const struct annotated_row *end = row + function->row_count; row < end;)
            row = add_section(payload, row, end);
        json_writer_end(&payload->json, ']');
        json_writer_end(&payload->json, '}');
        lines += function->row_count;
    }
}

/* A name matches itself as a glob, unless it has lost its middle. */
static char *make_glob(const char *function)
{
    g_auto(GStrv) parts = g_strsplit(function ? function : "*", "…", -1);
    return g_strjoinv("*", parts);
}

void listings_write(struct payload *payload, struct inputs *inputs,
                    const struct listing_options *options)
{
    g_autofree char *glob = make_glob(options->function);
    const struct annotation_options choice = {glob, FUNCTION_LIMIT, CONTEXT,
                                              .trusts_sources = options->trusts_sources};
    struct annotation annotation;
    g_autoptr(GError) error = NULL;
    const bool is_read = annotation_init(&annotation, inputs, &choice, &error);
    json_writer_begin(&payload->json, NULL, '{');
    /* The page has its own words for a function that did not run. */
    const bool is_absent =
        !is_read && error->code == ERROR_NOTHING_THERE && !annotation.functions->len;
    payload_add_text(payload, "problem", is_read || is_absent ? "" : error->message);
    json_writer_flag(&payload->json, "isTime",
                     is_read && unit_is_time(&annotation.data_quality.unit));
    json_writer_begin(&payload->json, "functions", '[');
    if (is_read)
        add_functions(payload, &annotation, options);
    json_writer_end(&payload->json, ']');
    json_writer_end(&payload->json, '}');
    annotation_finish(&annotation);
}

/* So that a line's cost is its self cost, as in the page's table. */
static bool keep_every_function(void *context G_GNUC_UNUSED, const char *name G_GNUC_UNUSED)
{
    return true;
}

static bool read_again(struct run *run, const struct run *model, bool trusts_sources)
{
    run_init(run, model->name);
    inputs_copy_choices(&run->inputs, &model->inputs);
    for (unsigned i = 0; i < model->inputs.files->len; i++) {
        const struct source *source = inputs_file(&model->inputs, i)->source;
        if (source && source->is_single_shot)
            return false;
    }
    g_autoptr(GError) error = NULL;
    if (model->is_saved || !run_read(run, &error) || !run_offers_functions(run) ||
        !run_read_functions(run, &(struct function_choice){.keeps = keep_every_function}, &error))
        return false;
    for (unsigned i = 0; i < run->programs->len; i++)
        if (run_program(run, i)->functions)
            run_program(run, i)->functions->trusts_sources = trusts_sources;
    return true;
}

static unsigned add_change(struct payload *payload, const struct function_change *change)
{
    struct json_writer *json = &payload->json;
    g_autoptr(GArray) rows = growth_listing_list_rows(change, CONTEXT);
    if (!rows->len)
        return 0;
    json_writer_begin(json, NULL, '{');
    payload_add_label(payload, "label", change->name);
    payload_add_text(payload, "file", change->file ? change->file : "");
    json_writer_begin(json, "lines", '[');
    for (unsigned i = 0; i < rows->len; i++) {
        const struct line_change *row = line_change_at(rows, i);
        json_writer_begin(json, NULL, '[');
        json_writer_number(json, NULL, row->line_before);
        json_writer_number(json, NULL, row->before);
        json_writer_number(json, NULL, row->line);
        json_writer_number(json, NULL, row->after);
        add_source_text(payload, row->text);
        json_writer_end(json, ']');
    }
    json_writer_end(json, ']');
    json_writer_end(json, '}');
    return rows->len;
}

static int compare_changes(const void *left_change, const void *right_change)
{
    const struct function_change *left = left_change, *right = right_change;
    const uint64_t left_cost = MAX(left->before, left->after);
    const uint64_t right_cost = MAX(right->before, right->after);
    return (left_cost < right_cost) - (left_cost > right_cost);
}

static void add_changes(struct payload *payload, const struct run *runs,
                        const struct listing_options *options)
{
    g_autoptr(GArray) all = function_changes_create();
    g_autoptr(GArray) chosen = function_changes_create();
    run_add_function_changes(all, &runs[0], &runs[1]);
    g_array_sort(all, compare_changes);
    for (unsigned i = 0; i < all->len && chosen->len < FUNCTION_LIMIT; i++)
        if (is_wanted(options, function_change_at(all, i)->name))
            g_array_append_vals(chosen, function_change_at(all, i), 1);
    function_changes_locate(chosen);
    for (unsigned i = 0, lines = 0; i < chosen->len && lines < LINE_LIMIT; i++)
        lines += add_change(payload, function_change_at(chosen, i));
}

void listings_write_changes(struct payload *payload, const struct run *runs,
                            const struct listing_options *options)
{
    struct run copies[2];
    const bool has_before = read_again(&copies[0], &runs[0], options->trusts_sources);
    const bool has_after = read_again(&copies[1], &runs[1], options->trusts_sources);
    json_writer_begin(&payload->json, "lineChanges", '[');
    if (has_before && has_after)
        add_changes(payload, copies, options);
    json_writer_end(&payload->json, ']');
    run_finish(&copies[0]);
    run_finish(&copies[1]);
}
