#include "counters/translator/base/guest.h"

#include "counters/translator/base/signal_mask.h"

#define ACCESS_FAULTS (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS))

/* The kernel kills for a fault that is blocked. Returns the mask to restore. */
static uint64_t unblock_faults(void)
{
    struct thread *thread = thread_current();
    thread->has_unblocked_faults = !thread->takes_faults;
    return thread->has_unblocked_faults ? signal_mask_set(~ACCESS_FAULTS) : 0;
}

static void restore_mask(uint64_t mask)
{
    struct thread *thread = thread_current();
    if (!thread->has_unblocked_faults)
        return;
    signal_mask_set(mask);
    thread->has_unblocked_faults = false;
    signal_mask_requeue(thread);
    thread->takes_faults = !(mask & ACCESS_FAULTS);
}

bool guest_copy(void *to, const void *from, size_t size)
{
    const uint64_t mask = unblock_faults();
    const bool is_copied = guest_access(to, from, size);
    restore_mask(mask);
    return is_copied;
}

long guest_access_string(char *to, uint64_t address, size_t size)
{
    size_t length = 0;
    while (length + 1 < size) {
        /* A piece never crosses a page, beyond which the string may have ended. */
        const size_t end = length + LESSER(size - 1 - length, 64 - (address + length) % 64);
        if (!guest_access(to + length, (const void *)(address + length), end - length))
            return -1;
        for (; length < end; length++)
            if (!to[length])
                return (long)length;
    }
    to[length] = 0;
    return (long)length;
}

long guest_read_string(char *to, uint64_t address, size_t size)
{
    const uint64_t mask = unblock_faults();
    const long length = guest_access_string(to, address, size);
    restore_mask(mask);
    return length;
}
