#include "analyzers/compare/annotated_diff.h"

#include "analyzers/compare/run_functions.h"
#include "analyzers/compare/run_text.h"
#include "analyzers/growth/growth_listing.h"
#include "analyzers/text/text.h"
#include "decoder/elf/function_globs.h"

static bool matches(void *selection, const char *name)
{
    return selection_match_symbol(selection, name) != NULL;
}

static bool read_functions(struct run *run, struct selection *selection, bool trusts_sources,
                           GError **error)
{
    if (!run_offers_functions(run))
        return fail_for_lack_of_locations(run->name, error);
    if (!run_read_functions(run, &(struct function_choice){matches, selection, false}, error))
        return false;
    for (unsigned i = 0; i < run->programs->len; i++)
        if (run_program(run, i)->functions)
            run_program(run, i)->functions->trusts_sources = trusts_sources;
    return true;
}

/* The functions that match and changed, by rank; or if none of them changed, all that match. */
static GArray *choose_functions(const struct run *runs, struct selection *selection)
{
    g_autoptr(GArray) all = function_changes_create();
    g_autoptr(GArray) same = function_changes_create();
    g_autoptr(GArray) changed = function_changes_create();
    run_add_function_changes(all, &runs[0], &runs[1]);
    for (unsigned i = 0; i < all->len; i++) {
        const struct function_change *change = function_change_at(all, i);
        if (matches(selection, change->name))
            g_array_append_vals(change->before == change->after ? same : changed, change, 1);
    }
    function_changes_rank(changed);
    return g_array_ref(changed->len ? changed : same);
}

static void write_functions(struct writer *writer, const struct run *runs, GArray *changes,
                            const struct annotation_options *options,
                            enum mmprof_summary_format format)
{
    const struct unit *unit = &runs[1].data_quality.unit;
    const unsigned count = changes->len;
    if (options->top)
        g_array_set_size(changes, (unsigned)MIN(options->top, count));
    function_changes_locate(changes);

    g_autoptr(GString) paragraph = g_string_new(NULL);
    g_string_append_printf(paragraph, "Total %s: ", unit->counter);
    text_add_movement(paragraph, runs[0].total, runs[1].total, unit);
    text_add(paragraph, ".");
    if (changes->len < count)
        g_string_append_printf(paragraph, " Showing %u of %u functions.", changes->len, count);
    run_add_caveats(paragraph, &runs[0]);
    run_add_caveats(paragraph, &runs[1]);

    g_autoptr(GString) members = g_string_new(NULL);
    struct json_writer json = {.out = members};
    run_add_json(&json, "before", &runs[0]);
    json_writer_break(&json, 1);
    run_add_json(&json, "after", &runs[1]);
    json_writer_break(&json, 1);
    json_writer_number(&json, "omitted_functions", count - changes->len);
    growth_listing_write(
        writer, changes, unit, options->context,
        &(struct table_set){.json_members = members->str, .paragraph = paragraph->str}, format);
}

bool annotated_diff_write(struct writer *writer, struct run *runs,
                          const struct annotation_options *options,
                          enum mmprof_summary_format format, GError **error)
{
    struct selection *selection = selection_create((char *[]){options->glob, NULL}, NULL);
    bool is_done = units_check(runs[0].name, &runs[0].data_quality.unit, runs[1].name,
                               &runs[1].data_quality.unit, error) &&
                   read_functions(&runs[0], selection, options->trusts_sources, error) &&
                   read_functions(&runs[1], selection, options->trusts_sources, error);
    g_autoptr(GArray) changes = is_done ? choose_functions(runs, selection) : NULL;
    if (changes && changes->len) {
        write_functions(writer, runs, changes, options, format);
    } else if (changes) {
        g_auto(GStrv) sentences = selection_explain_unmatched(selection, "function");
        is_done = sentences[0] ? FAIL(error, ERROR_NOTHING_THERE, "%s", sentences[0])
                               : FAIL(error, ERROR_NOTHING_THERE,
                                      "no function that matches \"%s\" has a cost of its own",
                                      options->glob);
    }
    selection_destroy(selection);
    return is_done;
}
