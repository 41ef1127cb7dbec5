/* Each of a thread's stacks becomes one frame. The stacks that were cut go below MM_FRAME_CUT. */
#include "analyzers/costs/corrections.h"

/* Node 0 is the thread, then come the stacks by their places, and last is MM_FRAME_CUT. */
struct sum_node {
    uint32_t parent;
    uint32_t first_child;
    uint32_t next_sibling;
    bool is_used;
    uint64_t child_calls;
    uint64_t child_total;
    uint64_t total;
    uint64_t self;
    uint64_t overhead; /* with that of its children */
};

struct sums_walk {
    struct corrections *corrections;
    const struct thread_sums *sums;
    struct sum_node *nodes;
    struct event *events; /* by node */
    uint32_t cut_node;
    GHashTable *labels;      /* from a label to its first bucket, until the visitor has had those */
    GHashTable *open_labels; /* from a label as the visitor numbers it, to how often it is open */
    GArray *frames;
};

static const struct stack_sum *stack_of(const struct sums_walk *walk, uint32_t number)
{
    static const struct stack_sum of_cut_node = {.type = MM_SUM_STACK};
    return number == walk->cut_node
               ? &of_cut_node
               : &g_array_index(walk->sums->stacks, struct stack_sum, number - 1);
}

static uint64_t estimate_overhead(const struct hook_cost *cost, uint64_t calls,
                                  uint64_t child_calls, uint64_t self)
{
    const double estimate =
        ((double)calls * cost->inside + (double)child_calls * cost->outside) / 1000;
    return estimate < (double)self ? MIN((uint64_t)estimate, self) : self;
}

/* Children come after their parents, so going backward completes each node before its parent.
 * Returns the sum of the self costs as they were recorded. */
static uint64_t work_out_costs(struct sums_walk *walk)
{
    struct corrections *corrections = walk->corrections;
    uint64_t busy = 0;
    for (uint32_t number = walk->cut_node - 1; number > 0; number--) {
        const struct stack_sum *stack = stack_of(walk, number);
        const bool is_cut = stack->type != MM_SUM_STACK;
        struct sum_node *node = &walk->nodes[number];
        struct sum_node *parent =
            &walk->nodes[node->parent = is_cut ? walk->cut_node : stack->parent];
        node->is_used |= stack->calls || stack->total;
        if (!node->is_used)
            continue;
        node->total = MAX(stack->total, node->child_total);
        node->self = node->total - MIN(node->total, sum_or_most(node->child_total, stack->cut));
        busy = sum_or_most(busy, node->self);
        const uint64_t overhead = estimate_overhead(&corrections->profile->summed_hook_cost,
                                                    stack->calls, node->child_calls, node->self);
        corrections_add_overhead(corrections, walk->sums->thread, overhead);
        node->self -= overhead;
        node->overhead = MIN(sum_or_most(node->overhead, overhead), node->total);

        parent->is_used = true;
        parent->child_calls += stack->calls;
        parent->child_total = sum_or_most(parent->child_total, is_cut ? node->self : node->total);
        parent->overhead = sum_or_most(parent->overhead, is_cut ? 0 : node->overhead);
        node->next_sibling = parent->first_child;
        parent->first_child = number;
    }
    struct sum_node *cut = &walk->nodes[walk->cut_node];
    if (cut->is_used) {
        cut->total = cut->child_total;
        cut->next_sibling = walk->nodes[0].first_child;
        walk->nodes[0].first_child = walk->cut_node;
    }
    return busy;
}

static void find_buckets(const struct sums_walk *walk)
{
    for (unsigned i = walk->sums->buckets->len; i--;) {
        struct duration_bucket *bucket =
            &g_array_index(walk->sums->buckets, struct duration_bucket, i);
        g_hash_table_insert(walk->labels, GUINT_TO_POINTER(bucket->label), bucket);
    }
}

static struct frame *top_frame(const struct sums_walk *walk)
{
    return &g_array_index(walk->frames, struct frame, walk->frames->len - 1);
}

static unsigned count_open(const struct sums_walk *walk, uint32_t label, int change)
{
    void *key = GUINT_TO_POINTER(label);
    const unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(walk->open_labels, key));
    g_hash_table_insert(walk->open_labels, key, GUINT_TO_POINTER(count + (unsigned)change));
    return count;
}

static void enter(struct sums_walk *walk, uint32_t number)
{
    const struct sum_node *node = &walk->nodes[number];
    struct frame frame = {
        .event = walk->events[number], .self = node->self, .depth = walk->frames->len};
    frame.event.end = node->total - node->overhead;
    frame.is_recursive = count_open(walk, frame.event.label, 1) > 0 ||
                         stack_of(walk, number)->type == MM_SUM_CUT_RECURSIVE;
    g_array_append_val(walk->frames, frame);
    if (walk->corrections->visitor->enter)
        walk->corrections->visitor->enter(walk->corrections->context, top_frame(walk));
}

static void leave(struct sums_walk *walk, uint32_t number)
{
    const struct stack_sum *stack = stack_of(walk, number);
    void *label = GUINT_TO_POINTER(stack->label);
    struct call_sum sum = {
        .calls = stack->calls,
        .unfinished = stack->unfinished,
        .least = stack->least,
        .most = stack->most,
        .has_overhead = walk->corrections->profile->summed_hook_cost.inside != 0,
        .buckets = stack->calls ? g_hash_table_lookup(walk->labels, label) : NULL,
    };
    if (sum.buckets) {
        const GArray *all = walk->sums->buckets;
        const struct duration_bucket *end = &g_array_index(all, struct duration_bucket, all->len);
        while (sum.buckets + sum.bucket_count < end &&
               sum.buckets[sum.bucket_count].label == stack->label)
            sum.bucket_count++;
        g_hash_table_remove(walk->labels, label);
    }
    walk->corrections->visitor->leave_sum(walk->corrections->context, top_frame(walk), &sum);
    count_open(walk, top_frame(walk)->event.label, -1);
    g_array_set_size(walk->frames, walk->frames->len - 1);
}

/* Without recursion, since stacks may be a million deep. */
static void descend(struct sums_walk *walk)
{
    g_array_set_size(walk->frames, 1);
    for (uint32_t number = walk->nodes[0].first_child; number;) {
        enter(walk, number);
        if (walk->nodes[number].first_child) {
            number = walk->nodes[number].first_child;
            continue;
        }
        for (; number && !walk->nodes[number].next_sibling; number = walk->nodes[number].parent)
            leave(walk, number);
        if (number)
            leave(walk, number);
        number = walk->nodes[number].next_sibling;
    }
}

static struct event make_interval(const struct profile *profile, const struct thread_sums *sums,
                                  uint32_t label)
{
    return (struct event){.detail = NO_DETAIL,
                          .label = label,
                          .kind = profile->sums->kind,
                          .thread = sums->thread,
                          .is_summed = true};
}

uint64_t sums_walk(struct corrections *corrections, const struct thread_sums *sums)
{
    const struct profile *profile = corrections->profile;
    const uint32_t cut_node = sums->stacks->len + 1;
    struct sum_node *nodes = g_new0(struct sum_node, cut_node + 1);
    struct event *events = g_new(struct event, cut_node + 1);
    g_autoptr(GHashTable) labels = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) open_labels = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) frames = g_array_new(false, true, sizeof(struct frame));
    struct sums_walk walk = {corrections, sums,   nodes,       events,
                             cut_node,    labels, open_labels, frames};
    const uint64_t busy = work_out_costs(&walk);
    find_buckets(&walk);
    for (uint32_t number = 1; number < cut_node; number++)
        events[number] = make_interval(profile, sums, stack_of(&walk, number)->label);
    events[cut_node] =
        make_interval(profile, sums, names_intern(&profile->catalog->labels, MM_FRAME_CUT));
    if (corrections_prepare(corrections, events + 1, cut_node))
        descend(&walk);
    g_free(nodes);
    g_free(events);
    const struct visitor *visitor = corrections->visitor;
    for (unsigned i = 0; visitor->point_sum && i < sums->points->len; i++)
        visitor->point_sum(corrections->context, &g_array_index(sums->points, struct point_sum, i));
    return busy;
}

void sums_list_early_parts(const struct profile *profile, const struct thread_sums *sums,
                           GArray *events)
{
    for (unsigned i = sums->stacks->len; i--;) {
        const struct stack_sum *stack = &g_array_index(sums->stacks, struct stack_sum, i);
        struct event part = make_interval(profile, sums, stack->label);
        part.start = sums->begin - MIN(sums->begin, stack->early);
        part.end = sums->begin;
        if (stack->early)
            g_array_append_val(events, part);
    }
}
