/* Arithmetic on costs. They are held as uint64_t, but those in ticks are signed. The unit is looked
 * at only where the highest bit makes that matter. */
#ifndef ANALYZERS_TEXT_COST_H
#define ANALYZERS_TEXT_COST_H

#include "decoder/model/calls.h"

static inline bool cost_is_negative(uint64_t cost, const struct unit *unit)
{
    return cost >> 63 && unit_is_ticks(unit);
}

static inline uint64_t cost_size(uint64_t cost, const struct unit *unit)
{
    return cost_is_negative(cost, unit) ? -cost : cost;
}

/* Below, at or above 0, as `left` is to `right`. */
static inline int cost_compare(uint64_t left, uint64_t right, const struct unit *unit)
{
    const int order = (left > right) - (left < right);
    return cost_is_negative(left ^ right, unit) ? -order : order;
}

static inline uint64_t cost_distance(uint64_t before, uint64_t after, const struct unit *unit)
{
    return cost_compare(before, after, unit) < 0 ? after - before : before - after;
}

/* Rounded down. Bit by bit, which spares the library's users a link with libm. */
static inline uint64_t square_root(double number)
{
    uint64_t root = 0;
    for (uint64_t bit = UINT64_C(1) << 63; bit && number >= 1; bit >>= 1)
        if ((double)(root | bit) * (double)(root | bit) <= number)
            root |= bit;
    return root;
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static inline double cost_percent_of(uint64_t part, uint64_t whole, const struct unit *unit)
{
    return cost_is_negative(part, unit) ? -percent_of(-part, whole) : percent_of(part, whole);
}

#endif
