#include "counters/translator/counting/stacks.h"

/* A later frame at the same address reuses the note, so a chain holds only as far as each caller
 * still has the region that its callee remembers. */
struct parked_frame {
    struct exact_link link; /* the key is its stack address, plus the depth of a tail call */
    struct parked_frame *caller;
    struct parked_frame *callee; /* while it is restored */
    const struct region *caller_region;
    struct region *region;
    uint64_t stack, guest, code, slot;
    uint64_t serial;
    bool is_awaited; /* nothing has returned from it yet */
};

static struct table parked;
static uint64_t last_serial;

const struct parked_frame *stacks_park(const struct thread *thread)
{
    struct parked_frame *caller = NULL;
    uint64_t in_a_row = 0;
    for (const struct exact_frame *frame = thread->shared.root + 1; frame <= thread->shared.top;
         frame++) {
        in_a_row = frame->stack == frame[-1].stack ? in_a_row + 1 : 0;
        struct parked_frame *note = table_find(&parked, (const void *)in_a_row, frame->stack);
        if (!note) {
            note = memory_take(sizeof *note);
            table_put(&parked, &note->link, (const void *)in_a_row, frame->stack);
        }
        const uint64_t kind = frame->guest & EXACT_FRAME_UNCALLED, slot = frame_slot(frame);
        *note = (struct parked_frame){
            .link = note->link,
            .caller = caller,
            .caller_region = frame_region(frame - 1),
            .region = frame_region(frame),
            .stack = frame->stack,
            .guest = frame_return_address(frame) | (kind ? kind : EXACT_FRAME_DETACHED),
            .code = kind & EXACT_FRAME_SIGNAL ? frame->code : slot,
            .slot = slot,
            .serial = ++last_serial,
            .is_awaited = true,
        };
        caller = note;
    }
    return caller;
}

bool stacks_can_resume(const struct region *region, uint64_t slot, const struct extent *code)
{
    const struct block *site = region->sites[slot / sizeof(uint64_t)];
    return code->owner == region->extent.start ||
           (code->is_anonymous && region->extent.is_anonymous) ||
           (site && block_address(site) >= code->start && block_address(site) < code->end);
}

static struct parked_frame *find_caller(const struct parked_frame *note)
{
    return note->caller && note->caller->region == note->caller_region ? note->caller : NULL;
}

const struct parked_frame *stacks_find(uint64_t stack, const struct extent *code)
{
    struct parked_frame *callee = table_find(&parked, NULL, stack - sizeof stack);
    const struct parked_frame *frame = callee && callee->is_awaited ? find_caller(callee) : NULL;
    if (!frame || !stacks_can_resume(frame->region, callee->slot, code))
        return NULL;
    callee->is_awaited = false;
    return frame;
}

bool stacks_restore(struct thread *thread, const struct parked_frame *top)
{
    /* A note that was reused may lead in a circle, so each is taken once. */
    const uint64_t serial = ++last_serial;
    struct parked_frame *note = table_find(&parked, top->link.owner, top->link.key);
    note->callee = NULL;
    note->serial = serial;
    for (struct parked_frame *caller; (caller = find_caller(note)) && caller->serial != serial;
         note = caller) {
        caller->callee = note;
        caller->serial = serial;
    }
    bool has_selected = false;
    for (bool is_cut = note->caller; note; note = note->callee, is_cut = false) {
        const uint64_t slot = is_cut ? EXACT_SLOT_CUT_STACK * sizeof(uint64_t) : note->slot;
        frames_push(thread,
                    contexts_find(thread->ledger, thread->shared.top->slots, slot, note->region,
                                  note->region->extent.start, LOOKUP_NEVER),
                    note->stack, is_cut ? EXACT_FRAME_DETACHED : note->guest,
                    is_cut ? slot : note->code);
        note->is_awaited = false;
        has_selected |= note->region->extent.label != 0;
    }
    return has_selected;
}
