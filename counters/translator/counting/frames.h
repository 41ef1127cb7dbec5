/* A thread's shadow stack, and its count of instructions. The caller holds the lock.
 *
 * The top frame either stands at the end of `thread->block`, or is between blocks: all that it has
 * run is then counted, and it goes on from a root. */
#ifndef TRANSLATOR_COUNTING_FRAMES_H
#define TRANSLATOR_COUNTING_FRAMES_H

#include "counters/translator/counting/contexts.h"

static inline struct region *frame_region(const struct exact_frame *frame)
{
    return frame->context->code;
}

static inline uint64_t frame_return_address(const struct exact_frame *frame)
{
    return frame->guest & ~EXACT_FRAME_TAGS;
}

/* Before the program's entry point every frame is hidden, and counts toward the start-up. */
static inline bool frames_is_visible(const struct thread *thread, const struct exact_frame *frame)
{
    return !frame->context->is_hidden || thread->shared.root->context->is_hidden;
}

/* The offset of the caller's slot that leads to a frame. */
uint64_t frame_slot(const struct exact_frame *frame);

/* Leaves only the root frame, whose callees are hidden or not. It keeps any earlier cost. */
void frames_set_root(struct thread *thread, bool is_hidden);
/* For a new thread, which has a ledger. */
void frames_init(struct thread *thread, bool is_hidden);

void frames_push(struct thread *thread, struct exact_context *context, uint64_t stack,
                 uint64_t guest, uint64_t code);
/* The top frame is between blocks. Returns a copy of it. */
struct exact_frame frames_pop(struct thread *thread);
/* Pops the frames above one, which is then between blocks. */
void frames_unwind(struct thread *thread, const struct exact_frame *frame);
/* Puts a frame of another region in place of the top one, for the same call. */
void frames_replace(struct thread *thread, struct region *region);
/* The top frame that is visible. */
struct exact_frame *frames_find_visible(const struct thread *thread);

/* Each leaves the top frame between blocks: after `done` instructions of a block; wherever the
 * thread stands; or after the call that a popped frame came from. */
void frames_stop(struct thread *thread, const struct block *block, unsigned done);
void frames_stop_here(struct thread *thread);
void frames_stop_at_call(struct thread *thread, const struct exact_frame *popped);

static inline void frames_stand_at(struct thread *thread, const struct block *block)
{
    thread->block = block;
    thread->shared.block = block ? block->number : 0;
}

/* The instructions that the thread has run; and those since the program's entry point. Both tag
 * each frame as timed, which sends its return to the dispatcher. */
uint64_t frames_now(struct thread *thread);
uint64_t frames_count_since_entry(struct thread *thread);

/* Puts a record with the thread's count. `text` may be NULL. */
void frames_report(struct thread *thread, enum exact_type type, uint32_t label, uint64_t value,
                   const char *text);
/* Reports the name that the kernel has for the calling thread, if it has no other. */
void frames_report_name(struct thread *thread);

#endif
