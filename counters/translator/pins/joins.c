#include "counters/translator/pins/joins.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <time.h>

#include "counters/translator/base/guest.h"

enum join_state {
    RUNNING,
    AWAITED,
    LINGERING,
};

/* A detached thread is never waited for, and a program may poll for a thread's end. */
enum {
    MOST_LINGERING = 64,
    MOST_CALLS = 10000, /* of the other threads */
    CALLS_FOR_A_SLEEP = 1000,
    MOST_SECONDS = 10,
};

struct thread *newest_thread;

static _Atomic unsigned lingering, calls;

/* A parent that computes, or spins until its child runs, holds it for this much CPU time. */
#define LONGEST_HOLD 5000000
/* A parent may also sleep in a page fault that its child has to serve. These take 2 s. */
#define MOST_HOLD_WAITS 800

static int64_t read_cpu_time(int clock)
{
    struct timespec time;
    return kernel_call(SYS_clock_gettime, clock, &time) ? INT64_MAX
                                                        : time.tv_sec * 1000000000 + time.tv_nsec;
}

void joins_hold(struct thread *parent, struct thread *child)
{
    enum {
        OF_A_THREAD = 6 /* the kernel's CPUCLOCK_PERTHREAD_MASK | CPUCLOCK_SCHED */
    };
    if (!child->join_word)
        return;
    child->holder = parent;
    child->holder_gate = parent->gate;
    child->holder_clock = (int)(~(uint32_t)kernel_call(SYS_gettid) << 3 | OF_A_THREAD);
    parent->cloned_at = read_cpu_time(child->holder_clock);
    parent->held_count++;
}

void joins_await_start(const struct thread *thread)
{
    const struct thread *parent = thread->holder;
    for (int waits = 0; parent && parent->gate == thread->holder_gate && waits < MOST_HOLD_WAITS &&
                        read_cpu_time(thread->holder_clock) - parent->cloned_at < LONGEST_HOLD;
         waits++)
        kernel_call(SYS_futex, &parent->gate, FUTEX_WAIT_PRIVATE, thread->holder_gate,
                    &(struct timespec){.tv_nsec = LONGEST_HOLD / 2});
}

void joins_start_children(struct thread *parent, long number)
{
    const bool is_creating = number == SYS_mmap || number == SYS_mprotect || number == SYS_brk ||
                             number == SYS_rt_sigprocmask || number == SYS_clone ||
                             number == SYS_clone3;
    if (!parent->held_count || (is_creating && parent->held_count < MOST_LINGERING))
        return;
    parent->held_count = 0;
    parent->gate++;
    kernel_call(SYS_futex, &parent->gate, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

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
        uint32_t id = 0;
        lock_take();
        for (struct thread *thread = newest_thread; thread && !word; thread = thread->older) {
            if (thread->is_alive && thread->join_state == LINGERING) {
                word = thread->join_word;
                guest_read(&id, word, sizeof id);
                release(thread);
            }
        }
        lock_release();
        /* The kernel wakes only one waiter, which must be the program's. So this only has it
         * compare the word. */
        while (id &&
               !kernel_call(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, word, (uint64_t)id))
            kernel_call(SYS_sched_yield);
    }
    calls = 0;
}

bool joins_make_room(void)
{
    if (!lingering)
        return false;
    joins_release_all();
    /* The kernel counts a thread for a moment after it has cleared its word. */
    kernel_call(SYS_nanosleep, &(struct timespec){.tv_nsec = 10000000}, NULL);
    return true;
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
        if (!lingering++)
            calls = 0;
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
        (lingering && atomic_fetch_add(&calls, is_sleep ? CALLS_FOR_A_SLEEP : 1) >= MOST_CALLS))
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
