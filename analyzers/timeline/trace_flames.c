/* Exact counts have no order in time. A format without weighted samples shows them as a flame
 * graph: each stack is an interval as long as its total, and the heaviest come first. */
#include "analyzers/costs/stack_builder.h"
#include "analyzers/timeline/trace.h"

struct flame_layout {
    struct trace *trace;
    struct stack_builder builder; /* has a node for each thread */
    struct event interval;        /* its `end` is where the next one ends */
};

static void add_to_flame(void *context, const struct event *sample)
{
    struct flame_layout *layout = context;
    stack_builder_add_sample(&layout->builder,
                             stack_builder_find(&layout->builder, ROOT_NODE, sample->thread),
                             layout->trace->profile, sample);
    layout->interval.kind = sample->kind;
}

static void enter_flame(void *context, uint32_t number)
{
    struct flame_layout *layout = context;
    struct trace *trace = layout->trace;
    const struct node *node = stacks_node(layout->builder.stacks, number);
    struct event *interval = &layout->interval;
    interval->start = interval->end - node->total;
    interval->label = node->label;
    if (node->total < trace->plan->options->min_duration)
        trace->too_short++;
    else if (node->total < trace->folding.threshold)
        trace->folding.intervals++;
    else
        trace->plan->format->scope(trace->context, interval);
    interval->end -= node->self;
}

static void leave_flame(void *context G_GNUC_UNUSED, uint32_t number G_GNUC_UNUSED)
{
}

bool trace_add_flames(struct trace *trace, GError **error)
{
    struct profile *profile = trace->profile;
    struct stacks stacks;
    struct flame_layout layout = {trace, .interval = {.detail = NO_DETAIL}};
    stack_builder_init(&layout.builder, &stacks, &profile->catalog->labels);
    bool is_read = walk_profile(profile, &(struct visitor){.sample = add_to_flame}, &layout,
                                &stacks.totals, error);
    stack_builder_finish(&layout.builder);
    stacks_put_lightest_first(&stacks);
    if (is_read && stacks.totals.total > MM_LAST_TIME)
        is_read =
            FAIL(error, EOVERFLOW,
                 "%s counts more than the 48 bits that a trace can span; use --format firefox",
                 profile->name);
    for (uint32_t base = stacks_node(&stacks, ROOT_NODE)->first_child; is_read && base != NO_NODE;
         base = stacks_node(&stacks, base)->next_sibling) {
        const struct node *node = stacks_node(&stacks, base);
        const uint64_t start = profile_thread(profile, node->label)->start;
        layout.interval.thread = node->label;
        layout.interval.end = start + node->total;
        trace_reach(trace, start, layout.interval.end);
        stacks_descend(&stacks, base, enter_flame, leave_flame, &layout);
    }
    stacks_finish(&stacks);
    trace->has_flames = true;
    return is_read;
}
