/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Answers the program's questions about time. A frozen clock would hang a program that waits for
 * it, so these move: a microsecond for each reading, a millisecond for each whole million
 * instructions, and the length of each wait that runs out. The coarse step keeps a small change in
 * one part of a program from changing the times that another part sees.
 *
 * Valgrind hides the vDSO, so every reading is a system call or an instruction. */
#include "counters/valgrind/clocks.h"

#include <time.h>

#include "counters/valgrind/record_ring.h"
#include "counters/valgrind/threads.h"

enum {
    READING_TIME = 1000,
    INSTRUCTION_STEP = 1000000,
    TICKS_PER_SECOND = 100,
};

static ULong readings;
static ULong waited;
static ULong released_at;

ULong clocks_read_real(Int clock)
{
    struct vki_timespec now = {0};
    KERNEL(clock_gettime, (UWord)clock, (UWord)&now);
    return (ULong)now.tv_sec * NANOSECONDS + (ULong)now.tv_nsec;
}

static ULong busy_time(void)
{
    return readings * READING_TIME + threads_progress() / INSTRUCTION_STEP * INSTRUCTION_STEP;
}

ULong clocks_elapsed(void)
{
    static ULong latest;
    if (!released_at)
        return latest = busy_time() + waited;
    return latest + clocks_read_real(CLOCK_MONOTONIC) - released_at;
}

void clocks_reach(ULong elapsed)
{
    ULong now = clocks_elapsed();
    waited += elapsed > now ? elapsed - now : 0;
}

void clocks_release(void)
{
    if (released_at)
        return;
    clocks_elapsed();
    released_at = clocks_read_real(CLOCK_MONOTONIC);
    channel_put(EXACT_TIMER, 0, 0, 0);
}

static ULong read_clock(Int clock)
{
    readings++;
    if (clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID)
        return busy_time();
    bool is_calendar = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
                       clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI;
    return (is_calendar ? CLOCKS_CALENDAR_START : CLOCKS_MONOTONIC_START) + clocks_elapsed();
}

/* Fills a timespec, whose unit is 1, or a timeval, whose unit is 1000. */
static void store_time(UWord address, ULong time, ULong unit)
{
    if (address)
        *(struct vki_timespec *)address =
            (struct vki_timespec){(Word)(time / NANOSECONDS), (Word)(time % NANOSECONDS / unit)};
}

static ULong read_ticks(Int clock)
{
    return read_clock(clock) / (NANOSECONDS / TICKS_PER_SECOND);
}

void clocks_after_call(ThreadId thread, UInt number, const UWord *arguments)
{
    if (number == SYS_clock_gettime) {
        store_time(arguments[1], read_clock((Int)arguments[0]), 1);
    } else if (number == SYS_gettimeofday) {
        store_time(arguments[0], read_clock(CLOCK_REALTIME), 1000);
    } else if (number == SYS_time) {
        ULong seconds = read_clock(CLOCK_REALTIME) / NANOSECONDS;
        if (arguments[0])
            *(ULong *)arguments[0] = seconds;
        guest_set_register(thread, REGISTER(RAX), seconds);
    } else if (number == SYS_times) {
        if (arguments[0])
            *(struct vki_tms *)arguments[0] =
                (struct vki_tms){.tms_utime = (Word)read_ticks(CLOCK_PROCESS_CPUTIME_ID)};
        guest_set_register(thread, REGISTER(RAX), read_ticks(CLOCK_MONOTONIC));
    } else if (number == SYS_getrusage) {
        struct vki_rusage *usage = (struct vki_rusage *)arguments[1];
        bool is_own = (Int)arguments[0] != VKI_RUSAGE_CHILDREN;
        store_time((UWord)&usage->ru_utime, is_own ? read_clock(CLOCK_PROCESS_CPUTIME_ID) : 0,
                   1000);
        store_time((UWord)&usage->ru_stime, 0, 1000);
    }
}

ULong clocks_read_stamp(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

void clocks_read_stamp_and_processor(VexGuestAMD64State *state)
{
    ULong stamp = clocks_read_stamp();
    state->guest_RAX = (UInt)stamp;
    state->guest_RDX = stamp >> 32;
    state->guest_RCX = 0;
}
