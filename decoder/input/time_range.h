/* Cuts a profile down to a range of time as it is read, so that no analysis sees the rest. */
#ifndef DECODER_INPUT_TIME_RANGE_H
#define DECODER_INPUT_TIME_RANGE_H

#include "decoder/input/timeline.h"

#define END_OF_TIME UINT64_MAX

/* In ns. `to` is not in the range, and may be END_OF_TIME. All zero stands for no range. */
struct time_range {
    uint64_t from;
    uint64_t to;
};

static inline bool time_range_is_set(struct time_range range)
{
    return range.to != 0;
}

static inline bool time_range_contains(struct time_range range, uint64_t time)
{
    return time >= range.from && time < range.to;
}

/* The events that a pass met. A range leaves out those without a time. */
struct range_tally {
    uint64_t timed;
    uint64_t untimed_values;
    uint64_t untimed_costs;
};

#define UNTIMED_COSTS_WARNING "the range leaves out costs that have no time, so totals are too low"

struct range_filter {
    struct batch_filter filter; /* first, so that a profile leads to the rest */
    struct time_range range;    /* on `timeline` */
    const struct timeline *timeline;
    struct time_range own; /* in the profile's times */
    struct range_tally tally;
};

/* Makes profile_read() give only what lies in the range. The filter and the timeline must last as
 * long as the profile. Fails if the profile's events have no times on a clock. */
bool range_filter_attach(struct range_filter *filter, struct profile *profile,
                         struct time_range range, const struct timeline *timeline, GError **error);
/* NULL if the profile is read whole. */
const struct range_filter *range_filter_of(const struct profile *profile);

/* Appends a time as --from takes it, with no digit lost: "250ns", "1.5ms", "12.000345s". */
void time_add_exactly(GString *out, uint64_t time);
/* Appends "from 1s to 1.5s", or "from 1s on". */
void time_range_describe(GString *out, struct time_range range);

#endif
