/* Uses ptrace for one purpose: to hold a thread after a fork, an exec, a dlopen or a tail call
 * until its probes are in place. If mmrec dies, every thread runs on. */
#ifndef BPF_TRACER_H
#define BPF_TRACER_H

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "bpf/program/protocol.h"

struct tracer {
    GHashTable *awaited;  /* by thread, the notice whose signal is to make it stop */
    GHashTable *released; /* the threads to let go of at their next stop */
    GHashTable *fuses;    /* by process */
    bool releases_all;
};

void tracer_init(struct tracer *tracer);
void tracer_finish(struct tracer *tracer);

/* Traces a process and all that it starts. False, with errno set, if that is not allowed. */
bool tracer_seize(pid_t process);

/* From the first call to the second, the process gets a SIGCONT if mmrec dies. */
void tracer_guard(struct tracer *tracer, pid_t process);
void tracer_forget(struct tracer *tracer, pid_t process);

void tracer_await(struct tracer *tracer, const struct notice *notice);
void tracer_release(struct tracer *tracer, pid_t thread);

/* For a stop that waitpid reported: whether a notice's signal made it. If so, sets *cause. */
bool tracer_take_cause(struct tracer *tracer, pid_t thread, int status, struct notice *cause);

/* Lets the thread go on as it would have untraced. `is_ours` is what that function returned.
 * Returns whether the thread stays stopped, for job control. */
bool tracer_resume(struct tracer *tracer, pid_t thread, int status, bool is_ours);

#endif
