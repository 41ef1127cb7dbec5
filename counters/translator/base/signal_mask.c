#include "counters/translator/base/signal_mask.h"

#include <stdatomic.h>

uint64_t signal_mask_set(uint64_t mask)
{
    uint64_t old;
    thread_current()->takes_faults = false;
    kernel_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &old, sizeof mask);
    return old;
}

/* The kernel does not say for whom a signal was, but only tgkill() gives this code. */
static bool is_for_thread(const siginfo_t *info)
{
    return info->si_code == SI_TKILL;
}

void signal_mask_defer(struct thread *thread, const siginfo_t *info)
{
    const int number = info->si_signo;
    siginfo_t *place =
        &thread->deferred[2 * ((number == SIGSEGV) + 2 * (number == SIGBUS)) + is_for_thread(info)];
    if (!place->si_signo) /* like the kernel, it keeps the first of each */
        *place = *info;
}

void signal_mask_requeue(struct thread *thread)
{
    for (size_t i = 0; i < COUNT_OF(thread->deferred); i++) {
        if (!thread->deferred[i].si_signo)
            continue;
        const siginfo_t info = thread->deferred[i];
        thread->deferred[i].si_signo = 0;
        atomic_signal_fence(memory_order_seq_cst);
        /* The kernel takes any siginfo_t only with the caller's own id. To the second call, that
         * stands for the process. */
        const long id = kernel_call(SYS_gettid);
        if (is_for_thread(&info))
            kernel_call(SYS_rt_tgsigqueueinfo, kernel_call(SYS_getpid), id, info.si_signo, &info);
        else
            kernel_call(SYS_rt_sigqueueinfo, id, info.si_signo, &info);
    }
}
