/* Tells the kinds of ptrace stop apart, and ends each so that the program cannot tell. */
#include "bpf/tracer.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

void tracer_init(struct tracer *tracer)
{
    *tracer = (struct tracer){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL), false};
}

void tracer_finish(struct tracer *tracer)
{
    g_hash_table_unref(tracer->awaited);
    g_hash_table_unref(tracer->released);
}

bool tracer_seize(pid_t process)
{
    long options =
        PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC;
    return ptrace(PTRACE_SEIZE, process, NULL, options) == 0;
}

void tracer_await(struct tracer *tracer, pid_t thread, int signal)
{
    g_hash_table_insert(tracer->awaited, GINT_TO_POINTER(thread), GINT_TO_POINTER(signal));
}

void tracer_release(struct tracer *tracer, pid_t thread)
{
    g_hash_table_add(tracer->released, GINT_TO_POINTER(thread));
}

static bool is_our_signal(struct tracer *tracer, pid_t thread, int signal)
{
    siginfo_t information;
    return GPOINTER_TO_INT(g_hash_table_lookup(tracer->awaited, GINT_TO_POINTER(thread))) ==
               signal &&
           ptrace(PTRACE_GETSIGINFO, thread, NULL, &information) == 0 &&
           information.si_code == SI_KERNEL &&
           g_hash_table_remove(tracer->awaited, GINT_TO_POINTER(thread));
}

bool tracer_resume(struct tracer *tracer, pid_t thread, int status)
{
    int event = status >> 16, signal = WSTOPSIG(status);
    bool is_job_stop = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
    long delivered = event || is_our_signal(tracer, thread, signal) ? 0 : signal;
    bool is_released =
        g_hash_table_remove(tracer->released, GINT_TO_POINTER(thread)) || tracer->releases_all;
    long failure = ptrace(is_released   ? PTRACE_DETACH
                          : is_job_stop ? PTRACE_LISTEN
                                        : PTRACE_CONT,
                          thread, NULL, delivered);
    /* A child that is not traced reports no other stops than those of job control. */
    return is_job_stop || (failure && !event);
}
