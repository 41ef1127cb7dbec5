/* The calling thread's lanes, one for each profiler that it records to, from its first event to
 * its exit. */
#ifndef MMREC_LANES_THREAD_H
#define MMREC_LANES_THREAD_H

#include "recorder/lanes/lane.h"

struct mmrec_thread {
    struct mmrec_lane *session_lane; /* for the macros; it may have been closed since */
    struct mmrec_lane *quick_lane;   /* the same, if its meter is quick */
    struct mmrec_lane *lanes;
    bool is_followed;
    bool is_late;   /* its exit hook has run, but later destructors and free() may still record */
    bool is_inside; /* in recorder code that calls functions which the host may have hooked */
};

extern MMREC_THREAD_LOCAL struct mmrec_thread mmrec_thread;

/* The thread's lane in a profiler, or NULL if it has none yet. */
struct mmrec_lane *mmrec_thread_find_lane(const struct mmrec_profiler *profiler);

/* The thread's lane in a profiler, made if need be. NULL means that the thread cannot have one
 * now. */
struct mmrec_lane *mmrec_thread_lane(struct mmrec_profiler *profiler);

/* Has the recorder told of this thread's exit. Flushers live only as long as such a thread does. */
void mmrec_thread_follow(void);

/* Calls a function that forks without running atfork handlers, and runs the recorder's. */
pid_t mmrec_thread_fork(pid_t (*fork_function)(void));

/* For a thread that is forbidden the TSC, or is about to be. Makes no system call. */
void mmrec_thread_forgo_tsc(void);

/* Drops a reference to a profiler, and frees it with the last. */
void mmrec_profiler_unreference(struct mmrec_profiler *profiler);

/* Gives up the thread's lanes in closed profilers, except the macros' lane: the caller may be a
 * signal handler that interrupted a macro. Call it shielded. */
void mmrec_thread_sweep(void);

/* Brackets slow work, so that no signal handler, cancellation or hook comes back into it, and
 * errno is kept. */
struct mmrec_shield {
    sigset_t signals;
    int cancel_state;
    int saved_errno;
    bool was_inside;
};

void mmrec_shield_raise(struct mmrec_shield *shield);
void mmrec_shield_lower(const struct mmrec_shield *shield);

/* Calls job(context) shielded, on the recorder's own stack. */
void mmrec_shield_run(void (*job)(void *context), void *context);

#endif
