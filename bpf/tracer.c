/* When a tracer dies, the kernel delivers the signal that a thread has stopped for, unless the
 * tracer has waited for that stop. For a thread that blocks SIGURG the signal is SIGSTOP. So each
 * process has a fuse: a pipe whose two ends are mmrec's, and signal the process. Whichever end the
 * kernel closes first makes the other send SIGCONT, which cancels the SIGSTOP. */
#include "bpf/tracer.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CODE_SEGMENT_OF_64_BITS = 0x33,
    RESTART_UNLESS_HANDLED = 514, /* the kernel's ERESTARTNOHAND */
};

struct fuse {
    int ends[2];
};

static void defuse(void *pointer)
{
    struct fuse *fuse = pointer;
    for (size_t i = 0; i < G_N_ELEMENTS(fuse->ends); i++)
        fcntl(fuse->ends[i], F_SETFL, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(fuse->ends); i++)
        close(fuse->ends[i]);
    g_free(fuse);
}

void tracer_init(struct tracer *tracer)
{
    *tracer = (struct tracer){g_hash_table_new_full(NULL, NULL, NULL, g_free),
                              g_hash_table_new(NULL, NULL),
                              g_hash_table_new_full(NULL, NULL, NULL, defuse), false};
}

void tracer_finish(struct tracer *tracer)
{
    g_hash_table_unref(tracer->awaited);
    g_hash_table_unref(tracer->released);
    g_hash_table_unref(tracer->fuses);
}

bool tracer_seize(pid_t process)
{
    long options =
        PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC;
    return ptrace(PTRACE_SEIZE, process, NULL, options) == 0;
}

void tracer_guard(struct tracer *tracer, pid_t process)
{
    struct fuse fuse;
    if (g_hash_table_contains(tracer->fuses, GINT_TO_POINTER(process)) ||
        pipe2(fuse.ends, O_CLOEXEC) != 0)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(fuse.ends); i++) {
        fcntl(fuse.ends[i], F_SETOWN, process);
        fcntl(fuse.ends[i], F_SETSIG, SIGCONT);
        fcntl(fuse.ends[i], F_SETFL, O_ASYNC);
    }
    g_hash_table_insert(tracer->fuses, GINT_TO_POINTER(process), g_memdup2(&fuse, sizeof fuse));
}

void tracer_forget(struct tracer *tracer, pid_t process)
{
    g_hash_table_remove(tracer->fuses, GINT_TO_POINTER(process));
}

void tracer_await(struct tracer *tracer, const struct notice *notice)
{
    g_hash_table_insert(tracer->awaited, GUINT_TO_POINTER(notice->thread),
                        g_memdup2(notice, sizeof *notice));
}

void tracer_release(struct tracer *tracer, pid_t thread)
{
    g_hash_table_add(tracer->released, GINT_TO_POINTER(thread));
}

bool tracer_take_cause(struct tracer *tracer, pid_t thread, int status, struct notice *cause)
{
    const struct notice *notice = g_hash_table_lookup(tracer->awaited, GINT_TO_POINTER(thread));
    siginfo_t information;
    if (!notice || status >> 16 || (int)notice->signal != WSTOPSIG(status) ||
        ptrace(PTRACE_GETSIGINFO, thread, NULL, &information) != 0 ||
        information.si_code != SI_KERNEL)
        return false;
    *cause = *notice;
    return g_hash_table_remove(tracer->awaited, GINT_TO_POINTER(thread));
}

static bool waits_without_limit(const struct user_regs_struct *registers)
{
    switch (registers->orig_rax) {
    case SYS_semop:
        return true;
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return (int)registers->r10 < 0;
    case SYS_epoll_pwait2:
    case SYS_semtimedop:
        return !registers->r10;
    case SYS_rt_sigtimedwait:
        return !registers->rdx;
    case SYS_io_getevents:
        return !registers->r8;
    case SYS_io_uring_enter:
        return !(registers->r10 & IORING_ENTER_EXT_ARG);
    default:
        return false;
    }
}

/* The kernel wakes a traced thread even for a signal that it ignores, and all of a process's for
 * SIGCONT. Most calls then restart, but these fail. One with a time limit is left to fail: nothing
 * tells when it began, so a restart would make the program's timers late. */
static void restart_wait(pid_t thread)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &registers) == 0 && (long)registers.rax == -EINTR &&
        registers.cs == CODE_SEGMENT_OF_64_BITS && waits_without_limit(&registers))
        ptrace(PTRACE_POKEUSER, thread, offsetof(struct user_regs_struct, rax),
               (long)-RESTART_UNLESS_HANDLED);
}

bool tracer_resume(struct tracer *tracer, pid_t thread, int status, bool is_ours)
{
    int event = status >> 16, signal = WSTOPSIG(status);
    bool is_job_stop = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
    long delivered = event || is_ours ? 0 : signal;
    if (!event || (event == PTRACE_EVENT_STOP && !is_job_stop))
        restart_wait(thread);
    bool is_released =
        g_hash_table_remove(tracer->released, GINT_TO_POINTER(thread)) || tracer->releases_all;
    long failure = ptrace(is_released   ? PTRACE_DETACH
                          : is_job_stop ? PTRACE_LISTEN
                                        : PTRACE_CONT,
                          thread, NULL, delivered);
    /* A child that is not traced reports no other stops than those of job control. */
    return is_job_stop || (failure && !event);
}
