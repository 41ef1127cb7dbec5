/* The triggers of a flight recorder, as MMREC_TRIGGER spells them: GLOB>TIME, with ; between. */
#ifndef MMREC_FORMAT_TRIGGERS_H
#define MMREC_FORMAT_TRIGGERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MMREC_TIME_EXAMPLES "seconds, or a time such as 250us, 500ms, 10s, 5m or 2h"
#define MMREC_TRIGGER_RULE "GLOB>TIME, such as 'handle_request>50ms', at most 8 times"
#define MMREC_NO_TRIGGER UINT64_MAX

enum {
    MMREC_MOST_TRIGGERS = 8,
    MMREC_LONGEST_TRIGGERS = 2048,
    MMREC_DEFAULT_MOST_SNAPSHOTS = 16,
};

struct mmrec_triggers {
    unsigned count;
    struct {
        char glob[MMREC_LONGEST_TRIGGERS / MMREC_MOST_TRIGGERS];
        uint64_t threshold; /* in nanoseconds */
    } list[MMREC_MOST_TRIGGERS];
};

/* Lets five snapshots through at once, then one in ten seconds, and none once `left` is 0. */
struct mmrec_trigger_limit {
    uint64_t left;
    uint64_t paid_until;
};

/* Reads a time of at least 1 ns from the first `length` bytes of `text`. A bare number is seconds.
 */
bool mmrec_parse_time(const char *text, size_t length, uint64_t *nanoseconds);

/* `text` may be NULL. */
bool mmrec_triggers_parse(struct mmrec_triggers *triggers, const char *text);

/* The lowest threshold among the triggers whose globs match a label, or MMREC_NO_TRIGGER. */
uint64_t mmrec_triggers_find(const struct mmrec_triggers *triggers, const char *label,
                             size_t length);

/* The lowest threshold of all, or MMREC_NO_TRIGGER. */
uint64_t mmrec_triggers_lowest(const struct mmrec_triggers *triggers);

/* Whether a trigger at `now`, in CLOCK_MONOTONIC, gets a snapshot. One thread at a time may ask. */
bool mmrec_trigger_limit_admit(struct mmrec_trigger_limit *limit, uint64_t now);

#endif
