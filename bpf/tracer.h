/* Uses ptrace for one purpose: to hold a thread after a fork, an exec or a dlopen until its probes
 * are in place. If mmrec dies, the kernel lets every thread run on. */
#ifndef BPF_TRACER_H
#define BPF_TRACER_H

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct tracer {
    GHashTable *awaited;  /* by thread, the signal that a probe has sent to make it stop */
    GHashTable *released; /* the threads to let go of at their next stop */
    bool releases_all;
};

void tracer_init(struct tracer *tracer);
void tracer_finish(struct tracer *tracer);

/* Traces a process and all that it starts. False, with errno set, if that is not allowed. */
bool tracer_seize(pid_t process);

void tracer_await(struct tracer *tracer, pid_t thread, int signal);
void tracer_release(struct tracer *tracer, pid_t thread);

/* Lets a thread go on from the stop that waitpid reported, as it would have untraced. Returns
 * whether it stays stopped, for job control. */
bool tracer_resume(struct tracer *tracer, pid_t thread, int status);

#endif
