#include "analyzers/costs/walk.h"

#include <inttypes.h>

#include "analyzers/costs/corrections.h"
#include "analyzers/text/text.h"
#include "decoder/model/calls.h"

enum {
    FIRST_CAPACITY = 4,
    BUCKETS_PER_FRAME = 8
};

/* To tell recursion in constant time, the outermost frame of each open label is in a hash table,
 * chained through the frames. Frames leave in stack order, so always from the head of a chain.
 * Most frames never get a child, so a frame is only put in when it does. */
struct open_frames {
    struct frame *frames; /* frames[0] is the thread itself */
    struct frame *top;
    uint32_t capacity;
    uint32_t bucket_mask;
    uint32_t *buckets; /* depths, with 0 for none */
    uint64_t first_start;
    uint64_t last_end;
    uint64_t samples;
    uint64_t weight;
    uint64_t merged_weight; /* of the figures that have the merged stacks' cost again */
    uint64_t calls;
    uint64_t summed; /* the time that the thread's sums cover */
};

struct walk_span {
    uint64_t start;
    uint64_t end;
};

struct nesting_walk {
    struct visitor visitor;
    void *context;
    void *leave_context;
    struct corrections *corrections; /* or NULL */
    GArray *stacks;                  /* by thread */
    uint64_t reversed;
    uint64_t overlapping;
    uint64_t out_of_order;
    bool has_overflowed;
};

static void link_frame(struct open_frames *stack, struct frame *frame)
{
    uint32_t *bucket = &stack->buckets[frame->event.label & stack->bucket_mask];
    frame->next_in_bucket = *bucket;
    frame->is_in_bucket = true;
    *bucket = frame->depth;
}

static void resize_stack(struct open_frames *stack, uint32_t capacity, uint32_t depth)
{
    stack->capacity = capacity;
    stack->frames = g_renew(struct frame, stack->frames, capacity);
    stack->top = &stack->frames[depth];
    g_free(stack->buckets);
    stack->buckets = g_new0(uint32_t, (size_t)capacity * BUCKETS_PER_FRAME);
    stack->bucket_mask = capacity * BUCKETS_PER_FRAME - 1;
    for (struct frame *frame = stack->frames + 1; frame <= stack->top; frame++)
        if (frame->is_in_bucket)
            link_frame(stack, frame);
}

static void add_stacks(struct nesting_walk *walk, unsigned threads)
{
    while (walk->stacks->len < threads) {
        struct open_frames stack = {.first_start = UINT64_MAX};
        resize_stack(&stack, FIRST_CAPACITY, 0);
        *stack.top = (struct frame){
            .event.end = UINT64_MAX,
            .self = UINT64_MAX,
            .recorded_end = UINT64_MAX,
            .free_until = UINT64_MAX,
            .last_child_end = UINT64_MAX,
        };
        g_array_append_val(walk->stacks, stack);
    }
}

static void free_stack(void *element)
{
    struct open_frames *stack = element;
    g_free(stack->frames);
    g_free(stack->buckets);
}

/* pop() and push() take the top frame and return the new one, so that the top stays in a register.
 */
static inline struct frame *pop(const struct nesting_walk *walk, struct open_frames *stack,
                                struct frame *top)
{
    if (top->is_in_bucket)
        stack->buckets[top->event.label & stack->bucket_mask] = top->next_in_bucket;
    if (walk->visitor.leave)
        walk->visitor.leave(walk->leave_context, top);
    return top - 1;
}

static inline bool is_open(const struct open_frames *stack, uint32_t label)
{
    uint32_t depth = stack->buckets[label & stack->bucket_mask];
    while (depth && stack->frames[depth].event.label != label)
        depth = stack->frames[depth].next_in_bucket;
    return depth != 0;
}

/* Shortens an interval that does not fit before the sibling that was stored after it. One that is
 * merely out of order keeps its length, as far as its parent has room. */
static struct walk_span mend(struct nesting_walk *walk, const struct frame *parent,
                             struct walk_span span)
{
    if (span.end > parent->last_child_end) {
        walk->out_of_order++;
        span.end = MIN(span.end, parent->event.end);
    } else {
        walk->overlapping++;
        span.end = MIN(span.end, parent->free_until);
    }
    span.start = MIN(span.start, span.end);
    span.end = span.start + MIN(span.end - span.start, parent->self);
    return span;
}

static inline struct frame *push(struct nesting_walk *walk, struct open_frames *stack,
                                 struct frame *parent, const struct event *event)
{
    const uint64_t end = event->end;
    uint64_t start = event->start;
    if (G_UNLIKELY(start > end)) {
        start = end;
        walk->reversed++;
    }
    while (start < parent->event.start || end > parent->recorded_end)
        parent = pop(walk, stack, parent);
    const uint32_t depth = parent->depth + 1;
    if (G_UNLIKELY(depth == stack->capacity)) {
        resize_stack(stack, 2 * depth, depth - 1);
        parent = stack->top;
    }
    bool is_recursive = false;
    if (depth == 1) {
        stack->first_start = MIN(stack->first_start, start);
        stack->last_end = MAX(stack->last_end, end);
    } else {
        if (!parent->is_in_bucket && !parent->is_recursive)
            link_frame(stack, parent);
        is_recursive = is_open(stack, event->label);
    }

    struct walk_span span = {start, end};
    if (G_UNLIKELY(end > parent->free_until || end - start > parent->self))
        span = mend(walk, parent, span);
    parent->self -= span.end - span.start;
    parent->free_until = span.start;
    parent->last_child_end = end;

    struct frame *frame = parent + 1;
    frame->event = *event;
    frame->event.start = span.start;
    frame->event.end = span.end;
    frame->self = span.end - span.start;
    frame->depth = depth;
    frame->is_recursive = is_recursive;
    frame->is_in_bucket = false;
    frame->recorded_end = end;
    frame->free_until = span.end;
    frame->last_child_end = end;
    if (walk->visitor.enter)
        walk->visitor.enter(walk->context, frame);
    return frame;
}

static void pass_figure(struct nesting_walk *walk, struct open_frames *stack,
                        const struct event *event)
{
    uint64_t *sum = event_is_calls(event) ? &stack->calls : &stack->merged_weight;
    if (event->figure != FIGURE_FUNCTION_TOTAL)
        walk->has_overflowed |= __builtin_add_overflow(*sum, event->weight, sum);
    if (walk->visitor.figure)
        walk->visitor.figure(walk->context, event);
}

static void pass_point(struct nesting_walk *walk, struct open_frames *stack,
                       const struct event *event)
{
    if (event->type == EVENT_FIGURE) {
        pass_figure(walk, stack, event);
        return;
    }
    if (event->type != EVENT_SAMPLE) {
        if (walk->visitor.point)
            walk->visitor.point(walk->context, event);
        return;
    }
    stack->samples += event->count;
    walk->has_overflowed |= __builtin_add_overflow(stack->weight, event->weight, &stack->weight);
    if (walk->visitor.sample)
        walk->visitor.sample(walk->context, event);
}

static void pass_points(struct nesting_walk *walk, const struct batch *batch)
{
    for (size_t i = batch->count; i-- > 0;) {
        const struct event *event = &batch->events[i];
        if (event->type != EVENT_INTERVAL)
            pass_point(walk, &g_array_index(walk->stacks, struct open_frames, event->thread),
                       event);
    }
}

static void take_out_waits(const struct nesting_walk *walk, struct batch *batch)
{
    size_t kept = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const struct event *event = &batch->events[i];
        if (event->type != EVENT_INTERVAL || !event->is_wait)
            batch->events[kept++] = *event;
        else if (walk->visitor.wait)
            walk->visitor.wait(walk->context, event);
    }
    batch->count = kept;
}

static void walk_batch(struct nesting_walk *walk, const struct batch *batch)
{
    const struct event *first = batch->events;
    const struct event *after = first + batch->count;
    while (after > first) {
        const uint32_t thread = after[-1].thread;
        struct open_frames *stack = &g_array_index(walk->stacks, struct open_frames, thread);
        struct frame *top = stack->top;
        for (; after > first && after[-1].thread == thread; after--) {
            if (after[-1].type == EVENT_INTERVAL)
                top = push(walk, stack, top, after - 1);
            else
                pass_point(walk, stack, after - 1);
        }
        stack->top = top;
    }
}

const char *cost_source_name(enum cost_source source)
{
    static const char *const names[] = {[COSTS_OF_INTERVALS] = "intervals",
                                        [COSTS_OF_SAMPLES] = "samples",
                                        [COSTS_OF_CALLS] = "calls",
                                        [COSTS_OF_FUNCTIONS] = "functions"};
    return names[source];
}

static bool fail_for_overflow(const char *name, GError **error)
{
    return FAIL(error, EOVERFLOW, "%s takes the total past 64 bits; choose fewer inputs or threads",
                name);
}

bool walk_totals_add(struct walk_totals *totals, const struct walk_totals *more, const char *name,
                     GError **error)
{
    if (more->has_source && totals->has_source && more->source != totals->source)
        return FAIL(
            error, ERROR_NOT_COMPARABLE,
            "%s has the costs of %s, but the input before it has those of %s; read them separately",
            name, cost_source_name(more->source), cost_source_name(totals->source));
    if (more->has_source) {
        totals->source = more->source;
        totals->has_source = true;
    }
    totals->threads += more->threads;
    totals->gaps += more->gaps;
    totals->samples += more->samples;
    totals->magnitude += more->magnitude;
    return (!__builtin_add_overflow(totals->total, more->total, &totals->total) &&
            totals->magnitude <= CALL_FIGURE_LIMIT) ||
           fail_for_overflow(name, error);
}

bool walk_totals_add_calls(struct walk_totals *totals, const struct profile *profile,
                           GError **error)
{
    const struct walk_totals own = {.total = profile->calls->total,
                                    .magnitude = profile->calls->magnitude,
                                    .source = COSTS_OF_CALLS,
                                    .has_source = true};
    return walk_totals_add(totals, &own, profile->name, error);
}

static struct walk_totals finish_thread(struct nesting_walk *walk, struct open_frames *stack,
                                        const struct thread *thread)
{
    if (thread->has_total && !thread->is_excluded) {
        stack->first_start = MIN(stack->first_start, thread->start);
        stack->last_end = MAX(stack->last_end, thread->end);
    } else if (stack->top == stack->frames && !stack->summed) {
        return (struct walk_totals){0};
    }
    while (stack->top > stack->frames)
        stack->top = pop(walk, stack, stack->top);
    uint64_t busy = sum_or_most(UINT64_MAX - stack->top->self, stack->summed);
    uint64_t total = MAX(busy, stack->last_end - stack->first_start);
    return (struct walk_totals){.total = total, .gaps = total - busy, .threads = 1};
}

static void warn_of_mending(struct profile *profile, uint64_t count, const char *fault)
{
    if (count)
        profile_warn(profile, "%" PRIu64 " %s %s", count, count == 1 ? "interval" : "intervals",
                     fault);
}

/* A visitor that goes by events cannot show what the sums have, so the user is told. */
static void warn_of_missing_detail(struct profile *profile)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (profile_detail_end(profile) != UINT64_MAX) {
        text_add(text, "its events end at ");
        text_add_cost_and_unit(text, profile_detail_end(profile), &profile->unit);
        text_add(text,
                 ", where scopes began to be added up; after that it has only slow intervals");
    } else if (profile->overwritten) {
        text_add(text, "it has only the newest events, and the flight recorder overwrote ");
        text_add_grouped(text, profile->overwritten);
    }
    if (text->len)
        profile_warn(profile, "%s", text->str);
}

static bool take_batch(struct nesting_walk *walk, struct profile *profile, struct batch *batch,
                       GError **error)
{
    const struct visitor *visitor = &walk->visitor;
    if (batch->count == 0)
        return true;
    if (visitor->relabel)
        visitor->relabel(walk->context, batch);
    if (visitor->prepare && !visitor->prepare(walk->context, error))
        return false;
    add_stacks(walk, profile->threads->len);
    if (profile->has_waits)
        take_out_waits(walk, batch);
    if (costs_have_stacks(profile->cost_source) && !visitor->enter && !visitor->leave)
        pass_points(walk, batch);
    else
        walk_batch(walk, batch);
    return true;
}

/* The sums come after every event of their thread that is a cost, so they are walked first. */
static bool take_sums(struct nesting_walk *walk, struct profile *profile, GError **error)
{
    g_autoptr(GArray) early = g_array_new(false, false, sizeof(struct event));
    add_stacks(walk, profile->threads->len);
    for (unsigned i = 0; i < profile->sums->threads->len; i++) {
        const struct thread_sums *sums = profile_sums_thread(profile->sums, i);
        if (profile_thread(profile, sums->thread)->is_excluded)
            continue;
        struct open_frames *stack = &g_array_index(walk->stacks, struct open_frames, sums->thread);
        const uint64_t summed = sums_walk(walk->corrections, sums);
        stack->summed = sum_or_most(stack->summed, summed);
        if (summed) {
            stack->first_start = MIN(stack->first_start, sums->begin);
            stack->last_end = MAX(stack->last_end, sums->begin + sums->span);
        }
        sums_list_early_parts(profile, sums, early);
    }
    return take_batch(walk, profile, &(struct batch){(void *)early->data, early->len}, error);
}

static bool take_all(struct nesting_walk *walk, struct profile *profile, struct walk_totals *totals,
                     GError **error)
{
    const bool is_sampled = costs_have_stacks(profile->cost_source);
    if (walk->corrections && walk->corrections->uses_sums && !take_sums(walk, profile, error))
        return false;
    struct batch batch;
    profile_rewind(profile, BACKWARD);
    while (profile_read(profile, &batch)) {
        if (walk->corrections)
            corrections_drop_summed(walk->corrections, &batch);
        if (!take_batch(walk, profile, &batch, error))
            return false;
    }
    if (is_sampled && walk->has_overflowed)
        return fail_for_overflow(profile->name, error);
    add_stacks(walk, profile->threads->len);
    for (unsigned thread = 0; thread < walk->stacks->len; thread++) {
        struct open_frames *stack = &g_array_index(walk->stacks, struct open_frames, thread);
        struct walk_totals own = finish_thread(walk, stack, profile_thread(profile, thread));
        if (is_sampled)
            own = (struct walk_totals){.total = stack->weight,
                                       .threads =
                                           stack->samples || stack->weight || stack->merged_weight,
                                       .samples = stack->samples};
        if (stack->summed == UINT64_MAX)
            return fail_for_overflow(profile->name, error);
        if (!walk_totals_add(totals, &own, profile->name, error))
            return false;
    }
    return true;
}

bool walk_profile(struct profile *profile, const struct visitor *visitor, void *context,
                  struct walk_totals *totals, GError **error)
{
    g_autoptr(GArray) stacks = g_array_new(false, false, sizeof(struct open_frames));
    g_array_set_clear_func(stacks, free_stack);
    struct nesting_walk walk = {*visitor, context, context, .stacks = stacks};
    const struct walk_totals nothing = {.source = profile->cost_source, .has_source = true};
    if (!profile_check_events(profile, error) ||
        !walk_totals_add(totals, &nothing, profile->name, error))
        return false;
    struct corrections corrections;
    if (corrections_init(&corrections, profile, visitor, context)) {
        walk.leave_context = walk.corrections = &corrections;
        walk.visitor.leave = corrections_leave;
        /* A thread's first held event is met last, and what lies before it must be known by then.
         */
        if (profile->overwritten && !corrections.uses_sums)
            profile_meet_threads(profile);
    }
    if (visitor->needs_times || (!walk.corrections && (visitor->enter || visitor->leave)))
        warn_of_missing_detail(profile);
    const bool is_walked = take_all(&walk, profile, totals, error);
    if ((walk.corrections && !corrections_finish(&corrections, error)) || !is_walked)
        return false;
    warn_of_mending(profile, walk.reversed, "ended before starting; taken to have no length");
    warn_of_mending(profile, walk.overlapping,
                    "overlapped another without nesting; shortened so that nothing counts twice");
    warn_of_mending(profile, walk.out_of_order,
                    "came out of order; nesting and self costs there may be wrong");
    return !profile->error;
}
