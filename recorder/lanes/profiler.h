/* What the threads that record to one profile share. */
#ifndef MMREC_LANES_PROFILER_H
#define MMREC_LANES_PROFILER_H

#include "recorder/lanes/flush_lock.h"
#include "recorder/store/flusher.h"

enum {
    MMREC_SHARED_LANES = 32,
    MMREC_THREAD_ID_BUCKETS = 256,
    MMREC_LAST_SERIAL = (1 << 24) - 1,
};

struct mmrec_lane;

struct mmrec_profiler {
    uint32_t process; /* the identity of the process that opened it */
    uint32_t serial;  /* tells it from earlier profilers, in the caches of sites */
    bool drops_when_full;
    _Atomic bool is_watched; /* by live trees, which only the slow paths feed */
    struct mmrec_vocabulary words;
    struct mmrec_counter counter;
    char program_thread_name[16];

    /* The handle holds a reference, and so does each thread with a lane: such a thread may be
     * storing an event while the profile is closed, and lets go of the memory when it next
     * looks. */
    _Atomic uint32_t references;
    _Atomic uint32_t control_lock; /* held to flush, close or retire the flusher */
    struct mmrec_profiler *next_open;

    struct mmrec_flush_lock flush_lock;
    _Atomic(struct mmrec_lane *) lanes;
    /* For explicit thread ids, by their remainder. */
    _Atomic(struct mmrec_lane *) shared_lanes[MMREC_SHARED_LANES];
    /* Where ended threads left off, by the remainders of their ids. The system reuses ids, and the
     * events of one must not go back in the file or in time. */
    struct {
        _Atomic uint64_t extent;
        _Atomic uint64_t time;
    } endings[MMREC_THREAD_ID_BUCKETS];
    _Atomic uint32_t descriptions;

    struct mmrec_flusher flusher;
    struct mmrec_store store;
    struct mmrec_pool pool;
};

/* mmrec_profiler_open(), on files that mmrec has created if there is a grant. */
int mmrec_profiler_open_granted(struct mmrec_profiler **profiler, const char *path,
                                const struct mmrec_grant *grant,
                                const struct mmrec_options *options);

#endif
