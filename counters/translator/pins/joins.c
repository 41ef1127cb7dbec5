#include "counters/translator/pins/joins.h"

#include <linux/futex.h>
#include <time.h>

enum join_state {
    RUNNING,
    AWAITED,
    LINGERING,
};

/* A detached thread is never waited for, and a program may poll for a thread's end. */
enum {
    MOST_LINGERING = 64,
    MOST_SLEEPS = 10,
    MOST_SECONDS = 30,
};

struct thread *newest_thread;

static _Atomic unsigned lingering, sleeps;

static void release(struct thread *thread)
{
    const bool lingers = thread->join_state == LINGERING;
    thread->join_state = AWAITED;
    if (lingers) {
        lingering--;
        kernel_call(SYS_futex, &thread->join_state, FUTEX_WAKE_PRIVATE, 1);
    }
}

void joins_release_all(void)
{
    while (lingering) {
        uint64_t word = 0;
        lock_take();
        for (struct thread *thread = newest_thread; thread && !word; thread = thread->older) {
            if (thread->is_alive && thread->join_state == LINGERING) {
                word = thread->join_word;
                release(thread);
            }
        }
        lock_release();
        /* The kernel wakes only one waiter, which must be the program's. */
        for (uint32_t first = 0, id = 0;
             word && guest_read(&id, word, sizeof id) && id && (!first || id == first); first = id)
            kernel_call(SYS_sched_yield);
    }
    sleeps = 0;
}

/* The kernel frees a robust mutex only when its holder has really gone. */
static bool holds_robust_mutex(void)
{
    uint64_t head = 0, first = 0;
    size_t size;
    return !kernel_call(SYS_get_robust_list, 0, &head, &size) && head &&
           guest_read(&first, head, sizeof first) && first != head;
}

void joins_linger(struct thread *thread)
{
    if (!thread->join_word || holds_robust_mutex())
        return;
    if (lingering >= MOST_LINGERING)
        joins_release_all();
    lock_take();
    if (thread->join_state == RUNNING) {
        thread->join_state = LINGERING;
        lingering++;
    }
    lock_release();
    while (thread->join_state == LINGERING &&
           kernel_call(SYS_futex, &thread->join_state, FUTEX_WAIT_PRIVATE, LINGERING,
                       &(struct timespec){.tv_sec = MOST_SECONDS}) != -ETIMEDOUT)
        continue;
    lock_take();
    release(thread);
    lock_release();
}

bool joins_before_call(const struct system_call *call)
{
    const long number = call->number;
    const bool is_sleep = number == SYS_nanosleep || number == SYS_clock_nanosleep ||
                          number == SYS_sched_yield ||
                          ((number == SYS_select || number == SYS_pselect6) && !call->arguments[0]);
    if (number == SYS_unshare || number == SYS_setns ||
        (is_sleep && lingering && ++sleeps >= MOST_SLEEPS))
        joins_release_all();
    /* The kernel's wake-up at a thread's end is not a private one. */
    const int operation = (int)call->arguments[1] & ~FUTEX_CLOCK_REALTIME;
    if (number != SYS_futex || (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET))
        return false;
    bool is_join = false;
    lock_take();
    for (struct thread *thread = newest_thread; thread; thread = thread->older) {
        if (thread->is_alive && thread->join_word == call->arguments[0]) {
            release(thread);
            is_join = true;
        }
    }
    lock_release();
    return is_join;
}

void joins_forget_threads(void)
{
    newest_thread = NULL;
    lingering = 0;
}
