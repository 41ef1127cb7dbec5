/* Folding thins a timeline out, so that nothing is shorter than a threshold. Folding follows the
 * walk, and says which events to keep. Short siblings that follow each other closely become one
 * run:
 *
 *     before   |a||b| |c|   |------ d ------|      |e|
 *     after    |- run 3 -|  |------ d ------|
 *
 * A run that is still too short is left out, and so counts as its parent's own cost. */
#ifndef ANALYZERS_TIMELINE_FOLDING_H
#define ANALYZERS_TIMELINE_FOLDING_H

#include "analyzers/costs/walk.h"
#include "decoder/base/pair_map.h"

struct folded_run {
    uint32_t thread;
    uint64_t start;
    uint64_t end;
    uint64_t count; /* of intervals, with those that they nest */
    uint64_t cost;  /* which is the span without the gaps in it */
};

typedef void run_writer(void *context, const struct folded_run *run);

struct folding {
    uint64_t threshold; /* 0 folds nothing */
    run_writer *write_run;
    void *context;
    uint64_t intervals; /* that were folded, in all profiles so far */
    uint64_t points;

    GArray *runs;                 /* by thread */
    GArray *kept_times;           /* of the latest point that was kept, for each series of them */
    struct pair_map kept_numbers; /* from a label and the rest of a series to its place, plus 1 */
};

void folding_init(struct folding *folding, uint64_t threshold, run_writer *write_run,
                  void *context);
void folding_finish(struct folding *folding);

/* For a visitor's enter, before the interval is written. folding_leave() is for its leave. */
bool folding_keeps_interval(struct folding *folding, const struct frame *frame);
void folding_leave(struct folding *folding, const struct frame *frame);
/* Keeps those instants of one label, or those values, that are the threshold apart.
 * Without a clock, only the times of one thread compare. */
bool folding_keeps_point(struct folding *folding, const struct event *event, bool is_on_clock);
/* After each walk. */
void folding_end_profile(struct folding *folding);

#endif
