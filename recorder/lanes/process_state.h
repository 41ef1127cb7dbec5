/* State that belongs to one process, and that a forked child starts afresh: the list of open
 * profilers and the macros' profiler. */
#ifndef MMREC_LANES_PROCESS_STATE_H
#define MMREC_LANES_PROCESS_STATE_H

#include "recorder/lanes/profiler.h"

struct mmrec_process {
    _Atomic uint32_t identity;
    _Atomic uint32_t list_lock;
    struct mmrec_profiler *open_profilers;
    _Atomic uint32_t session_lock;
    _Atomic uint32_t session_users; /* threads between reading session and having a lane in it */
    _Atomic(struct mmrec_profiler *) session;
    _Atomic uint32_t tree_filter_lock;
    _Atomic bool has_forked;
};

/* Sets the state up on first use. NULL if there is no memory for it. */
struct mmrec_process *mmrec_process_get(void);

/* A number for this process that differs from every ancestor's, even where pids are reused; a
 * vfork child shares it. */
uint32_t mmrec_process_identity(void);

/* Whether a handle, which may be NULL, was opened by this process. */
static inline bool mmrec_process_owns(const struct mmrec_profiler *profiler)
{
    return profiler && profiler->process == mmrec_process_identity();
}

void mmrec_process_add(struct mmrec_profiler *profiler);
/* False means that the profiler is still listed, and must not be freed. */
bool mmrec_process_remove(struct mmrec_profiler *profiler);

/* Makes no system call, even before the state is set up. */
bool mmrec_process_has_open_profilers(void);

/* Ends every flusher, so that none keeps the process alive or outlives its code. */
void mmrec_process_retire_flushers(bool spares_session);

/* For the atfork handlers: before the fork, and in the child. */
void mmrec_process_prepare_fork(void);
void mmrec_process_forget_parent(void);

#endif
