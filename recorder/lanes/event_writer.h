/* Records one event of any type through a thread's lane. The handle API's mmrec_record_*()
 * functions are defined here too. */
#ifndef MMREC_LANES_EVENT_WRITER_H
#define MMREC_LANES_EVENT_WRITER_H

#include "recorder/lanes/lane.h"

enum mmrec_event_type {
    MMREC_TYPE_INTERVAL,
    MMREC_TYPE_UNFINISHED,
    MMREC_TYPE_INSTANT,
    MMREC_TYPE_INTEGER,
};

struct mmrec_record {
    enum mmrec_event_type type;
    struct mmrec_event event;
    uint64_t first; /* an interval's start, or an integer's value */
    uint64_t time;  /* may be MMREC_NOW and, for an integer, MMREC_NO_TIME */
};

/* lane is the calling thread's, and entered is what mmrec_lane_enter said of it. An event that
 * cannot be recorded is counted as lost. */
int mmrec_event_writer_record(struct mmrec_lane *lane, bool entered,
                              const struct mmrec_record *record);

/* Records a thread's name in the same way. */
int mmrec_event_writer_name_thread(struct mmrec_lane *lane, bool entered, uint32_t thread,
                                   const char *name);

#endif
