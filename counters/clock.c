#include "counters/clock.h"

#include <string.h>
#include <time.h>

#include "counters/system_call.h"

#if MMREC_TSC_CAN_BE_FORBIDDEN
#include <sys/prctl.h>
#endif

/* In ticks; the times are those of a 2.5 GHz TSC. */
enum {
    /* Two readings further apart than this were interrupted, and make a bad tie. */
    WIDEST_TIE = 1 << 9,
    SHORTEST_BASELINE = 1 << 16, /* 26 us */
    /* 0.8 ms, in which NTP's fastest slew moves the kernel's clock by 0.4 us. */
    LONGEST_SPAN = 1 << 21,
    /* 0.1 s. A longer baseline may include a suspend, during which only one clock runs. */
    LONGEST_BASELINE = 1 << 28,
};

static _Atomic bool is_tsc_banned_somewhere;
static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    _Atomic bool is_checked;
    _Atomic bool is_on;
} tsc_ban;

void mmrec_clock_note_tsc_ban(void)
{
    tsc_ban.is_on = is_tsc_banned_somewhere = true;
}

void mmrec_clock_check_tsc_ban(void)
{
#if MMREC_TSC_CAN_BE_FORBIDDEN
    int saved_errno = errno, mode = PR_TSC_ENABLE;
    MMREC_SYSTEM_CALL(prctl, PR_GET_TSC, &mode, 0L, 0L, 0L);
    errno = saved_errno;
    if (mode == PR_TSC_SIGSEGV)
        mmrec_clock_note_tsc_ban();
#endif
    tsc_ban.is_checked = true;
}

bool mmrec_clock_has_tsc_ban(void)
{
    if (!is_tsc_banned_somewhere)
        return false;
    if (!tsc_ban.is_on && !tsc_ban.is_checked) /* the thread may have inherited one */
        mmrec_clock_check_tsc_ban();
    return tsc_ban.is_on;
}

static inline uint64_t read_kernels_clock(clockid_t clock)
{
    struct timespec now = {0};
#if MMREC_TSC_CAN_BE_FORBIDDEN
    if (__builtin_expect(is_tsc_banned_somewhere, 0) && mmrec_clock_has_tsc_ban())
        MMREC_SYSTEM_CALL(clock_gettime, clock, &now);
    else
#endif
        clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t mmrec_monotonic_now(void)
{
    return read_kernels_clock(CLOCK_MONOTONIC);
}

uint64_t mmrec_realtime_now(void)
{
    return read_kernels_clock(CLOCK_REALTIME);
}

bool mmrec_clock_kernel_uses_tsc(void)
{
#if MMREC_HAVE_TSC
    char source[16];
    return mmrec_read_line("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                           source, sizeof source) &&
           memcmp(source, "tsc", sizeof "tsc") == 0;
#else
    return false;
#endif
}

void mmrec_clock_init(struct mmrec_clock *clock, uint64_t origin, bool use_tsc)
{
    mmrec_clock_trip(clock);
    clock->base_ticks = clock->base_time = clock->scale = clock->trusted_span = 0;
    clock->reference_ticks = clock->reference_time = clock->latest = 0;
    clock->origin = origin;
    clock->use_tsc = use_tsc;
    clock->is_unlimited = false;
}

void mmrec_clock_forgo_tsc(struct mmrec_clock *clock, uint64_t latest)
{
    if (latest > clock->latest)
        clock->latest = latest;
    clock->use_tsc = false;
}

uint64_t mmrec_clock_peek(const struct mmrec_clock *clock)
{
    uint64_t now = mmrec_monotonic_now();
    return now > clock->origin ? now - clock->origin : 0;
}

static void measure_rate(struct mmrec_clock *clock, uint64_t ticks, uint64_t time)
{
    uint64_t baseline = ticks - clock->reference_ticks;
    uint64_t elapsed = time - clock->reference_time;

    if (!clock->reference_ticks || baseline > LONGEST_BASELINE || elapsed > UINT32_MAX) {
        clock->reference_ticks = ticks;
        clock->reference_time = time;
    } else if (baseline >= SHORTEST_BASELINE && baseline / 2 >= clock->trusted_span) {
        /* Over half the baseline, the rate adds no more error than one tie has. */
        clock->scale = (elapsed << 32) / baseline;
        clock->trusted_span = baseline / 2 < LONGEST_SPAN ? baseline / 2 : LONGEST_SPAN;
    }
}

static uint64_t advance(struct mmrec_clock *clock, uint64_t time, uint64_t passed)
{
    return clock->latest = time > passed ? time : passed + 1;
}

/* The latest time that a read can have given, up to ticks. */
static uint64_t reach(const struct mmrec_clock *clock, uint64_t ticks)
{
    uint64_t distance = ticks - clock->base_ticks;
    if (distance > clock->trusted_span)
        distance = clock->trusted_span;
    uint64_t time = clock->base_time + (distance * clock->scale >> 32);
    return time > clock->latest ? time : clock->latest;
}

uint64_t mmrec_clock_tie(struct mmrec_clock *clock, uint64_t before, uint64_t time, uint64_t after)
{
    uint64_t passed = reach(clock, before);
    bool is_usable =
        after - before <= WIDEST_TIE && (time < MMREC_LAST_DETAIL_TIME || clock->is_unlimited);
    uint64_t ticks = before + (after - before) / 2;
    if (is_usable)
        measure_rate(clock, ticks, time);
    time = advance(clock, time, passed);
    if (is_usable) {
        clock->base_ticks = ticks;
        clock->base_time = time;
    }
    atomic_store(&clock->span, is_usable ? clock->trusted_span : 0);
    return time;
}

uint64_t mmrec_clock_synchronize(struct mmrec_clock *clock)
{
#if MMREC_HAVE_TSC
    if (clock->use_tsc) {
        uint64_t before = __builtin_ia32_rdtsc();
        uint64_t time = mmrec_clock_peek(clock);
        return mmrec_clock_tie(clock, before, time, __builtin_ia32_rdtsc());
    }
#endif
    return advance(clock, mmrec_clock_peek(clock), clock->latest);
}
