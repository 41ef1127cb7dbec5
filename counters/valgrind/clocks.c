/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Answers the program's questions about time. A frozen clock would hang a program that waits for
 * it, so these move: a microsecond for each reading, a millisecond for each whole million
 * instructions, and the length of each wait that runs out. The coarse step keeps a small change in
 * one part of a program from changing the times that another part sees.
 *
 * Valgrind hides the vDSO, so every reading is a system call or an instruction. */
#include "counters/valgrind/clocks.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/time.h>
#include <time.h>

#include "counters/valgrind/record_ring.h"
#include "counters/valgrind/threads.h"

#define NANOSECONDS 1000000000ULL

/* In nanoseconds: where the monotonic clocks start, and the calendar. The latter is in 2033, so
 * that no file seems to come from the future. */
#define CLOCKS_MONOTONIC_START (100000 * NANOSECONDS)
#define CLOCKS_CALENDAR_START (2000000000 * NANOSECONDS)

enum {
    READING_TIME = 1000,
    INSTRUCTION_STEP = 1000000,
    TICKS_PER_SECOND = 100,
};

static ULong readings;
static ULong waited;
static ULong released_at;

/* The kernel's reading of a clock. */
static ULong clocks_read_real(Int clock)
{
    struct vki_timespec now = {0};
    KERNEL(clock_gettime, (UWord)clock, (UWord)&now);
    return (ULong)now.tv_sec * NANOSECONDS + (ULong)now.tv_nsec;
}

static ULong busy_time(void)
{
    return readings * READING_TIME + threads_progress() / INSTRUCTION_STEP * INSTRUCTION_STEP;
}

/* The pinned time since the program started. */
static ULong clocks_elapsed(void)
{
    static ULong latest;
    if (!released_at)
        return latest = busy_time() + waited;
    return latest + clocks_read_real(CLOCK_MONOTONIC) - released_at;
}

/* Moves the clocks on to a time, unless they are past it. */
static void clocks_reach(ULong elapsed)
{
    ULong now = clocks_elapsed();
    waited += elapsed > now ? elapsed - now : 0;
}

/* Lets real time into the clocks from now on. */
static void clocks_release(void)
{
    if (released_at)
        return;
    clocks_elapsed();
    released_at = clocks_read_real(CLOCK_MONOTONIC);
    record_ring_put(EXACT_TIMER, 0, 0, 0);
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

/* Timed waits. A deadline that the program worked out from a pinned clock means nothing to the
 * kernel, so the system call is pointed at a copy that is as far off in real time. A wait that
 * runs out moves the pinned clocks to its end. A wait that a signal cuts short moves them a
 * step, or a program that gets signals all the time would never reach its deadline. */

/* Anything later is a way to say "never". */
#define LAST_SECOND 8000000000UL

#define INTERRUPTED_WAIT (NANOSECONDS / 100)

enum form {
    FORM_NONE,
    FORM_MILLISECONDS,
    FORM_TIMEVAL,
    FORM_TIMESPEC,
    FORM_DEADLINE,
    FORM_TIMER, /* an itimerspec whose value is a deadline */
};

struct timeout {
    enum form form;
    Int holder; /* the register */
    UInt error; /* of a call that ran out, or 0 where it returns 0 */
};

static struct wait {
    struct timeout timeout;
    ULong end; /* in elapsed time */
    Addr lent; /* what the register held, while it points at real */
    struct vki_itimerspec real;
} waits[EXACT_MOST_THREADS + 1];

static struct timeout find_futex_timeout(ULong operation)
{
    switch ((Int)operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
        return (struct timeout){FORM_TIMESPEC, REGISTER(R10), ETIMEDOUT};
    case FUTEX_WAIT_BITSET:
    case FUTEX_WAIT_REQUEUE_PI:
    case FUTEX_LOCK_PI:
        return (struct timeout){FORM_DEADLINE, REGISTER(R10), ETIMEDOUT};
    default:
        return (struct timeout){0};
    }
}

static bool is_repeating_alarm(ULong timer, Addr setting)
{
    const struct vki_timeval *interval = (const struct vki_timeval *)setting;
    return (Int)timer == ITIMER_REAL && guest_can_read(setting, sizeof *interval) &&
           (interval->tv_sec || interval->tv_usec);
}

static struct timeout find_timeout(ULong number, ULong first_argument, ULong second_argument)
{
    bool is_absolute = second_argument & TIMER_ABSTIME;
    switch (number) {
    case SYS_futex:
        return find_futex_timeout(second_argument);
    case SYS_nanosleep:
        return (struct timeout){FORM_TIMESPEC, REGISTER(RDI), 0};
    case SYS_clock_nanosleep:
        return (struct timeout){is_absolute ? FORM_DEADLINE : FORM_TIMESPEC, REGISTER(RDX), 0};
    case SYS_poll:
        return (struct timeout){FORM_MILLISECONDS, REGISTER(RDX), 0};
    case SYS_ppoll:
        return (struct timeout){FORM_TIMESPEC, REGISTER(RDX), 0};
    case SYS_select:
        return (struct timeout){FORM_TIMEVAL, REGISTER(R8), 0};
    case SYS_pselect6:
        return (struct timeout){FORM_TIMESPEC, REGISTER(R8), 0};
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return (struct timeout){FORM_MILLISECONDS, REGISTER(R10), 0};
    case SYS_rt_sigtimedwait:
        return (struct timeout){FORM_TIMESPEC, REGISTER(RDX), EAGAIN};
    case SYS_semtimedop:
        return (struct timeout){FORM_TIMESPEC, REGISTER(R10), EAGAIN};
    case SYS_mq_timedsend:
    case SYS_mq_timedreceive:
        return (struct timeout){FORM_DEADLINE, REGISTER(R8), ETIMEDOUT};
    case SYS_setitimer:
        if (is_repeating_alarm(first_argument, second_argument))
            clocks_release();
        return (struct timeout){0};
    case SYS_timer_settime:
    case SYS_timerfd_settime:
        /* Nothing shows when such a timer fires, so only real time can keep up with it. */
        clocks_release();
        return (struct timeout){is_absolute ? FORM_TIMER : FORM_NONE, REGISTER(RDX), 0};
    default:
        return (struct timeout){0};
    }
}

/* False for no time, for one that never comes, and for one that the kernel is going to refuse. */
static bool read_time(enum form form, ULong argument, ULong *time)
{
    if (form == FORM_MILLISECONDS) {
        *time = (UInt)argument * (NANOSECONDS / 1000);
        return (Int)argument > 0;
    }
    SizeT count = form == FORM_TIMER ? 2 : 1;
    if (!guest_can_read(argument, count * sizeof(struct vki_timespec)))
        return false;
    struct vki_timespec given = ((const struct vki_timespec *)argument)[count - 1];
    ULong unit = form == FORM_TIMEVAL ? 1000 : 1;
    *time = (ULong)given.tv_sec * NANOSECONDS + (ULong)given.tv_nsec * unit;
    return *time && (ULong)given.tv_sec < LAST_SECOND && (ULong)given.tv_nsec < NANOSECONDS / unit;
}

static void lend_real_deadline(struct wait *wait, Addr given, ULong deadline)
{
    /* The two kinds of clock start decades apart, so a deadline tells which it is from. */
    bool is_calendar = deadline > CLOCKS_CALENDAR_START / 2;
    ULong start = is_calendar ? CLOCKS_CALENDAR_START : CLOCKS_MONOTONIC_START;
    ULong now = clocks_elapsed();
    wait->end = deadline > start + now ? deadline - start : now;
    ULong real = clocks_read_real(is_calendar ? CLOCK_REALTIME : CLOCK_MONOTONIC) + wait->end - now;
    wait->real.it_value =
        (struct vki_timespec){(Word)(real / NANOSECONDS), (Word)(real % NANOSECONDS)};

    bool is_timer = wait->timeout.form == FORM_TIMER;
    if (is_timer)
        wait->real.it_interval = ((const struct vki_itimerspec *)given)->it_interval;
    wait->lent = given;
    guest_set_register(running.thread, wait->timeout.holder,
                       is_timer ? (Addr)&wait->real : (Addr)&wait->real.it_value);
}

/* Gives the program its register back. */
static void restore(ThreadId thread)
{
    struct wait *wait = &waits[thread];
    if (wait->lent)
        guest_set_register(thread, wait->timeout.holder, wait->lent);
    *wait = (struct wait){0};
}

void clocks_before_wait(void)
{
    ThreadId thread = running.thread;
    restore(thread); /* the call may be a restart */
    struct timeout timeout =
        find_timeout(guest_register(thread, REGISTER(RAX)), guest_register(thread, REGISTER(RDI)),
                     guest_register(thread, REGISTER(RSI)));
    ULong argument = guest_register(thread, timeout.holder), time;
    if (timeout.form == FORM_NONE || !read_time(timeout.form, argument, &time))
        return;
    waits[thread].timeout = timeout;
    if (timeout.form == FORM_DEADLINE || timeout.form == FORM_TIMER)
        lend_real_deadline(&waits[thread], argument, time);
    else
        waits[thread].end = clocks_elapsed() + time;
}

void clocks_interrupt_wait(ThreadId thread)
{
    ULong step = clocks_elapsed() + INTERRUPTED_WAIT;
    clocks_reach(VG_MIN(step, waits[thread].end));
    restore(thread);
}

void clocks_after_wait(ThreadId thread, SysRes result)
{
    const struct wait *wait = &waits[thread];
    bool ran_out = sr_isError(result) ? sr_Err(result) == wait->timeout.error
                                      : !wait->timeout.error && sr_Res(result) == 0;
    if (wait->end && ran_out)
        clocks_reach(wait->end);
    if (sr_isError(result) && sr_Err(result) == EINTR)
        clocks_interrupt_wait(thread);
    else
        restore(thread);
}
