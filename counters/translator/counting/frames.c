#include "counters/translator/counting/frames.h"

#include <linux/prctl.h>

#include "counters/translator/code/exits.h"

enum {
    FIRST_CAPACITY = 128,
    MOST_REVIEWED = 1024, /* frames inside a running lump */
};

uint64_t frame_slot(const struct exact_frame *frame)
{
    if (frame->guest & EXACT_FRAME_SIGNAL)
        return EXACT_SLOT_SIGNAL * sizeof(uint64_t);
    return frame->guest & EXACT_FRAME_UNCALLED ? frame->code
                                               : (uint64_t)exits_find_call_slot(frame->code);
}

/* The block whose call has pushed `callee`, or NULL if the caller is between blocks. */
static const struct block *find_call(const struct exact_frame *caller,
                                     const struct exact_frame *callee)
{
    return callee->guest & EXACT_FRAME_UNCALLED
               ? NULL
               : frame_region(caller)->sites[frame_slot(callee) / sizeof(uint64_t)];
}

void frames_set_root(struct thread *thread, bool is_hidden)
{
    struct exact_frame *root = thread->shared.root;
    frames_unwind(thread, root);
    root->context = thread->ledger->roots[is_hidden];
    root->slots = root->context->slots;
}

void frames_init(struct thread *thread, bool is_hidden)
{
    if (!thread->shared.root) {
        thread->shared.root = link_take_memory(FIRST_CAPACITY * sizeof(struct exact_frame));
        thread->limit = thread->shared.root + FIRST_CAPACITY - 1;
    }
    thread->shared.top = thread->shared.root;
    *thread->shared.root = (struct exact_frame){.stack = UINT64_MAX, .guest = EXACT_FRAME_TIMED};
    frames_stand_at(thread, NULL);
    frames_set_root(thread, is_hidden);
}

void frames_push(struct thread *thread, struct exact_context *context, uint64_t stack,
                 uint64_t guest, uint64_t code)
{
    struct exact_thread *shared = &thread->shared;
    if (shared->top == thread->limit) {
        const size_t count = (size_t)(shared->top - shared->root) + 1;
        struct exact_frame *frames = link_take_memory(2 * count * sizeof *frames);
        shared->root = memcpy(frames, shared->root, count * sizeof *frames);
        shared->top = frames + count - 1;
        thread->limit = frames + 2 * count - 1;
    }
    shared->top[1] = (struct exact_frame){context->slots,       context, stack, guest, code, 0,
                                          context->total->cost, 0};
    shared->top++;
}

static void stop_frame(struct thread *thread, struct exact_frame *frame, const struct block *block,
                       unsigned done)
{
    contexts_add_stop(thread->ledger, frame->slots, block, done);
    frame->cost += done == block->count ? block_end_potential(block) : block->potential + done;
}

void frames_stop(struct thread *thread, const struct block *block, unsigned done)
{
    frames_stand_at(thread, NULL);
    stop_frame(thread, thread->shared.top, block, done);
}

void frames_stop_here(struct thread *thread)
{
    if (thread->block)
        frames_stop(thread, thread->block, thread->block->count);
}

void frames_stop_at_call(struct thread *thread, const struct exact_frame *popped)
{
    const struct block *call = find_call(thread->shared.top, popped);
    if (call)
        frames_stop(thread, call, call->count);
}

/* A lump such as a compiler's main loop never returns, and so is promoted while it runs. What its
 * callee has cost so far goes to the lump that the callee becomes. */
static void promote_running(struct thread *thread)
{
    struct exact_frame *frame = thread->shared.root, *const top = thread->shared.top;
    for (struct exact_frame *high = top; frame < high;) {
        struct exact_frame *middle = frame + (high - frame) / 2;
        if (middle->context->kind == EXACT_CONTEXT_FULL)
            frame = middle + 1;
        else
            high = middle;
    }
    if (top - frame > MOST_REVIEWED || frame->context->kind != EXACT_CONTEXT_LUMP)
        return;
    uint64_t running = 0;
    for (const struct exact_frame *inner = frame; inner <= top; inner++)
        running += inner->cost;
    for (; frame < top && !frame[1].context->is_hidden && contexts_is_dear(frame->context, running);
         frame++) {
        struct exact_frame *callee = frame + 1;
        const struct block *call = find_call(frame, callee);
        const uint64_t slot = frame_slot(callee);
        running -= frame->cost;
        if (call) {
            stop_frame(thread, frame, call, call->count);
            callee->guest |= EXACT_FRAME_DETACHED;
            callee->code = slot;
        }
        frame->context->merged += frame->cost;
        contexts_promote(frame->context);
        frame->slots = frame->context->slots;
        struct region *region = frame_region(callee);
        callee->context = contexts_find(thread->ledger, frame->slots, slot, region,
                                        region->extent.start, LOOKUP_NEVER);
    }
}

struct exact_frame *frames_find_visible(const struct thread *thread)
{
    struct exact_frame *frame = thread->shared.top;
    while (!frames_is_visible(thread, frame))
        frame--;
    return frame;
}

struct exact_frame frames_pop(struct thread *thread)
{
    struct exact_thread *shared = &thread->shared;
    if (shared->top->guest & EXACT_FRAME_INTERVAL)
        frames_report(thread, EXACT_FUNCTION_LEFT, 0, (uint64_t)(shared->top - shared->root), NULL);
    const struct exact_frame frame = *shared->top--;
    struct exact_context *context = frame.context;
    if (frame.guest & EXACT_FRAME_SIGNAL)
        frames_find_visible(thread)->cost += frame.cost;
    else if (!(frame.guest & EXACT_FRAME_HIDDEN))
        shared->top->cost += frame.cost;
    context->total->cost = frame.total + frame.cost;
    if (__builtin_add_overflow(context->cost, frame.cost, &context->cost)) {
        if (contexts_is_dear(context, 0))
            contexts_promote(context);
        else
            contexts_arm(context);
        promote_running(thread);
    }
    return frame;
}

void frames_unwind(struct thread *thread, const struct exact_frame *frame)
{
    frames_stop_here(thread);
    while (thread->shared.top > frame) {
        const struct exact_frame popped = frames_pop(thread);
        frames_stop_at_call(thread, &popped);
    }
}

void frames_replace(struct thread *thread, struct region *region)
{
    const uint64_t interval = thread->shared.top->guest & EXACT_FRAME_INTERVAL;
    thread->shared.top->guest ^= interval;
    const struct exact_frame old = frames_pop(thread);
    struct exact_context *context =
        old.context->is_hidden
            ? contexts_find_flat(thread->ledger, region, true)
            : contexts_find(thread->ledger, frames_find_visible(thread)->slots, frame_slot(&old),
                            region, region->extent.start, LOOKUP_NEVER);
    frames_push(thread, context, old.stack, (old.guest & ~EXACT_FRAME_TIMED) | interval, old.code);
}

/* What a frame has run, up to the end of a block or, for NULL, between blocks. */
static uint64_t measure(const struct thread *thread, const struct exact_frame *frame,
                        const struct block *block)
{
    if (!frames_is_visible(thread, frame))
        return 0;
    return frame->cost + (block ? block_end_potential(block) : 0);
}

uint64_t frames_now(struct thread *thread)
{
    struct exact_frame *const top = thread->shared.top, *frame = top;
    while (!(frame->guest & EXACT_FRAME_TIMED))
        frame--;
    for (; frame < top; frame++) {
        frame[1].start = frame->start + measure(thread, frame, find_call(frame, frame + 1));
        frame[1].guest |= EXACT_FRAME_TIMED;
    }
    return top->start + measure(thread, top, thread->block);
}

uint64_t frames_count_since_entry(struct thread *thread)
{
    return thread->shared.root->context->is_hidden ? 0 : frames_now(thread) - thread->entered_at;
}

void frames_report(struct thread *thread, enum exact_type type, uint32_t label, uint64_t value,
                   const char *text)
{
    const struct exact_event event = {thread->number, label, frames_now(thread), value};
    link_put(type, &event, sizeof event, text, text ? strlen(text) : 0);
}

void frames_report_name(struct thread *thread)
{
    char name[16] = "";
    if (thread->has_told_name)
        return;
    thread->has_told_name = true;
    kernel_call(SYS_prctl, PR_GET_NAME, name);
    frames_report(thread, EXACT_THREAD_NAME, 1, 0, name);
}
