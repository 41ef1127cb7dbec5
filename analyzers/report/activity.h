/* What each thread did over the run, in a fixed number of slices of time. */
#ifndef ANALYZERS_REPORT_ACTIVITY_H
#define ANALYZERS_REPORT_ACTIVITY_H

#include "decoder/input/inputs.h"

enum {
    SLICE_COUNT = 300,
    LANE_LIMIT = 100
};

struct slice {
    uint64_t busy;       /* the cost within intervals, or of samples */
    uint64_t label_self; /* the greatest self cost of one label */
    uint32_t label;
};

/* A thread that has intervals, or samples if those have the costs. */
struct activity_lane {
    const char *title; /* of its process */
    const char *name;  /* or NULL */
    uint32_t process_id;
    uint32_t thread_id;
    uint32_t thread;  /* its number, since an id may be reused */
    unsigned profile; /* numbered in the order of the inputs */
    uint64_t start;
    uint64_t end;
    uint64_t busy;
    uint64_t samples;
    uint64_t sampled_time; /* that they stand for; 0 if their weights are no times */
    struct slice *slices;
};

struct activity {
    GArray *lanes; /* of struct activity_lane: the busiest, by profile and thread id */
    uint64_t omitted_lanes;
    uint64_t origin;      /* where the first slice starts, on the inputs' timeline */
    uint64_t span;        /* from there to the last end of an interval, or the last sample */
    uint64_t slice_width; /* at least 1 */
    bool is_on_clock;     /* so the times are ns, whatever the costs are */
    GStringChunk *texts;
};

/* Reads the inputs twice. Call activity_finish() even after a failure. */
bool activity_init(struct activity *activity, struct inputs *inputs, GError **error);
void activity_finish(struct activity *activity);

#endif
