/* CLOCK_MONOTONIC at the price of one rdtsc.
 *
 * Each thread ties the TSC to the kernel's clock about once a millisecond, and extrapolates in
 * between. The rate comes from the distance to an earlier tie, so nothing has to be calibrated
 * beforehand, and errors do not add up however long the program runs.
 *
 *     reference                  base           base + span
 *     ----|-----------------------|------------------|---->  ticks
 *         |<- rate measured here >|<- and used here >|
 */
#ifndef MMREC_CLOCK_H
#define MMREC_CLOCK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__) && defined(__linux__)
#define MMREC_HAVE_TSC 1
#else
#define MMREC_HAVE_TSC 0
#endif

#if defined(__linux__) && defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__))
#define MMREC_TSC_CAN_BE_FORBIDDEN 1
#else
#define MMREC_TSC_CAN_BE_FORBIDDEN 0
#endif

/* So that a fast read fits the 48 bits of an event. */
#define MMREC_LAST_DETAIL_TIME ((UINT64_C(1) << 48) - (UINT64_C(1) << 40))

/* One thread's view of the clock. Not reentrant. */
struct mmrec_clock {
    _Atomic uint64_t span; /* 0 makes the next read synchronize */
    uint64_t base_ticks;
    uint64_t base_time;
    uint64_t scale; /* nanoseconds per tick, times 2^32 */
    uint64_t trusted_span;
    uint64_t reference_ticks;
    uint64_t reference_time;
    uint64_t latest; /* the result of the last synchronization */
    uint64_t origin;
    bool use_tsc;
    bool is_unlimited; /* fast reads go on past MMREC_LAST_DETAIL_TIME */
};

/* In nanoseconds. A thread that is known to be forbidden the TSC makes the real system call. */
uint64_t mmrec_monotonic_now(void);
uint64_t mmrec_realtime_now(void);

/* After prctl(PR_SET_TSC, PR_TSC_SIGSEGV), a thread and those that it creates fault on reading
 * the TSC, or aarch64's virtual counter, also inside the vDSO. These three functions concern the
 * calling thread, and a ban lasts for the rest of its life. Only mmrec_clock_check_tsc_ban()
 * always makes a system call. */
void mmrec_clock_check_tsc_ban(void);
void mmrec_clock_note_tsc_ban(void);
bool mmrec_clock_has_tsc_ban(void);

/* Whether the kernel trusts the TSC enough to keep time by it. */
bool mmrec_clock_kernel_uses_tsc(void);

/* The clock will give nanoseconds since origin, a CLOCK_MONOTONIC time. */
void mmrec_clock_init(struct mmrec_clock *clock, uint64_t origin, bool use_tsc);

/* Stops using the TSC. No read has given a time after latest. */
void mmrec_clock_forgo_tsc(struct mmrec_clock *clock, uint64_t latest);

/* Asks the kernel's clock, and renews the extrapolation. The result is later than every reading
 * before it: equal times would leave nesting ambiguous. */
uint64_t mmrec_clock_synchronize(struct mmrec_clock *clock);

/* Asks the kernel's clock and changes nothing, so it may interrupt the other functions. */
uint64_t mmrec_clock_peek(const struct mmrec_clock *clock);

/* The arithmetic of mmrec_clock_synchronize(). The kernel's clock read `time` between the TSC
 * readings `before` and `after`. */
uint64_t mmrec_clock_tie(struct mmrec_clock *clock, uint64_t before, uint64_t time, uint64_t after);

/* Makes the next fast read fail. Other threads and signal handlers may call this. */
static inline void mmrec_clock_trip(struct mmrec_clock *clock)
{
    atomic_store(&clock->span, 0);
}

static inline bool mmrec_clock_convert(const struct mmrec_clock *clock, uint64_t ticks,
                                       uint64_t *time)
{
    /* A TSC that went backward wraps to a huge distance. */
    uint64_t distance = ticks - clock->base_ticks;
    *time = clock->base_time + (distance * clock->scale >> 32);
    atomic_signal_fence(memory_order_seq_cst); /* a trip before the reading of ticks is seen */
    return distance < atomic_load_explicit(&clock->span, memory_order_relaxed);
}

/* The fast read, for a clock that uses the TSC. False means that the caller has to synchronize. */
static inline bool mmrec_clock_extrapolate(const struct mmrec_clock *clock, uint64_t *time)
{
#if MMREC_HAVE_TSC
    return mmrec_clock_convert(clock, __builtin_ia32_rdtsc(), time);
#else
    (void)clock;
    (void)time;
    return false;
#endif
}

#endif
