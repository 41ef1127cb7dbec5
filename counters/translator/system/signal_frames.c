#include "counters/translator/system/signal_frames.h"

#include "counters/translator/base/guest.h"

#define DISARMS_STACK (int)(1U << 31) /* SS_AUTODISARM */

enum {
    RED_ZONE = 128,
    LEAST_SIGNAL_STACK = 2048,
};

static bool is_on_signal_stack(const struct thread *thread, uint64_t stack)
{
    const stack_t *alternate = &thread->signal_stack;
    return !(alternate->ss_flags & DISARMS_STACK) &&
           stack - 1 - (uint64_t)alternate->ss_sp < alternate->ss_size;
}

static stack_t describe_stack(const struct thread *thread, uint64_t stack)
{
    stack_t described = thread->signal_stack;
    described.ss_flags |= !described.ss_size                  ? SS_DISABLE
                          : is_on_signal_stack(thread, stack) ? SS_ONSTACK
                                                              : 0;
    return described;
}

long signal_frames_change_stack(struct thread *thread, stack_t wanted, uint64_t stack)
{
    const int mode = wanted.ss_flags & ~DISARMS_STACK;
    if (is_on_signal_stack(thread, stack))
        return -EPERM;
    if (mode && mode != SS_DISABLE && mode != SS_ONSTACK)
        return -EINVAL;
    if (mode != SS_DISABLE && wanted.ss_size < LEAST_SIGNAL_STACK)
        return -ENOMEM;
    wanted.ss_flags &= DISARMS_STACK;
    thread->signal_stack = mode == SS_DISABLE ? (stack_t){0} : wanted;
    return 0;
}

long signal_frames_set_stack(struct thread *thread, const uint64_t *arguments)
{
    const stack_t old = describe_stack(thread, thread->registers[RSP]);
    stack_t wanted;
    if (arguments[0] && !guest_read(&wanted, arguments[0], sizeof wanted))
        return -EFAULT;
    const long result =
        arguments[0] ? signal_frames_change_stack(thread, wanted, thread->registers[RSP]) : 0;
    return result || !arguments[1] || guest_write(arguments[1], &old, sizeof old) ? result
                                                                                  : -EFAULT;
}

static size_t measure_vector_state(uint64_t state)
{
    enum {
        LEGACY_SIZE = 512,
        SIZES_AT = 464,
        EXTENDED_MAGIC = 0x46505853
    };
    const uint32_t *sizes = (const uint32_t *)(state + SIZES_AT);
    return sizes[0] == EXTENDED_MAGIC ? sizes[1] : LEGACY_SIZE;
}

uint64_t signal_frames_push(struct thread *thread, const struct signal_action *action,
                            const struct signal_context *context)
{
    const stack_t alternate = thread->signal_stack;
    const uint64_t stack = context->registers[REG_RSP];
    const bool was_on_alternate = is_on_signal_stack(thread, stack);
    const bool moves = action->flags & SA_ONSTACK && alternate.ss_size && !was_on_alternate;
    const uint64_t top = moves ? (uint64_t)alternate.ss_sp + alternate.ss_size : stack - RED_ZONE;
    const size_t size = measure_vector_state(context->vector_state);
    struct signal_frame frame = {action->restorer, *context, thread->pending.info};
    frame.context.stack = describe_stack(thread, stack);
    frame.context.mask = thread->pending.mask;
    frame.context.vector_state = (top - size) & ~63ULL;
    const uint64_t address = ((frame.context.vector_state - sizeof frame) & ~15ULL) - sizeof stack;
    if (((moves || was_on_alternate) && address < (uint64_t)alternate.ss_sp) ||
        !guest_write(frame.context.vector_state, (const void *)context->vector_state, size) ||
        !guest_write(address, &frame, sizeof frame))
        return 0;
    if (alternate.ss_flags & DISARMS_STACK)
        thread->signal_stack = (stack_t){0};
    return address;
}
