#include "counters/translator/pins/clocks.h"

#include <linux/futex.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>

#include "counters/translator/base/guest.h"

#define MICROSECOND 1000LL
#define MILLISECOND 1000000LL
#define SECOND 1000000000LL

#define CALENDAR_START (2000000000 * SECOND) /* 18 May 2033 */
#define MONOTONIC_START (1000 * SECOND)
/* No monotonic clock gets here, so a deadline's size says which clock it is on. */
#define EARLIEST_DATE (1000000000 * SECOND)
#define LATEST_DATE (8000000000 * SECOND)
#define INTERRUPTED_WAIT (10 * MILLISECOND)

static int64_t busy, waited;
static int64_t running_since; /* on the real monotonic clock, once a kernel timer is set; or 0 */

static int64_t join_time(struct timespec time)
{
    return LESSER(time.tv_sec, LATEST_DATE / SECOND) * SECOND + time.tv_nsec;
}

static struct timespec split_time(int64_t time)
{
    return (struct timespec){time / SECOND, time % SECOND};
}

static int64_t read_real(clockid_t clock)
{
    struct timespec now = {0};
    kernel_call(SYS_clock_gettime, clock, &now);
    return join_time(now);
}

static int64_t find_elapsed(void)
{
    return busy + waited + (running_since ? read_real(CLOCK_MONOTONIC) - running_since : 0);
}

static int64_t read_clock(struct thread *thread, clockid_t clock)
{
    lock_take();
    const uint64_t millions = frames_count_since_entry(thread) / 1000000;
    busy += MICROSECOND + (int64_t)(millions - thread->clocked_millions) * MILLISECOND;
    thread->clocked_millions = millions;
    const int64_t cpu_time = busy, elapsed = find_elapsed();
    lock_release();
    if (clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID)
        return cpu_time;
    const bool is_calendar = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
                             clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI;
    return (is_calendar ? CALENDAR_START : MONOTONIC_START) + elapsed;
}

uint64_t clocks_read_ticks(struct thread *thread)
{
    return (uint64_t)read_clock(thread, CLOCK_MONOTONIC);
}

static struct timeval to_timeval(int64_t time)
{
    return (struct timeval){time / SECOND, time % SECOND / MICROSECOND};
}

/* The kernel has checked the arguments by making the call. */
static long replace_reading(struct thread *thread, const struct system_call *call, long result)
{
    enum {
        TICK = 10 * MILLISECOND
    };
    const uint64_t *arguments = call->arguments;
    switch (call->number) {
    case SYS_clock_gettime: {
        const struct timespec now = split_time(read_clock(thread, (clockid_t)arguments[0]));
        guest_write(arguments[1], &now, sizeof now);
        return result;
    }
    case SYS_gettimeofday: {
        const struct timeval now = to_timeval(read_clock(thread, CLOCK_REALTIME));
        if (arguments[0])
            guest_write(arguments[0], &now, sizeof now);
        return result;
    }
    case SYS_time:
        result = read_clock(thread, CLOCK_REALTIME) / SECOND;
        if (arguments[0])
            guest_write(arguments[0], &result, sizeof result);
        return result;
    case SYS_getrusage: {
        const bool is_own = (int)arguments[0] != RUSAGE_CHILDREN;
        const struct rusage usage = {
            .ru_utime = to_timeval(is_own ? read_clock(thread, CLOCK_PROCESS_CPUTIME_ID) : 0)};
        guest_write(arguments[1], &usage, sizeof usage);
        return result;
    }
    case SYS_times: {
        const struct tms usage = {.tms_utime = read_clock(thread, CLOCK_PROCESS_CPUTIME_ID) / TICK};
        if (arguments[0])
            guest_write(arguments[0], &usage, sizeof usage);
        return read_clock(thread, CLOCK_MONOTONIC) / TICK;
    }
    default:
        return result;
    }
}

enum time_form {
    IN_TIMESPEC,
    IN_TIMEVAL,
    IN_MILLISECONDS,
};

/* A call that waits for at most some time. */
struct wait {
    long number;
    unsigned argument;
    enum time_form form;
    long expired; /* its result when the time has run out */
};

static const struct wait waits[] = {
    {SYS_nanosleep, 0, IN_TIMESPEC, 0},
    {SYS_clock_nanosleep, 2, IN_TIMESPEC, 0},
    {SYS_futex, 3, IN_TIMESPEC, -ETIMEDOUT},
    {SYS_poll, 2, IN_MILLISECONDS, 0},
    {SYS_ppoll, 2, IN_TIMESPEC, 0},
    {SYS_select, 4, IN_TIMEVAL, 0},
    {SYS_pselect6, 4, IN_TIMESPEC, 0},
    {SYS_epoll_wait, 3, IN_MILLISECONDS, 0},
    {SYS_epoll_pwait, 3, IN_MILLISECONDS, 0},
    {SYS_epoll_pwait2, 3, IN_TIMESPEC, 0},
    {SYS_rt_sigtimedwait, 2, IN_TIMESPEC, -EAGAIN},
    {SYS_semtimedop, 3, IN_TIMESPEC, -EAGAIN},
    {SYS_mq_timedsend, 4, IN_TIMESPEC, -ETIMEDOUT},
    {SYS_mq_timedreceive, 4, IN_TIMESPEC, -ETIMEDOUT},
};

static bool is_futex_with_deadline(uint64_t operation)
{
    const int command = (int)operation & FUTEX_CMD_MASK;
    return command == FUTEX_WAIT_BITSET || command == FUTEX_WAIT_REQUEUE_PI ||
           command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
}

static bool has_deadline(const struct system_call *call)
{
    if (call->number == SYS_futex)
        return is_futex_with_deadline(call->arguments[1]);
    if (call->number == SYS_clock_nanosleep)
        return call->arguments[1] & TIMER_ABSTIME;
    return call->number == SYS_mq_timedsend || call->number == SYS_mq_timedreceive;
}

/* False if the call has no limit. */
static bool read_limit(const struct system_call *call, const struct wait *wait, int64_t *limit)
{
    const uint64_t argument = call->arguments[wait->argument];
    struct timespec time;
    if (wait->form == IN_MILLISECONDS) {
        *limit = (int)argument * MILLISECOND;
        return *limit >= 0;
    }
    if (call->number == SYS_futex && !has_deadline(call) &&
        ((int)call->arguments[1] & FUTEX_CMD_MASK) != FUTEX_WAIT)
        return false;
    if (!argument || !guest_read(&time, argument, sizeof time) || time.tv_sec < 0 ||
        (uint64_t)time.tv_nsec >= SECOND)
        return false;
    time.tv_nsec *= wait->form == IN_TIMEVAL ? MICROSECOND : 1;
    *limit = join_time(time);
    return true;
}

/* Stores the real time that is as far away as a deadline, and returns how far that is. */
static int64_t translate_deadline(int64_t deadline, struct timespec *real)
{
    const bool is_date = deadline >= EARLIEST_DATE;
    const int64_t left =
        GREATER(deadline - (is_date ? CALENDAR_START : MONOTONIC_START) - find_elapsed(), 0);
    *real = split_time(read_real(is_date ? CLOCK_REALTIME : CLOCK_MONOTONIC) + left);
    return left;
}

static long forward_wait(struct system_call *call, const struct wait *wait)
{
    struct timespec real;
    int64_t limit;
    if (!read_limit(call, wait, &limit))
        return kernel_forward(call);
    lock_take();
    if (has_deadline(call)) {
        limit = translate_deadline(limit, &real);
        call->arguments[wait->argument] = (uint64_t)&real;
    }
    const int64_t start = find_elapsed();
    lock_release();
    const long result = kernel_forward(call);
    lock_take();
    /* Threads that wait at the same time do not add up. */
    const int64_t passed = result == wait->expired ? limit
                           : result == -EINTR      ? LESSER(limit, INTERRUPTED_WAIT)
                                                   : 0;
    waited += GREATER(start + passed - find_elapsed(), 0);
    lock_release();
    call->arguments[wait->argument] = 0;
    return result;
}

/* The kernel fires a timer in real time, so from then on the clocks have to keep up with that. */
static long forward_timer(struct system_call *call)
{
    const bool is_interval_timer = call->number == SYS_setitimer;
    struct itimerspec setting;
    if (!guest_read(&setting, call->arguments[is_interval_timer ? 1 : 2], sizeof setting) ||
        !join_time(is_interval_timer ? setting.it_interval : setting.it_value))
        return kernel_forward(call);
    lock_take();
    if (!running_since) {
        running_since = read_real(CLOCK_MONOTONIC);
        link_tell(EXACT_TIMER, 0, NULL);
    }
    struct system_call changed = *call;
    if (!is_interval_timer && call->arguments[1] & TIMER_ABSTIME) {
        translate_deadline(join_time(setting.it_value), &setting.it_value);
        changed.arguments[2] = (uint64_t)&setting;
    }
    lock_release();
    return kernel_forward(&changed);
}

long clocks_forward(struct thread *thread, struct system_call *call)
{
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        if (waits[i].number == call->number)
            return forward_wait(call, &waits[i]);
    if (call->number == SYS_timerfd_settime || call->number == SYS_timer_settime ||
        call->number == SYS_setitimer)
        return forward_timer(call);
    const long result = kernel_forward(call);
    return kernel_has_failed(result) ? result : replace_reading(thread, call, result);
}
