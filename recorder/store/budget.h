/* How much of the disk a recording may take. Under mmrec, all its processes share one budget.
 *
 *     | events, each kept ............................ | slow intervals | labels and sums |
 *     0                                          detail limit                          size */
#ifndef MMREC_STORE_BUDGET_H
#define MMREC_STORE_BUDGET_H

#include "recorder/os/system.h"

struct mmrec_budget {
    _Atomic uint64_t size;
    _Atomic uint64_t spent; /* on extents */
    _Atomic uint64_t kept;  /* the bytes of slow intervals among them */
};

#define MMREC_SHORTEST_SLOW_INTERVAL MMREC_MILLISECOND

enum {
    /* Sums need their labels, so strings may go on for this long past the budget. */
    MMREC_LABEL_ALLOWANCE = 16 << 20,
    MMREC_SLOW_STEPS = 16,
};

/* For a recording that starts now, on the file system of an open file: 1 GiB, and at most a
 * quarter of the free space. */
uint64_t mmrec_budget_default(int file);

static inline uint64_t mmrec_budget_for_slow(uint64_t size)
{
    return size / 16;
}

static inline uint64_t mmrec_budget_for_sums(uint64_t size)
{
    return size / 16;
}

static inline uint64_t mmrec_budget_for_detail(uint64_t size)
{
    return size - mmrec_budget_for_slow(size) - mmrec_budget_for_sums(size);
}

static inline bool mmrec_budget_is_past_detail(const struct mmrec_budget *budget)
{
    return budget->spent >= mmrec_budget_for_detail(budget->size);
}

/* How long an interval must be to be kept past the detail limit. That doubles with each sixteenth
 * of the slow intervals' share, so the share lasts, and the slowest are kept to the end. */
static inline uint64_t mmrec_budget_slow_threshold(const struct mmrec_budget *budget, uint64_t size)
{
    uint64_t step = budget->kept / (mmrec_budget_for_slow(size) / MMREC_SLOW_STEPS + 1);
    return step < MMREC_SLOW_STEPS ? MMREC_SHORTEST_SLOW_INTERVAL << step : UINT64_MAX;
}

#endif
