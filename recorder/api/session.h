/* The one profiler that the macros record to. */
#ifndef MMREC_API_SESSION_H
#define MMREC_API_SESSION_H

#include "recorder/lanes/thread.h"

/* The bits of mmrec_active. */
enum mmrec_activity {
    MMREC_ACTIVE_PROFILE = 1 << 0,
    MMREC_ACTIVE_TREES = 1 << 1,
};

static inline bool mmrec_session_is_active(enum mmrec_activity activity)
{
    return __atomic_load_n(&mmrec_active, __ATOMIC_SEQ_CST) & (int)activity;
}

/* Starts as the MMREC_* variables say, or warns. If it waits for an event, a process that has none
 * gets no profile. */
void mmrec_session_start_from_environment(bool waits_for_event);
void mmrec_session_stop_at_exit(void);

/* Turns live trees on or off. While they are on, every scope takes the slow path. */
void mmrec_session_watch(bool is_on);

/* Finds or makes the thread's lane. NULL means that nothing is being recorded, or that the event
 * which the caller has in hand has been counted as lost. */
struct mmrec_lane *mmrec_session_attach(void);

/* The thread's lane, if it has one that is open. */
static inline struct mmrec_lane *mmrec_session_open_lane(void)
{
    struct mmrec_lane *lane = mmrec_thread.session_lane;
    return MMREC_LIKELY(lane && mmrec_lane_serial(lane)) ? lane : NULL;
}

static inline struct mmrec_lane *mmrec_session_lane(void)
{
    struct mmrec_lane *lane = mmrec_session_open_lane();
    return MMREC_LIKELY(lane) ? lane : mmrec_session_attach();
}

#endif
