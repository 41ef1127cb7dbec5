/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Replaces the kernel's and the processor's random numbers. Threads share no sequence, so what one
 * draws does not depend on when the others ran. */
#include "counters/valgrind/random.h"

#include "counters/valgrind/threads.h"

enum {
    DEVICE_RANDOM = 1 << 8 | 8,
    DEVICE_URANDOM = 1 << 8 | 9,
};

static ULong states[EXACT_MOST_THREADS + 1];

/* The SplitMix64 generator. */
static ULong draw(ThreadId thread)
{
    ULong value = states[thread] += 0x9E3779B97F4A7C15ULL;
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9ULL;
    value = (value ^ value >> 27) * 0x94D049BB133111EBULL;
    return value ^ value >> 31;
}

void random_create_thread(ThreadId parent, ThreadId child)
{
    states[child] = draw(parent);
}

void random_fork_parent(ThreadId thread)
{
    draw(thread);
}

void random_fork_child(ThreadId thread)
{
    random_create_thread(thread, thread);
}

void random_fill(ThreadId thread, UChar *bytes, SizeT size)
{
    for (SizeT at = 0; at < size; at += sizeof(ULong)) {
        ULong value = draw(thread);
        VG_(memcpy)(bytes + at, &value, VG_MIN(size - at, sizeof value));
    }
}

static bool is_random_device(UWord file)
{
    struct vg_stat status;
    return VG_(fstat)((Int)file, &status) == 0 && VKI_S_ISCHR(status.mode) &&
           (status.rdev == DEVICE_RANDOM || status.rdev == DEVICE_URANDOM);
}

void random_after_call(ThreadId thread, UInt number, const UWord *arguments, UWord result)
{
    if (number == SYS_getrandom) {
        random_fill(thread, (UChar *)arguments[0], result);
    } else if ((number == SYS_read || number == SYS_pread64) && is_random_device(arguments[0])) {
        random_fill(thread, (UChar *)arguments[1], result);
    } else if (number == SYS_readv && is_random_device(arguments[0])) {
        for (const struct vki_iovec *part = (const struct vki_iovec *)arguments[1]; result;
             part++) {
            SizeT size = VG_MIN(result, part->iov_len);
            random_fill(thread, part->iov_base, size);
            result -= size;
        }
    }
}

ULong random_draw_for_processor(void)
{
    return 1ULL << 32 | (UInt)draw(running.thread);
}
