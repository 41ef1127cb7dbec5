#include "counters/translator/system/stops.h"

#include <linux/futex.h>
#include <time.h>

#include "counters/translator/base/link.h"
#include "counters/translator/pins/joins.h"

#define REQUEST_MARK ((void *)ZONE_TRANSLATOR)

enum {
    /* Together they take at least a second. */
    PAUSE_NANOSECONDS = 250000,
    MOST_PAUSES = 4000,
};

bool stops_is_request(const siginfo_t *info)
{
    return info->si_signo == STOP_SIGNAL && info->si_code == SI_QUEUE &&
           info->si_ptr == REQUEST_MARK;
}

void stops_unsettle(struct thread *thread)
{
    for (;;) {
        /* Either the stopper sees this store, or this thread sees the stopper's. */
        thread->is_settled = false;
        if (!thread->process->is_stopping)
            return;
        stops_settle(thread);
        kernel_call(SYS_futex, &thread->process->is_stopping, FUTEX_WAIT_PRIVATE, true, NULL);
    }
}

void stops_await_end(struct thread *thread)
{
    while (thread->process->is_stopping) {
        lock_release();
        stops_unsettle(thread);
        lock_take();
    }
}

static const struct thread *find_running(const struct thread *from, const struct thread *stopper)
{
    while (from && (from == stopper || from->process != stopper->process || !from->is_alive ||
                    from->is_settled))
        from = from->older;
    return from;
}

void stops_begin(struct thread *thread)
{
    stops_await_end(thread);
    if (!link_is_open())
        return;
    thread->process->is_stopping = true;
    siginfo_t request = {.si_signo = STOP_SIGNAL, .si_code = SI_QUEUE};
    request.si_ptr = REQUEST_MARK;
    for (const struct thread *other = find_running(newest_thread, thread); other;
         other = find_running(other->older, thread))
        kernel_call(SYS_rt_tgsigqueueinfo, kernel_call(SYS_getpid), other->id, STOP_SIGNAL,
                    &request);
    while (thread->stop_pauses <= MOST_PAUSES && find_running(newest_thread, thread)) {
        if (thread->stop_pauses++ == MOST_PAUSES) {
            link_tell(EXACT_INCOMPLETE, 0,
                      "ended with a running thread that did not take signal 33 within a second, "
                      "so that thread's last instructions are missing; end such threads first");
            return;
        }
        lock_release();
        kernel_call(SYS_nanosleep, &(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
        lock_take();
    }
}

void stops_end(struct thread *thread, bool is_retried)
{
    if (!is_retried)
        thread->stop_pauses = 0;
    thread->process->is_stopping = false;
    kernel_call(SYS_futex, &thread->process->is_stopping, FUTEX_WAKE_PRIVATE, INT32_MAX);
}
