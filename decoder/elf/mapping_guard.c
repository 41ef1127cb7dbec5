/* The handler can take no lock, so it walks a list that only grows. Removed guards are reused. */
#include "decoder/elf/mapping_guard.h"

#include <errno.h>
#include <glib.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

struct mapping_guard {
    _Atomic uintptr_t start;
    _Atomic size_t size; /* 0 while the guard is unused */
    atomic_bool has_faulted;
    struct mapping_guard *next;
    struct mapping_guard *next_unused;
};

static struct mapping_guard *_Atomic all_guards;
static struct mapping_guard *unused_guards;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_enabled;
static struct sigaction earlier_action;
static uintptr_t page_size;
static _Thread_local volatile sig_atomic_t reads_unknown_mapping;

static bool map_zeros(uintptr_t start, size_t size)
{
    return mmap((void *)start, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
           MAP_FAILED;
}

static bool replace_by_zeros(uintptr_t address)
{
    for (struct mapping_guard *guard = all_guards; guard; guard = guard->next) {
        const uintptr_t start = guard->start;
        const size_t size = guard->size;
        /* Another thread may have reused the guard between the two loads. */
        if (address - start >= size || guard->start != start)
            continue;
        guard->has_faulted = true;
        return map_zeros(start, size);
    }
    return reads_unknown_mapping && map_zeros(address - address % page_size, page_size);
}

static void handle_fault(int number, siginfo_t *fault, void *context)
{
    (void)context;
    const int saved = errno;
    if (fault->si_code != BUS_ADRERR || !replace_by_zeros((uintptr_t)fault->si_addr)) {
        sigaction(number, &earlier_action, NULL);
        raise(number);
    }
    errno = saved;
}

/* A command must inherit an ignored SIGBUS as it would without the profiler. */
static void restore_action(void)
{
    sigaction(SIGBUS, &earlier_action, NULL);
}

void mapping_guards_enable(void)
{
    const struct sigaction action = {.sa_sigaction = handle_fault, .sa_flags = SA_SIGINFO};
    if (atomic_exchange(&is_enabled, true))
        return;
    page_size = (uintptr_t)getpagesize();
    sigaction(SIGBUS, &action, &earlier_action);
    pthread_atfork(NULL, NULL, restore_action);
}

/* The kernel kills a thread that faults with the signal blocked. */
static void unblock_faults(void)
{
    if (!is_enabled)
        return;
    sigset_t faults;
    sigemptyset(&faults);
    sigaddset(&faults, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &faults, NULL);
}

struct mapping_guard *mapping_guard_add(const void *start, size_t size)
{
    unblock_faults();
    pthread_mutex_lock(&lock);
    struct mapping_guard *guard = unused_guards;
    if (guard) {
        unused_guards = guard->next_unused;
    } else {
        guard = g_new0(struct mapping_guard, 1);
        guard->next = all_guards;
        all_guards = guard;
    }
    pthread_mutex_unlock(&lock);
    guard->has_faulted = false;
    guard->start = (uintptr_t)start;
    guard->size = size;
    return guard;
}

void mapping_guard_remove(struct mapping_guard *guard)
{
    if (!guard)
        return;
    guard->size = 0;
    pthread_mutex_lock(&lock);
    guard->next_unused = unused_guards;
    unused_guards = guard;
    pthread_mutex_unlock(&lock);
}

bool mapping_guard_has_faulted(const struct mapping_guard *guard)
{
    return guard->has_faulted;
}

void mapping_guard_begin_unknown(void)
{
    unblock_faults();
    reads_unknown_mapping = true;
}

void mapping_guard_end_unknown(void)
{
    reads_unknown_mapping = false;
}
