/* Works out how intervals nest. */
#include "analyzers/walk.h"

#include <inttypes.h>

enum {
    FIRST_CAPACITY = 4,
    BUCKETS_PER_FRAME = 8
};

/* To tell recursion in constant time, the outermost frame of each open label is in a hash table,
 * chained through the frames. Frames leave in stack order, so always from the head of a chain. */
struct stack {
    struct frame *frames; /* frames[0] is the thread itself */
    struct frame *top;
    uint32_t capacity;
    uint32_t bucket_mask;
    uint32_t *buckets; /* depths, with 0 for none */
    uint64_t first_start;
    uint64_t last_end;
};

struct walk {
    const struct visitor *visitor;
    void *context;
    GArray *stacks; /* by thread */
    uint64_t reversed;
    uint64_t overlapping;
    uint64_t out_of_order;
};

static void link_frame(struct stack *stack, struct frame *frame)
{
    uint32_t *bucket = &stack->buckets[frame->event.label & stack->bucket_mask];
    frame->next_in_bucket = *bucket;
    *bucket = frame->depth;
}

static void resize_stack(struct stack *stack, uint32_t capacity, uint32_t depth)
{
    stack->capacity = capacity;
    stack->frames = g_renew(struct frame, stack->frames, capacity);
    stack->top = &stack->frames[depth];
    g_free(stack->buckets);
    stack->buckets = g_new0(uint32_t, (size_t)capacity * BUCKETS_PER_FRAME);
    stack->bucket_mask = capacity * BUCKETS_PER_FRAME - 1;
    for (struct frame *frame = stack->frames + 1; frame <= stack->top; frame++)
        if (!frame->is_recursive)
            link_frame(stack, frame);
}

static void add_stacks(struct walk *walk, unsigned threads)
{
    while (walk->stacks->len < threads) {
        struct stack stack = {.first_start = UINT64_MAX};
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
    struct stack *stack = element;
    g_free(stack->frames);
    g_free(stack->buckets);
}

static inline void pop(const struct walk *walk, struct stack *stack)
{
    const struct frame *frame = stack->top--;
    if (!frame->is_recursive)
        stack->buckets[frame->event.label & stack->bucket_mask] = frame->next_in_bucket;
    if (walk->visitor->leave)
        walk->visitor->leave(walk->context, frame);
}

static inline bool is_open(const struct stack *stack, uint32_t label)
{
    uint32_t depth = stack->buckets[label & stack->bucket_mask];
    while (depth && stack->frames[depth].event.label != label)
        depth = stack->frames[depth].next_in_bucket;
    return depth != 0;
}

/* Shortens an interval that does not fit before the sibling that was stored after it. One that is
 * merely out of order keeps its length, as far as its parent has room. */
static void mend(struct walk *walk, const struct frame *parent, struct event *event)
{
    if (event->end > parent->last_child_end) {
        walk->out_of_order++;
        event->end = MIN(event->end, parent->event.end);
    } else {
        walk->overlapping++;
        event->end = MIN(event->end, parent->free_until);
    }
    event->start = MIN(event->start, event->end);
    event->end = event->start + MIN(event->end - event->start, parent->self);
}

static inline void push(struct walk *walk, struct stack *stack, const struct event *event)
{
    const uint64_t start = MIN(event->start, event->end);
    const uint64_t end = event->end;
    walk->reversed += event->start > end;
    while (start < stack->top->event.start || end > stack->top->recorded_end)
        pop(walk, stack);
    if (G_UNLIKELY(stack->top->depth + 1 == stack->capacity))
        resize_stack(stack, 2 * stack->capacity, stack->top->depth);

    struct frame *parent = stack->top++;
    struct frame *frame = stack->top;
    frame->event = *event;
    frame->event.start = start;
    if (G_UNLIKELY(end > parent->free_until || end - start > parent->self))
        mend(walk, parent, &frame->event);
    frame->self = frame_duration(frame);
    frame->depth = parent->depth + 1;
    frame->recorded_end = end;
    frame->last_child_end = end;
    frame->free_until = frame->event.end;
    parent->self -= frame->self;
    parent->free_until = frame->event.start;
    parent->last_child_end = end;
    stack->first_start = MIN(stack->first_start, start);
    stack->last_end = MAX(stack->last_end, end);

    frame->is_recursive = is_open(stack, event->label);
    if (!frame->is_recursive)
        link_frame(stack, frame);
    if (walk->visitor->enter)
        walk->visitor->enter(walk->context, frame);
}

static void walk_batch(struct walk *walk, const struct batch *batch)
{
    struct stack *stacks = &g_array_index(walk->stacks, struct stack, 0);
    for (const struct event *event = batch->events + batch->count; event > batch->events;) {
        event--;
        if (event->type == EVENT_INTERVAL)
            push(walk, &stacks[event->thread], event);
        else if (walk->visitor->point)
            walk->visitor->point(walk->context, event);
    }
}

/* False if the total no longer fits. */
static bool finish_thread(struct walk *walk, struct stack *stack, struct walk_totals *totals)
{
    if (stack->top == stack->frames)
        return true;
    while (stack->top > stack->frames)
        pop(walk, stack);
    uint64_t busy = UINT64_MAX - stack->top->self;
    uint64_t total = MAX(busy, stack->last_end - stack->first_start);
    totals->threads++;
    totals->gaps += total - busy;
    return !__builtin_add_overflow(totals->total, total, &totals->total);
}

static void warn_of_mending(struct profile *profile, uint64_t count, const char *fault)
{
    if (count)
        profile_warn(profile, "%" PRIu64 " %s %s", count, count == 1 ? "interval" : "intervals",
                     fault);
}

bool walk_profile(struct profile *profile, const struct visitor *visitor, void *context,
                  struct walk_totals *totals, GError **error)
{
    g_autoptr(GArray) stacks = g_array_new(false, false, sizeof(struct stack));
    g_array_set_clear_func(stacks, free_stack);
    struct walk walk = {.visitor = visitor, .context = context, .stacks = stacks};
    struct batch batch;
    profile_rewind(profile, BACKWARD);
    while (profile_read(profile, &batch)) {
        if (batch.count == 0)
            continue;
        if (visitor->prepare && !visitor->prepare(context, error))
            return false;
        add_stacks(&walk, profile->threads->len);
        walk_batch(&walk, &batch);
    }
    for (unsigned thread = 0; thread < stacks->len; thread++)
        if (!finish_thread(&walk, &g_array_index(stacks, struct stack, thread), totals))
            return FAIL(error, EOVERFLOW,
                        "%s takes the total past 64 bits; choose fewer inputs or threads",
                        profile->name);
    warn_of_mending(profile, walk.reversed, "ended before starting; taken to have no length");
    warn_of_mending(profile, walk.overlapping,
                    "overlapped another without nesting; shortened so that nothing counts twice");
    warn_of_mending(profile, walk.out_of_order,
                    "came out of order; nesting and self costs there may be wrong");
    return !profile->error;
}
