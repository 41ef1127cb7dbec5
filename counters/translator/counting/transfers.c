#include "counters/translator/counting/transfers.h"

#include "counters/translator/base/guest.h"
#include "counters/translator/code/flags.h"
#include "counters/translator/code/patterns.h"
#include "counters/translator/counting/scopes.h"
#include "counters/translator/counting/stacks.h"

uint64_t program_entry;

static const uint8_t *refuse(struct thread *thread, uint64_t address)
{
    thread->target = address;
    return NULL;
}

/* Where a call or a jump enters a region. */
struct destination {
    struct region *region;
    struct entry *entry;
    bool is_selected; /* it is the start of a function that -f selects */
    bool is_plain;    /* later calls need no dispatcher */
};

static struct destination find_destination(uint64_t address, enum arrival arrival, bool keeps_flags)
{
    for (;;) {
        struct region *region = regions_find(address);
        const bool is_fit = region->keeps_flags || !keeps_flags || !region->chunk;
        struct entry *entry = is_fit ? blocks_find_entry(region, address, arrival) : NULL;
        region->keeps_flags |= keeps_flags;
        if (!entry && is_fit && region_has_room(region))
            entry = blocks_add_entry(region, address, arrival);
        if (!entry) {
            region_retire(region);
            continue;
        }
        const bool is_selected = region->extent.label && address == region->extent.start;
        const bool is_plain =
            !is_selected && !entry->needs_flags &&
            !(region->extent.flags & (EXACT_FUNCTION_POLLS_JOIN | EXACT_FUNCTION_OWN));
        entry->shortcut = is_plain ? entry->code : NULL;
        return (struct destination){region, entry, is_selected, is_plain};
    }
}

static void begin_interval(struct thread *thread)
{
    struct exact_frame *top = thread->shared.top;
    frames_report_name(thread);
    frames_report(thread, EXACT_FUNCTION, frame_region(top)->extent.label,
                  (uint64_t)(top - thread->shared.root), NULL);
    top->guest |= EXACT_FRAME_INTERVAL;
}

/* Pushes a frame that has `stack`, `guest` and `code` as `fields` has them. */
static const uint8_t *enter(struct thread *thread, const struct destination *to,
                            const struct exact_frame *fields, enum lookup lookup)
{
    const uint64_t address = to->entry->link.key;
    flags_check(thread, to->entry);
    if (to->region->extent.flags & EXACT_FUNCTION_OWN && !thread->shared.top->context->is_hidden) {
        frames_push(thread, contexts_find_flat(thread->ledger, to->region, true), fields->stack,
                    fields->guest | EXACT_FRAME_HIDDEN, fields->code);
        return to->entry->code;
    }
    uint64_t *slots =
        (fields->guest & EXACT_FRAME_SIGNAL ? frames_find_visible(thread) : thread->shared.top)
            ->slots;
    struct exact_context *context =
        contexts_find(thread->ledger, slots, frame_slot(fields), to->region, address, lookup);
    if (lookup == LOOKUP_BY_TARGET)
        context->entry = to->entry;
    frames_push(thread, context, fields->stack, fields->guest, fields->code);
    if (to->is_selected && frames_is_visible(thread, thread->shared.top))
        begin_interval(thread);
    return to->entry->code;
}

/* The same for a call that no instruction has made. */
static const uint8_t *enter_at(struct thread *thread, uint64_t address, uint64_t guest,
                               uint64_t code)
{
    if (!patterns_can_run(address))
        return refuse(thread, address);
    const struct destination to = find_destination(address, ARRIVAL_BY_CALL, false);
    const struct exact_frame fields = {
        .stack = thread->registers[RSP], .guest = guest, .code = code};
    return enter(thread, &to, &fields, LOOKUP_NEVER);
}

static bool is_unbound(uint64_t address)
{
    return settings & EXACT_PIN_LOOKUPS && patterns_is_unbound(address);
}

/* The lookup runs in hidden contexts. When it jumps to its result, the call is made again. */
static const uint8_t *begin_binding(struct thread *thread, uint64_t address, uint64_t guest,
                                    uint64_t code)
{
    frames_push(thread, contexts_find_flat(thread->ledger, regions_find(address), true),
                thread->registers[RSP], guest | EXACT_FRAME_HIDDEN, code);
    return transfers_resume(thread, address);
}

static struct entry *find_resumption(struct thread *thread, uint64_t address)
{
    for (;;) {
        struct region *region = frame_region(thread->shared.top);
        struct entry *entry =
            region->is_retired ? NULL : blocks_find_entry(region, address, ARRIVAL_BY_JUMP);
        if (!entry && region_has_room(region))
            entry = blocks_add_entry(region, address, ARRIVAL_BY_JUMP);
        if (entry) {
            flags_check(thread, entry);
            return entry;
        }
        region_retire(region);
        const uint64_t start = region->extent.start;
        frames_replace(thread, regions_find(mappings_measure_code(start) ? start : address));
    }
}

const uint8_t *transfers_resume(struct thread *thread, uint64_t address)
{
    return patterns_can_run(address) ? find_resumption(thread, address)->code
                                     : refuse(thread, address);
}

/* The block of a call or a jump in the top frame, or NULL for the slot 0. */
static struct block *find_site(const struct thread *thread, uint32_t slot)
{
    return frame_region(thread->shared.top)->sites[slot / sizeof(uint64_t)];
}

/* The return address is on the program's stack, and `back` is its translation. */
static const uint8_t *call(struct thread *thread, uint64_t back, uint64_t target)
{
    const uint32_t slot = (uint32_t)exits_find_call_slot(back);
    struct block *site = find_site(thread, slot);
    const uint64_t guest = block_address(site) + site->size;
    bool is_direct = slot == site->slot;
    target = is_direct ? site->callee : target;
    if (scopes_is_served(target)) {
        frames_stand_at(thread, site);
        scopes_serve(thread, target);
        thread->registers[RSP] += sizeof back;
        return (const uint8_t *)back;
    }
    if (!patterns_can_run(target)) {
        frames_stop(thread, site, site->count);
        return refuse(thread, target);
    }
    if (!is_direct && is_unbound(target))
        return begin_binding(thread, target, guest, back);
    if (!site->callee) {
        site->callee = target;
        back = exits_expect_target(back, target);
        is_direct = true;
    }
    const struct destination to = find_destination(
        target, is_direct ? ARRIVAL_BY_DIRECT_CALL : ARRIVAL_BY_CALL, site->needs_flags);
    if (is_direct && to.is_plain && !site->needs_flags)
        exits_link_call(back, to.region, to.entry);
    const struct exact_frame fields = {
        .stack = thread->registers[RSP], .guest = guest, .code = back};
    return enter(thread, &to, &fields, is_direct ? LOOKUP_BY_REGION : LOOKUP_BY_TARGET);
}

/* For the block of a call or a jump, or NULL. */
static void recover_flags(struct thread *thread, const struct block *site)
{
    if (site ? site->saves_flags : thread->exit == EXIT_JUMP)
        thread->flags = exits_merge_flags(thread->flags, thread->jump_flags);
    thread->lost_flags = site ? flags_find_lost(site) : 0;
}

const uint8_t *transfers_call(struct thread *thread)
{
    const uint64_t back = *(const uint64_t *)thread->registers[RSP];
    thread->registers[RSP] += sizeof back;
    recover_flags(thread, find_site(thread, (uint32_t)exits_find_call_slot(back)));
    return call(thread, back, thread->target);
}

/* The frame of a function among those that share the top frame's return address, or NULL. */
static struct exact_frame *find_in_tail_calls(const struct thread *thread, uint64_t start)
{
    for (struct exact_frame *frame = thread->shared.top;; frame--) {
        if (frame_region(frame)->extent.start == start)
            return frame;
        if (!(frame->guest & EXACT_FRAME_TAIL))
            return NULL;
    }
}

static const uint8_t *tail_call(struct thread *thread, uint64_t slot, uint64_t target,
                                unsigned most, enum lookup lookup)
{
    if (scopes_is_served(target)) {
        scopes_serve(thread, target);
        return transfers_return(thread, 0);
    }
    if (!patterns_can_run(target))
        return refuse(thread, target);
    const struct exact_frame *top = thread->shared.top;
    const unsigned depth = top->guest & EXACT_FRAME_TAIL ? (uint8_t)top->guest : 0;
    struct exact_frame fields = {.stack = top->stack,
                                 .guest = EXACT_FRAME_TAIL | LESSER(depth + 1, MOST_TAIL_CALLS),
                                 .code = slot};
    if (is_unbound(target))
        return begin_binding(thread, target, fields.guest, slot);

    const struct extent extent = mappings_find_extent(target);
    struct exact_frame *earlier = find_in_tail_calls(thread, extent.start);
    if (earlier && extent.is_function && target != extent.start) { /* from its cold part */
        frames_unwind(thread, earlier);
        return transfers_resume(thread, target);
    }
    const struct destination to =
        find_destination(target, ARRIVAL_BY_CALL, frame_region(top)->keeps_flags);
    /* A selected function ends where a chain of tail calls comes back to it. */
    if (earlier && to.is_selected) {
        frames_unwind(thread, earlier);
        lookup = LOOKUP_NEVER;
    } else if (depth < most || top->guest & (EXACT_FRAME_INTERVAL | EXACT_FRAME_HIDDEN)) {
        return enter(thread, &to, &fields, lookup);
    }
    fields = frames_pop(thread);
    fields.guest &= ~(EXACT_FRAME_INTERVAL | EXACT_FRAME_TIMED);
    return enter(thread, &to, &fields, fields.code ? lookup : LOOKUP_NEVER);
}

static bool is_function_start(const struct extent *extent, uint64_t address)
{
    return extent->is_function && address == extent->start &&
           !(extent->flags & EXACT_FUNCTION_COLD);
}

bool transfers_is_tail_call(const struct thread *thread, const struct exit *exit, uint64_t target)
{
    const struct exact_frame *top = thread->shared.top;
    const struct extent *own = &frame_region(top)->extent;
    if (exit->kind == EXIT_TO_REWRITE || (target >= own->start && target < own->end))
        return false;
    const struct extent extent = mappings_find_extent(target);
    const bool is_named = extent.flags & EXACT_FUNCTION_NAMED;
    struct linkage_stub stub;
    if (scopes_is_served(target) || patterns_find_stub(target, &stub) ||
        (is_named && is_function_start(&extent, target)))
        return true;
    /* Without symbols, a cold part looks like a function. */
    return thread->registers[RSP] == top->stack && !(extent.flags & EXACT_FUNCTION_COLD) &&
           (is_named || (is_function_start(&extent, target) && !exit->is_conditional));
}

static void report_switch(void)
{
    static long reporter;
    const long process = kernel_call(SYS_getpid);
    if (reporter != process)
        link_tell(EXACT_INVALID, 0,
                  "switched stacks inside a function that -f selects, whose end is therefore "
                  "unknown; leave such functions out with -x");
    reporter = process;
}

static const uint8_t *begin_stack(struct thread *thread, uint64_t address, uint64_t slot)
{
    if (!patterns_can_run(address))
        return refuse(thread, address);
    const struct extent extent = mappings_find_extent(address);
    slot *= sizeof(uint64_t);
    if (is_function_start(&extent, address))
        return enter_at(thread, address, EXACT_FRAME_DETACHED, slot);
    struct region *region = regions_find(address);
    frames_push(thread,
                contexts_find(thread->ledger, thread->shared.top->slots, slot, region,
                              region->extent.start, LOOKUP_NEVER),
                thread->registers[RSP], EXACT_FRAME_DETACHED, slot);
    return transfers_resume(thread, address);
}

const uint8_t *transfers_start(struct thread *thread, uint64_t address)
{
    return begin_stack(thread, address, EXACT_SLOT_SIGNAL);
}

/* Leaves the thread's stack for another, whose frames are `parked` or else unknown. */
static const uint8_t *switch_stacks(struct thread *thread, uint64_t address,
                                    const struct extent *extent, const struct parked_frame *parked)
{
    bool is_selected = extent->label && address != extent->start;
    for (const struct exact_frame *frame = thread->shared.top; frame > thread->shared.root; frame--)
        is_selected |= (frame->guest & EXACT_FRAME_INTERVAL) != 0;
    stacks_park(thread);
    frames_unwind(thread, thread->shared.root);
    if (parked)
        is_selected |= stacks_restore(thread, parked);
    if (is_selected)
        report_switch();
    return parked ? transfers_resume(thread, address)
                  : begin_stack(thread, address, EXACT_SLOT_CUT_STACK);
}

/* The frame that longjmp or an exception goes on in, or NULL. */
static const struct exact_frame *find_landing(const struct thread *thread, uint64_t slot,
                                              const struct extent *extent)
{
    const uint64_t stack = thread->registers[RSP];
    bool is_inside = true; /* the stack pointer is not below the callee's frame */
    for (const struct exact_frame *frame = thread->shared.top; frame > thread->shared.root;
         frame--) {
        if (is_inside && frame->stack >= stack &&
            stacks_can_resume(frame_region(frame), slot, extent))
            return frame;
        is_inside = frame->stack <= stack || frame->guest & (EXACT_FRAME_TAIL | EXACT_FRAME_SIGNAL);
        slot = frame_slot(frame);
    }
    return NULL;
}

/* Follows a jump or a return that is no call and matches none. `slot` is the jump's, or 0. */
static const uint8_t *arrive(struct thread *thread, uint64_t address, uint64_t slot, bool is_return)
{
    if (!patterns_can_run(address))
        return refuse(thread, address);
    const struct extent extent = mappings_find_extent(address);
    const uint64_t stack = thread->registers[RSP];
    if (!is_function_start(&extent, address)) {
        const struct parked_frame *parked = stacks_find(stack, &extent);
        if (parked)
            return switch_stacks(thread, address, &extent, parked);
        const struct exact_frame *landing = find_landing(thread, slot, &extent);
        if (landing) {
            frames_unwind(thread, landing);
            return transfers_resume(thread, address);
        }
    }
    /* A retpoline, or a deoptimiser, has replaced the top frame's return address. */
    const struct exact_frame *caller = thread->shared.top;
    while (is_return && caller->stack == stack - sizeof stack)
        caller--;
    if (caller == thread->shared.root || (caller == thread->shared.top && stack != caller->stack))
        return switch_stacks(thread, address, &extent, NULL);
    frames_unwind(thread, caller);
    return tail_call(thread, slot, address, MOST_INDIRECT_TAIL_CALLS, LOOKUP_NEVER);
}

/* A function may jump on with its frame still in place, as to its cold part. But then it has not
 * just loaded the stack pointer, and no frame is very large. */
static bool has_left_stack(const struct thread *thread)
{
    enum {
        LEAST_STACK = 1 << 10,
        LARGEST_FRAME = 8 << 20
    };
    const uint64_t stack = thread->registers[RSP], entered = thread->shared.top->stack;
    const struct block *jump = find_site(thread, thread->site);
    return GREATER(stack, entered) - LESSER(stack, entered) >
           (jump && jump->loads_stack ? LEAST_STACK : LARGEST_FRAME);
}

const uint8_t *transfers_tail_call(struct thread *thread)
{
    const uint64_t target = thread->target;
    recover_flags(thread, find_site(thread, thread->site));
    if (has_left_stack(thread) && !thread->shared.top->context->is_hidden &&
        !scopes_is_served(target) && !is_unbound(target))
        return arrive(thread, target, thread->site, false);
    return tail_call(thread, thread->site, target, MOST_TAIL_CALLS, LOOKUP_BY_TARGET);
}

void transfers_reach_entry(struct thread *thread)
{
    frames_set_root(thread, false);
    thread->entered_at = frames_now(thread);
    frames_report(thread, EXACT_ENTRY, 0, 0, NULL);
}

const uint8_t *transfers_jump(struct thread *thread)
{
    const uint64_t target = thread->target, stack = thread->registers[RSP];
    const struct exact_frame *top = thread->shared.top;
    recover_flags(thread, find_site(thread, thread->site));
    if (target == program_entry && thread->shared.root->context->is_hidden) {
        transfers_reach_entry(thread);
        return transfers_start(thread, target);
    }
    if (top->guest & EXACT_FRAME_HIDDEN &&
        !(frame_region(top)->extent.flags & EXACT_FUNCTION_OWN)) {
        if (stack != top->stack)
            return transfers_resume(thread, target);
        const struct exact_frame binding = frames_pop(thread);
        return binding.guest & EXACT_FRAME_TAIL
                   ? tail_call(thread, binding.code, target, MOST_TAIL_CALLS, LOOKUP_NEVER)
                   : call(thread, binding.code, target);
    }
    if (!patterns_can_run(target))
        return refuse(thread, target);
    const bool is_special = scopes_is_served(target) || is_unbound(target);
    const struct extent extent = mappings_find_extent(target);
    if (!is_special && extent.start == frame_region(top)->extent.start) {
        const struct entry *entry = find_resumption(thread, target);
        exits_link_landing(frame_region(thread->shared.top), target, entry);
        return entry->code;
    }
    if (is_special || ((!extent.is_function || is_function_start(&extent, target)) &&
                       stack <= top->stack && !has_left_stack(thread)))
        return tail_call(thread, thread->site, target, MOST_INDIRECT_TAIL_CALLS,
                         thread->site ? LOOKUP_BY_TARGET : LOOKUP_NEVER);
    return arrive(thread, target, thread->site, false);
}

const uint8_t *transfers_return(struct thread *thread, uint64_t popped)
{
    const uint64_t stack = thread->registers[RSP];
    uint64_t address;
    if (!guest_access(&address, (const void *)stack, sizeof address))
        return refuse(thread, stack);
    thread->registers[RSP] += sizeof address + popped;
    const struct exact_frame *frame = thread->shared.top;
    while (frame->guest & EXACT_FRAME_TAIL)
        frame--;
    if (frame->stack != stack || frame_return_address(frame) != address || !address)
        return arrive(thread, address, 0, !popped);

    frames_unwind(thread, frame);
    const struct exact_frame left = frames_pop(thread);
    if (left.guest & EXACT_FRAME_SIGNAL) /* to the code that calls rt_sigreturn */
        return enter_at(thread, address, EXACT_FRAME_SIGNAL, left.code);
    if (thread->shared.top == thread->shared.root)
        return begin_stack(thread, address, EXACT_SLOT_CUT_STACK);
    if (!(left.guest & EXACT_FRAME_UNCALLED) && !frame_region(thread->shared.top)->is_retired)
        return (const uint8_t *)left.code;
    frames_stop_at_call(thread, &left);
    return transfers_resume(thread, address);
}

const uint8_t *transfers_enter_handler(struct thread *thread, uint64_t handler,
                                       uint64_t interrupted)
{
    const uint64_t restorer = *(const uint64_t *)thread->registers[RSP] & ~EXACT_FRAME_TAGS;
    return enter_at(thread, handler, restorer | EXACT_FRAME_SIGNAL, interrupted);
}

uint64_t transfers_leave_handler(struct thread *thread)
{
    const uint64_t stack = thread->registers[RSP];
    frames_stop_here(thread);
    for (const struct exact_frame *frame = thread->shared.top; frame > thread->shared.root + 1;
         frame--) {
        if (frame->guest & EXACT_FRAME_SIGNAL && stack - frame->stack <= sizeof stack) {
            frames_unwind(thread, frame);
            return frames_pop(thread).code;
        }
    }
    return 0;
}

const uint8_t *transfers_continue(struct thread *thread, uint64_t address, uint64_t interrupted)
{
    uint64_t back;
    if (address == interrupted || !patterns_can_run(address))
        return transfers_resume(thread, address);
    /* Go's handlers make the thread call a function. */
    const struct extent extent = mappings_find_extent(address);
    if (is_function_start(&extent, address) &&
        guest_read(&back, thread->registers[RSP], sizeof back))
        return enter_at(thread, address, (back & ~EXACT_FRAME_TAGS) | EXACT_FRAME_DETACHED, 0);
    return arrive(thread, address, 0, false);
}
