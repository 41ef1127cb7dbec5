/* The page's timeline: a lane for each thread, with its intervals by depth, its samples, waits and
 * instants; the values of each process; and each label's slowest calls. */
#ifndef ANALYZERS_REPORT_LANES_H
#define ANALYZERS_REPORT_LANES_H

#include "analyzers/report/marks.h"
#include "analyzers/report/modes.h"
#include "analyzers/report/payload.h"
#include "decoder/model/sums.h"

enum {
    DEPTH_LIMIT = 128,
    SLOWEST_COUNT = 5,
};

enum lane_row {
    ROW_OF_SAMPLES,
    ROW_OF_WAITS,
    ROW_OF_INSTANTS,
    FIRST_ROW_OF_INTERVALS,
};

struct lane_options {
    struct time_range window; /* only marks that reach into it; none for the whole run */
    unsigned mark_limit;
    bool has_arguments; /* of intervals and instants */
};

struct lane_process {
    const char *title;
    const char *program;
    uint32_t id;
    uint64_t start;
    uint32_t thread_count;
    GArray *breaks; /* the times, in no order, after which events are missing; or NULL */
};

struct thread_lane {
    unsigned process; /* in lanes.processes */
    uint32_t thread;  /* in its process */
    uint32_t id;
    const char *name;    /* or NULL */
    uint64_t busy;       /* the cost of its samples, or else of its outermost intervals */
    GArray *overwritten; /* of struct gap, at most one for each profile; or NULL */
    uint64_t detail_end; /* after which the recorder only added the events up; or 0 */
    bool is_too_deep;
    unsigned row_count;
    struct mark_row **rows; /* by enum lane_row; an element may be NULL */
};

struct value_lane {
    unsigned process;
    uint32_t label;
    bool is_memory;
    struct mark_row *row;
};

struct slow_call {
    uint64_t start;
    uint64_t duration;
    uint64_t detail; /* as in struct mark */
    unsigned process;
    uint32_t thread;
    uint32_t flags; /* of enum mark_flag */
};

struct slow_calls {
    unsigned count;
    struct slow_call calls[SLOWEST_COUNT]; /* slowest first */
};

struct lanes {
    struct lane_options options;
    const struct names *labels; /* the catalog's */
    struct mark_set marks;
    GArray *processes; /* one for each profile, or for all the periods of a process */
    GArray *threads;   /* of struct thread_lane */
    GArray *values;    /* of struct value_lane */
    uint64_t omitted_values;
    GPtrArray *slowest; /* by label: struct slow_calls, or NULL; empty for a window */
    struct names texts; /* arguments are numbered here, and 0 stands for none */
    struct unit unit;
    struct unit sample_unit;
    struct mode_survey survey; /* of the profiles that were read */
};

/* Reads the inputs once. The marks of samples and waits name stacks of `payload`. Call
 * lanes_finish() even after a failure. */
bool lanes_init(struct lanes *lanes, struct inputs *inputs, struct payload *payload,
                const struct lane_options *options, GError **error);
void lanes_finish(struct lanes *lanes);

/* Adds the member "timeline". The lanes may get folded further. */
void lanes_write(struct payload *payload, struct lanes *lanes);

static inline struct lane_process *lanes_process(const struct lanes *lanes, unsigned index)
{
    return &g_array_index(lanes->processes, struct lane_process, index);
}

static inline struct thread_lane *lanes_thread(const struct lanes *lanes, unsigned index)
{
    return &g_array_index(lanes->threads, struct thread_lane, index);
}

#endif
