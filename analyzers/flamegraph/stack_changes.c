#include "analyzers/flamegraph/stack_changes.h"

#include "analyzers/compare/comparison.h"
#include "analyzers/compare/stack_union.h"
#include "analyzers/costs/data_quality.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"

static bool is_drawn(const struct stacks *after, uint32_t number)
{
    return number < after->nodes->len && stacks_node(after, number)->total;
}

static void match_stacks(struct stack_changes *changes, const struct stacks *before)
{
    const struct stacks *after = &changes->after;
    changes->earlier_failed_status = before->failed_status;
    /* The first stacks keep their numbers in a union. */
    struct stack_union all;
    stack_union_init(&all);
    g_free(stack_union_add(&all, after));
    g_autofree uint32_t *numbers = stack_union_add(&all, before);
    stack_union_finish(&all);

    changes->nodes = g_new0(struct earlier_node, after->nodes->len);
    for (uint32_t number = ROOT_NODE; number < before->nodes->len; number++) {
        const struct node *node = stacks_node(before, number);
        if (is_drawn(after, numbers[number])) {
            changes->nodes[numbers[number]] = (struct earlier_node){
                true, stacks_count(before, number), node->self, node->total, 0};
        } else if (is_drawn(after, numbers[node->parent])) {
            changes->nodes[numbers[node->parent]].gone += node->total;
            changes->gone += node->total;
        }
    }
    for (uint32_t number = ROOT_NODE; number < after->nodes->len; number++) {
        uint64_t change =
            distance(earlier_own_cost(&changes->nodes[number]), stacks_node(after, number)->self);
        changes->largest = MAX(changes->largest, change);
    }
}

bool stack_changes_init(struct stack_changes *changes, struct inputs *before, struct inputs *after,
                        GError **error)
{
    *changes = (struct stack_changes){.earlier_data_quality = &before->data_quality};
    if (!stacks_init(&changes->after, after, error))
        return false;
    struct stacks earlier;
    bool is_read = stacks_init(&earlier, before, error) &&
                   sources_check("the earlier run", earlier.totals.source, "the later",
                                 changes->after.totals.source, error) &&
                   units_check("the earlier run", &before->data_quality.unit, "the later",
                               &after->data_quality.unit, error);
    if (is_read)
        match_stacks(changes, &earlier);
    stacks_finish(&earlier);
    return is_read;
}

void stack_changes_finish(struct stack_changes *changes)
{
    stacks_finish(&changes->after);
    g_free(changes->nodes);
}

/* The colours, tooltips and legend of a flame graph that shows change. */

/* `depth` runs from -1 to 1. Red and blue stay apart for eyes that mix up red and green. */
static void add_shade(GString *out, double depth)
{
    static const double neutral[] = {226, 226, 228};
    static const double red[] = {250, 92, 80};
    static const double blue[] = {80, 150, 250};
    const double *full = depth > 0 ? red : blue;
    /* The curve is steep at first, so that one huge change does not bleach all the others. */
    const double size = ABS(depth);
    const double strength = 3 * size / (1 + 2 * size);
    text_add(out, "#");
    for (size_t i = 0; i < G_N_ELEMENTS(neutral); i++)
        g_string_append_printf(out, "%02x",
                               (unsigned)(neutral[i] + (full[i] - neutral[i]) * strength));
}

void stack_changes_add_colour(GString *out, const struct stack_changes *changes, uint32_t number)
{
    const uint64_t before = earlier_own_cost(&changes->nodes[number]);
    const uint64_t after = stacks_node(&changes->after, number)->self;
    const double size = percent_of(distance(before, after), changes->largest) / 100;
    add_shade(out, after > before ? size : -size);
}

void stack_changes_add_tooltip(GString *out, const struct stack_changes *changes, uint32_t number)
{
    const struct unit *unit = &changes->earlier_data_quality->unit;
    const struct earlier_node *before = &changes->nodes[number];
    const struct node *after = stacks_node(&changes->after, number);
    if (!before->existed) {
        text_add(out, "\nNew in this run");
        return;
    }
    g_autoptr(GString) line = g_string_new("Total: ");
    text_add_movement(line, before->total, after->total, unit);
    text_add(line, "\nSelf: ");
    text_add_movement(line, before->self, after->self, unit);
    if (before->count != stacks_count(&changes->after, number)) {
        const bool is_sampled = changes->after.totals.source == COSTS_OF_SAMPLES;
        text_add(line, is_sampled ? "\nSamples before: " : "\nCount before: ");
        text_add_grouped(line, before->count);
    }
    if (before->gone) {
        text_add(line, "\nGone from under it: ");
        text_add_cost_and_unit(line, before->gone, unit);
    }
    g_auto(GStrv) lines = g_strsplit(line->str, "\n", -1);
    for (char **next = lines; *next; next++) {
        text_add(out, "\n");
        escape_xml(out, *next);
    }
}

void stack_changes_add_movement(GString *out, const struct stack_changes *changes)
{
    text_add_movement(out, changes->nodes[ROOT_NODE].total, changes->after.totals.total,
                      &changes->earlier_data_quality->unit);
    text_add(out, ",");
}

void stack_changes_add_caveats(GString *out, const struct stack_changes *changes)
{
    g_autoptr(GString) caveats = g_string_new(NULL);
    data_quality_add_caveats(caveats, changes->earlier_data_quality);
    if (caveats->len)
        g_string_append_printf(out, " In the earlier run:%s", caveats->str);
}

void stack_changes_add_legend(GString *out, const struct stack_changes *changes, int y)
{
    static const double depths[] = {-1, -0.25, 0, 0.25, 1};
    const struct unit *unit = &changes->earlier_data_quality->unit;
    g_string_append_printf(out, "<text id=\"legend\" x=\"1.25%%\" y=\"%d\">Own cost fell ", y);
    for (size_t i = 0; i < G_N_ELEMENTS(depths); i++) {
        text_add(out, "<tspan fill=\"");
        add_shade(out, depths[i]);
        text_add(out, "\">█</tspan>");
    }
    g_autoptr(GString) text = g_string_new(" grew, by up to ");
    text_add_cost_and_unit(text, changes->largest, unit);
    text_add(text, ". Widths are the later run's.");
    if (changes->gone) {
        text_add(text, " Stacks that cost ");
        text_add_cost_and_unit(text, changes->gone, unit);
        text_add(text, " are gone, and count as a fall in their callers.");
    }
    escape_xml(out, text->str);
    text_add(out, "</text>\n");
}
