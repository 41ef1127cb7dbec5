#include "analyzers/costs/corrections.h"

#include "decoder/input/time_range.h"

/* What the children of an open frame have added up to. */
struct child_tally {
    uint64_t calls;
    uint64_t overhead;
    uint64_t in_gap; /* their time in which the events are missing */
};

struct thread_corrections {
    GArray *tallies; /* by depth */
    uint64_t overhead;
    uint64_t fraction; /* of a nanosecond, that has yet to be taken out */
};

static void finish_thread(void *element)
{
    g_array_unref(((struct thread_corrections *)element)->tallies);
}

static struct thread_corrections *find_thread(const struct corrections *corrections,
                                              uint32_t number)
{
    while (corrections->threads->len <= number) {
        const struct thread_corrections thread = {
            .tallies = g_array_new(false, true, sizeof(struct child_tally))};
        g_array_append_val(corrections->threads, thread);
    }
    return &g_array_index(corrections->threads, struct thread_corrections, number);
}

bool corrections_init(struct corrections *corrections, struct profile *profile,
                      const struct visitor *visitor, void *context)
{
    const struct profile_sums *sums = profile->sums;
    if (!visitor->leave_sum || profile->cost_source != COSTS_OF_INTERVALS ||
        (!sums && !profile->overwritten && !profile->hook_cost.inside))
        return false;
    const struct range_filter *range = range_filter_of(profile);
    *corrections = (struct corrections){
        profile,
        visitor,
        context,
        .uses_sums = sums && !range && !visitor->needs_times &&
                     !(sums->is_whole && visitor->needs_arguments),
        .hook_cost = visitor->needs_times ? (struct hook_cost){0} : profile->hook_cost,
        .kind = catalog_intern_kind(profile->catalog, &(struct kind){.name = MM_KIND_SCOPE}),
        .threads = g_array_new(false, false, sizeof(struct thread_corrections)),
    };
    g_array_set_clear_func(corrections->threads, finish_thread);
    if (!sums || corrections->uses_sums)
        return true;
    profile->lacks_totals |= sums->is_whole ? profile->overwritten > 0
                                            : range && range->own.to > profile_detail_end(profile);
    return true;
}

bool corrections_finish(struct corrections *corrections, GError **error)
{
    for (uint32_t number = 0; number < corrections->threads->len; number++)
        corrections_add_frame(corrections, NULL, number, MM_FRAME_OVERHEAD,
                              find_thread(corrections, number)->overhead);
    g_array_unref(corrections->threads);
    if (!corrections->error)
        return true;
    if (error && !*error)
        *error = g_steal_pointer(&corrections->error);
    g_clear_error(&corrections->error);
    return false;
}

void corrections_drop_summed(const struct corrections *corrections, struct batch *batch)
{
    if (!corrections->uses_sums)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < batch->count; i++)
        if (!batch->events[i].is_summed)
            batch->events[kept++] = batch->events[i];
    batch->count = kept;
}

bool corrections_prepare(struct corrections *corrections, struct event *events, size_t count)
{
    const struct visitor *visitor = corrections->visitor;
    if (corrections->error)
        return false;
    if (visitor->relabel)
        visitor->relabel(corrections->context, &(struct batch){events, count});
    return !visitor->prepare || visitor->prepare(corrections->context, &corrections->error);
}

void corrections_add_frame(struct corrections *corrections, const struct frame *parent,
                           uint32_t thread, const char *label, uint64_t cost)
{
    if (cost == 0)
        return;
    struct frame frames[2];
    frames[0] = parent ? *parent : (struct frame){0};
    frames[1] = (struct frame){
        .event = {.end = cost,
                  .detail = NO_DETAIL,
                  .label = names_intern(&corrections->profile->catalog->labels, label),
                  .kind = corrections->kind,
                  .thread = thread},
        .self = cost,
        .depth = frames[0].depth + 1,
    };
    if (!corrections_prepare(corrections, &frames[1].event, 1))
        return;
    if (corrections->visitor->enter)
        corrections->visitor->enter(corrections->context, &frames[1]);
    corrections->visitor->leave_sum(corrections->context, &frames[1], &(struct call_sum){0});
}

void corrections_add_overhead(struct corrections *corrections, uint32_t thread, uint64_t cost)
{
    uint64_t *overhead = &find_thread(corrections, thread)->overhead;
    *overhead = sum_or_most(*overhead, cost);
}

/* The walk has no more use for a frame that it leaves, so the frame is changed in place. */
void corrections_leave(void *context, const struct frame *left)
{
    struct corrections *corrections = context;
    const struct profile *profile = corrections->profile;
    struct frame *frame = (struct frame *)(uintptr_t)left;
    struct event *event = &frame->event;
    struct thread_corrections *thread = find_thread(corrections, event->thread);
    if (thread->tallies->len <= frame->depth)
        g_array_set_size(thread->tallies, frame->depth + 1);
    struct child_tally *own = &g_array_index(thread->tallies, struct child_tally, frame->depth);
    const struct child_tally children = *own;
    *own = (struct child_tally){0};

    const bool is_early_part = corrections->uses_sums && event->is_summed;
    const struct gap gap = profile_find_gap(profile, event);
    const uint64_t in_gap = is_early_part ? 0 : gap.end - gap.start;
    const uint64_t unseen = MIN(in_gap - MIN(in_gap, children.in_gap), frame->self);
    frame->self -= unseen;

    const uint64_t overhead = hook_cost_take(&corrections->hook_cost, !is_early_part,
                                             children.calls, frame->self, &thread->fraction);
    thread->overhead += overhead;
    frame->self -= overhead;
    event->end -= MIN(overhead + children.overhead, frame_duration(frame));
    own[-1].calls++;
    own[-1].overhead += overhead + children.overhead;
    own[-1].in_gap += in_gap;

    corrections_add_frame(corrections, frame, event->thread, profile_name_gaps(profile), unseen);
    if (is_early_part)
        corrections->visitor->leave_sum(corrections->context, frame, &(struct call_sum){0});
    else
        corrections->visitor->leave(corrections->context, frame);
}
