#include "analyzers/annotate/annotation.h"

#include "analyzers/annotate/line_costs.h"
#include "analyzers/summary/label_index.h"
#include "decoder/elf/function_globs.h"

/* A tally that a location's cost goes to. */
struct share {
    struct cost_tally *tally;
    bool is_self;
};

struct sharing {
    const struct stacks *stacks;
    GArray *shares;
    GArray *starts;       /* by location, and one more: where its shares start */
    enum count_part part; /* that is being added */
};

static void sharing_init(struct sharing *sharing, const struct stacks *stacks)
{
    *sharing = (struct sharing){stacks, g_array_new(false, false, sizeof(struct share)),
                                g_array_new(false, true, sizeof(unsigned)), PART_CONTEXTS};
    g_array_set_size(sharing->starts, 1);
}

static void add_share(struct sharing *sharing, struct cost_tally *tally, bool is_self)
{
    const struct share share = {tally, is_self};
    g_array_append_val(sharing->shares, share);
}

static void end_location(struct sharing *sharing)
{
    g_array_append_val(sharing->starts, sharing->shares->len);
}

static void enter(void *context, uint32_t number)
{
    const struct sharing *sharing = context;
    const struct node *node = stacks_node(sharing->stacks, number);
    const unsigned *start = &g_array_index(sharing->starts, unsigned, node->label);
    for (unsigned i = start[0]; i < start[1]; i++) {
        const struct share *share = &g_array_index(sharing->shares, struct share, i);
        if (share->is_self && sharing->part != PART_MERGED_STACKS) {
            share->tally->self += node->self;
            share->tally->count += node->count;
        }
        if (share->tally->open_frames++ == 0) {
            share->tally->totals[sharing->part] += node->total;
            share->tally->total = count_parts_total(share->tally->totals);
            share->tally->samples += node->samples;
        }
    }
}

static void leave(void *context, uint32_t number)
{
    const struct sharing *sharing = context;
    const unsigned *start =
        &g_array_index(sharing->starts, unsigned, stacks_node(sharing->stacks, number)->label);
    for (unsigned i = start[0]; i < start[1]; i++)
        g_array_index(sharing->shares, struct share, i).tally->open_frames--;
}

/* The totals of functions hold for one thread each, so they come from a summary instead. */
static void add_parts(struct sharing *sharing, uint32_t program)
{
    const struct stacks *stacks = sharing->stacks;
    for (uint32_t part = stacks_node(stacks, program)->first_child; part != NO_NODE;
         part = stacks_node(stacks, part)->next_sibling) {
        sharing->part = (enum count_part)stacks_node(stacks, part)->label;
        if (sharing->part != PART_FUNCTION_TOTALS)
            stacks_descend(stacks, part, enter, leave, sharing);
    }
}

/* Gives each stack's cost to the tallies of its locations, and finishes `sharing`. */
static void add_up(struct sharing *sharing)
{
    const struct stacks *stacks = sharing->stacks;
    for (uint32_t program = stacks_node(stacks, ROOT_NODE)->first_child; program != NO_NODE;
         program = stacks_node(stacks, program)->next_sibling)
        if (stacks->totals.source == COSTS_OF_FUNCTIONS)
            add_parts(sharing, program);
        else
            stacks_descend(stacks, program, enter, leave, sharing);
    g_array_unref(sharing->shares);
    g_array_unref(sharing->starts);
}

static bool fail_for_lack_of_a_match(const struct annotation *annotation,
                                     const struct selection *selection, GError **error)
{
    g_auto(GStrv) sentences = selection_explain_unmatched(
        selection, annotation_is_sampled(annotation) ? "sampled function" : "counted function");
    return FAIL(error, ERROR_NOTHING_THERE, "%s", sentences[0]);
}

static bool match_functions(struct annotation *annotation, GError **error)
{
    struct selection *selection =
        selection_create((char *[]){annotation->options->glob, NULL}, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < location_set_count(&annotation->locations); i++) {
        const struct location *location = &location_set_at(&annotation->locations, i)->location;
        for (uint32_t j = 0; location_is_code(location) && j < location->frame_count; j++) {
            const struct annotated_function function = {.label = location->frames[j].function};
            if (g_hash_table_add(seen, (void *)(uintptr_t)function.label) &&
                selection_match_symbol(selection, function.label))
                g_array_append_val(annotation->functions, function);
        }
    }
    const bool is_found =
        annotation->functions->len || fail_for_lack_of_a_match(annotation, selection, error);
    selection_destroy(selection);
    return is_found;
}

/* Calls `share` for each location, with each chosen function that runs there and its frame. */
typedef void function_sharer(struct sharing *sharing, void *context, unsigned function,
                             const struct kept_location *kept, uint32_t frame);

static void share_costs(const struct annotation *annotation, function_sharer *share, void *context)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < annotation->functions->len; i++)
        g_hash_table_insert(numbers, (void *)(uintptr_t)annotation_function(annotation, i)->label,
                            GUINT_TO_POINTER(i + 1));
    /* A function that was inlined into itself has several frames, of which the outermost counts. */
    uint32_t *latest_locations = g_new0(uint32_t, (size_t)annotation->functions->len + 1);
    struct sharing sharing;
    sharing_init(&sharing, &annotation->stacks);
    for (uint32_t i = 0; i < location_set_count(&annotation->locations); i++) {
        const struct kept_location *kept = location_set_at(&annotation->locations, i);
        for (uint32_t frame = location_is_code(&kept->location) ? kept->location.frame_count : 0;
             frame-- > 0;) {
            const unsigned number =
                GPOINTER_TO_UINT(g_hash_table_lookup(numbers, kept->frames[frame].function));
            if (number && latest_locations[number] != i + 1)
                share(&sharing, context, number - 1, kept, frame);
            latest_locations[number] = i + 1;
        }
        end_location(&sharing);
    }
    g_free(latest_locations);
    add_up(&sharing);
}

static void share_with_function(struct sharing *sharing, void *annotation, unsigned number,
                                const struct kept_location *kept, uint32_t frame)
{
    struct annotated_function *function = annotation_function(annotation, number);
    function->has_lines |= kept->frames[frame].file && kept->frames[frame].line;
    add_share(sharing, &function->tally, kept->frames[0].function == function->label);
    add_share(sharing, &function->with_inlined, true);
}

static void share_with_lines(struct sharing *sharing, void *line_costs, unsigned function,
                             const struct kept_location *kept, uint32_t frame)
{
    for (uint32_t inner = 0; inner <= frame; inner++)
        add_share(sharing, line_costs_find_tally(line_costs, function, kept, inner), inner == 0);
}

static void share_with_instruction(struct sharing *sharing, void *line_costs, unsigned function,
                                   const struct kept_location *kept, uint32_t frame G_GNUC_UNUSED)
{
    add_share(sharing, line_costs_find_tally(line_costs, function, kept, 0), true);
}

static int compare_heat(const void *left_function, const void *right_function)
{
    const struct annotated_function *left = left_function, *right = right_function;
    if (left->with_inlined.self != right->with_inlined.self)
        return left->with_inlined.self > right->with_inlined.self ? -1 : 1;
    if (left->tally.total != right->tally.total)
        return left->tally.total > right->tally.total ? -1 : 1;
    return strcmp(left->label, right->label);
}

static bool check_lines(const struct annotation *annotation, GError **error)
{
    for (unsigned i = 0; i < annotation->functions->len; i++)
        if (annotation_function(annotation, i)->has_lines)
            return true;
    return FAIL(error, ERROR_NOTHING_THERE,
                "%s has no source lines; build it with -g and record again%s",
                annotation_function(annotation, 0)->label,
                annotation_is_sampled(annotation) ? ", or use --asm" : "");
}

static bool read_stacks(struct annotation *annotation, struct inputs *inputs, GError **error)
{
    if (!stacks_init_by_part(&annotation->stacks, inputs, &annotation->locations, error))
        return false;
    annotation->data_quality = inputs->data_quality;
    if (!costs_have_stacks(annotation->stacks.totals.source))
        return fail_for_lack_of_locations("the input", error);
    return annotation_is_sampled(annotation) || !annotation->options->shows_instructions ||
           FAIL(error, ERROR_UNSUPPORTED,
                "exact counts are kept by source line, so they have no instructions to show; leave "
                "out --asm, or record with mmrec -- COMMAND");
}

static bool add_merged_totals(struct annotation *annotation, struct inputs *inputs, GError **error)
{
    struct summary summary;
    g_autoptr(GHashTable) items = summary_init_with_index(&summary, inputs, error);
    for (unsigned i = 0; items && i < annotation->functions->len; i++) {
        struct annotated_function *function = annotation_function(annotation, i);
        const struct mmprof_item *item = g_hash_table_lookup(items, function->label);
        if (item)
            function->tally.total = item->total;
    }
    annotation->stacks.totals = summary.totals;
    summary_finish(&summary);
    return items != NULL;
}

bool annotation_init(struct annotation *annotation, struct inputs *inputs,
                     const struct annotation_options *options, GError **error)
{
    *annotation = (struct annotation){
        .options = options,
        .functions = g_array_new(false, false, sizeof(struct annotated_function)),
        .rows = g_array_new(false, false, sizeof(struct annotated_row)),
        .texts = g_string_chunk_new(4096),
    };
    location_set_init(&annotation->locations);
    if (!read_stacks(annotation, inputs, error) || !match_functions(annotation, error))
        return false;
    share_costs(annotation, share_with_function, annotation);
    if (annotation->data_quality.samples.merged && !add_merged_totals(annotation, inputs, error))
        return false;
    g_array_sort(annotation->functions, compare_heat);
    if (!options->shows_instructions && !check_lines(annotation, error))
        return false;
    if (options->top && options->top < annotation->functions->len) {
        annotation->omitted_functions = annotation->functions->len - (unsigned)options->top;
        g_array_set_size(annotation->functions, (unsigned)options->top);
    }
    struct line_costs *line_costs = line_costs_create(annotation);
    share_costs(annotation, options->shows_instructions ? share_with_instruction : share_with_lines,
                line_costs);
    line_costs_add_rows(line_costs);
    line_costs_destroy(line_costs);
    return true;
}

void annotation_finish(struct annotation *annotation)
{
    stacks_finish(&annotation->stacks);
    location_set_finish(&annotation->locations);
    g_array_unref(annotation->functions);
    g_array_unref(annotation->rows);
    g_string_chunk_free(annotation->texts);
}
