/* The timeline of each whole run, and the modes that the runs offer. They are read on a thread of
 * their own, beside the page's figures, where the inputs allow that. */
#ifndef ANALYZERS_REPORT_OVERVIEW_H
#define ANALYZERS_REPORT_OVERVIEW_H

#include <pthread.h>

#include "analyzers/report/lanes.h"

enum {
    RUN_LIMIT = 2
};

struct run_overview {
    struct inputs copy; /* of the run's, for the thread */
    struct lanes lanes;
    GError *problem; /* why there is no timeline */
};

/* It must not move in memory. */
struct overview {
    struct payload *payload;
    struct run *runs;
    unsigned run_count;
    struct lane_options options;
    struct run_overview of_runs[RUN_LIMIT];
    unsigned modes; /* a bit for each that every run offers */
    bool has_thread;
    pthread_t thread;
};

/* The caller may read the runs' inputs, but must leave the payload alone until overview_join(). */
void overview_init(struct overview *overview, struct payload *payload, struct run *runs,
                   unsigned run_count, const struct lane_options *options);
/* Waits for the thread. Without one, it reads the runs' own inputs if `is_wanted`, and changes
 * their choice. */
void overview_join(struct overview *overview, bool is_wanted);
/* Adds one run's members to an open object. */
void overview_write(struct overview *overview, unsigned run);
void overview_finish(struct overview *overview);

#endif
