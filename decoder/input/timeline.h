/* Puts several profiles on one timeline, whose 0 is the start of the earliest. The profiles that
 * the choice of costs skips count too, so that a time means the same with --cpu and --intervals. */
#ifndef DECODER_INPUT_TIMELINE_H
#define DECODER_INPUT_TIMELINE_H

#include "decoder/model/model.h"

struct inputs;

struct timeline {
    bool is_shared; /* false for one profile, and for counters that are not clocks */
    bool is_monotonic;
    uint64_t origin;
    /* Of several profiles, for one that merges them. */
    uint64_t start_time; /* the earliest date, or 0 if none has one */
    bool has_one_program;
};

/* Opens each profile if the inputs hold several, which resets their data quality and warnings. */
bool timeline_init(struct timeline *timeline, struct inputs *inputs, GError **error);

/* What to add to the times of one of those inputs' profiles. */
uint64_t timeline_offset(const struct timeline *timeline, const struct profile *profile);

#endif
