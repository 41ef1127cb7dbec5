#include "counters/translator/base/lock.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <time.h>

#include "counters/exact/records.h"
#include "counters/translator/base/thread.h"

/* A mutex's state is 0 or its holder, with or without CONTENDED. */
enum {
    CONTENDED = 1,
    ANY_THREAD = 2, /* of the process itself; a child of vfork has a higher number */
    THREAD_ALIGNMENT = 64,
    SPINS = 100,
};

void (*lock_on_takeover)(struct thread *dead);

static struct mutex lock;

static unsigned name_holder(const struct thread *thread)
{
    const uint64_t offset = (uint64_t)thread - EXACT_MEMORY_ADDRESS;
    return thread->process->is_vforked ? (unsigned)(offset / THREAD_ALIGNMENT) << 1 : ANY_THREAD;
}

/* NULL unless the holder is a child of the calling process, and has ended. */
static struct thread *find_dead_holder(unsigned state)
{
    if (state >> 1 == ANY_THREAD >> 1)
        return NULL;
    struct thread *holder =
        (struct thread *)(EXACT_MEMORY_ADDRESS + (uint64_t)(state >> 1) * THREAD_ALIGNMENT);
    const struct process *process = holder->process;
    if (!process->id || process->parent_id != kernel_call(SYS_getpid))
        return NULL;
    siginfo_t ended = {0};
    const long result = kernel_call(SYS_waitid, P_PID, process->id, &ended,
                                    WEXITED | WNOHANG | WNOWAIT | __WALL, NULL);
    return result == -ECHILD || ended.si_pid ? holder : NULL;
}

/* A parent holds the lock as it ends. One of the children that outlive it takes over. */
static bool inherits_lock(int parent_id)
{
    static atomic_bool is_inherited;
    const long now = parent_id ? kernel_call(SYS_getppid) : 0; /* 0 in a new namespace */
    return now && now != parent_id && !atomic_exchange(&is_inherited, true);
}

struct thread *mutex_take(struct mutex *mutex)
{
    const struct thread *thread = thread_current();
    const unsigned own = name_holder(thread);
    for (int spin = 0; spin < SPINS; spin++) {
        unsigned state = mutex->state;
        if (!state && atomic_compare_exchange_weak(&mutex->state, &state, own))
            return NULL;
        __asm__ volatile("pause");
    }
    /* The time limit also makes up for the wake-up that a killed child owes. */
    const struct timespec patience = {.tv_nsec = 100000000};
    for (;;) {
        unsigned state = mutex->state;
        if (!atomic_compare_exchange_weak(&mutex->state, &state, (state ? state : own) | CONTENDED))
            continue;
        if (!state)
            return NULL;
        state |= CONTENDED;
        if (kernel_call(SYS_futex, &mutex->state, FUTEX_WAIT_PRIVATE, state, &patience) !=
            -ETIMEDOUT)
            continue;
        struct thread *dead = find_dead_holder(state);
        if (dead && atomic_compare_exchange_strong(&mutex->state, &state, own | CONTENDED))
            return dead;
        if (mutex == &lock && inherits_lock(thread->process->parent_id)) {
            mutex->state = own | CONTENDED;
            return NULL;
        }
    }
}

void mutex_release(struct mutex *mutex)
{
    if (atomic_exchange(&mutex->state, 0) & CONTENDED)
        kernel_call(SYS_futex, &mutex->state, FUTEX_WAKE_PRIVATE, 1);
}

void lock_take(void)
{
    struct thread *dead = mutex_take(&lock);
    if (dead)
        lock_on_takeover(dead);
}

void lock_release(void)
{
    mutex_release(&lock);
}
