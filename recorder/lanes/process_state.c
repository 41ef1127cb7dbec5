/* Keeps the process's state in a page that fork zeroes. The kernel does that where it can, which
 * also covers clone() and _Fork(); the atfork handler does it elsewhere. */
#include "recorder/lanes/process_state.h"

static struct mmrec_process *_Atomic process;
static _Atomic uint32_t last_identity;

void mmrec_process_prepare_fork(void)
{
    if (process)
        process->has_forked = true;
}

/* Where the kernel has zeroed the page, a handler of the host's may have filled it again. */
void mmrec_process_forget_parent(void)
{
    if (process && process->has_forked)
        memset(process, 0, sizeof *process);
}

static void set_up(void)
{
    process = mmrec_system_map_unforked(sizeof *process);
}

struct mmrec_process *mmrec_process_get(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!process)
        MMREC_MARKED(futex, pthread_once(&once, set_up));
    return process;
}

uint32_t mmrec_process_identity(void)
{
    uint32_t none = 0;
    if (!process->identity)
        atomic_compare_exchange_strong(&process->identity, &none, ++last_identity);
    return process->identity;
}

void mmrec_process_add(struct mmrec_profiler *profiler)
{
    if (!mmrec_lock_take(&process->list_lock))
        return;
    profiler->next_open = process->open_profilers;
    __atomic_store_n(&process->open_profilers, profiler, __ATOMIC_RELAXED);
    mmrec_lock_release(&process->list_lock);
}

bool mmrec_process_remove(struct mmrec_profiler *profiler)
{
    if (!mmrec_lock_take(&process->list_lock))
        return false;
    struct mmrec_profiler **link = &process->open_profilers;
    while (*link && *link != profiler)
        link = &(*link)->next_open;
    if (*link)
        __atomic_store_n(link, profiler->next_open, __ATOMIC_RELAXED);
    mmrec_lock_release(&process->list_lock);
    return true;
}

bool mmrec_process_has_open_profilers(void)
{
    return process && __atomic_load_n(&process->open_profilers, __ATOMIC_RELAXED);
}

void mmrec_process_retire_flushers(bool spares_session)
{
    if (!process || !mmrec_lock_take(&process->list_lock))
        return;
    for (struct mmrec_profiler *open = process->open_profilers; open; open = open->next_open) {
        if (!(spares_session && open == process->session) && mmrec_lock_take(&open->control_lock)) {
            mmrec_flusher_order(&open->flusher, MMREC_ORDER_RETIRE, 0);
            mmrec_lock_release(&open->control_lock);
        }
    }
    mmrec_lock_release(&process->list_lock);
}
