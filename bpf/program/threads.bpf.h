/* The maps of the BPF programs, and what all of them do with a thread: tell whether it is ours,
 * read its clock, and send its hits. */
#ifndef BPF_PROGRAM_THREADS_BPF_H
#define BPF_PROGRAM_THREADS_BPF_H

#include <asm/ptrace.h>
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "bpf/program/protocol.h"

/* The few members of kernel structures that the BPF programs read. libbpf finds their real places
 * in the running kernel's type information. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
    unsigned inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned level;
    struct upid numbers[1];
};

typedef struct {
    int counter;
} atomic_t;

struct signal_struct {
    atomic_t live;
    unsigned flags;
};

typedef struct {
    unsigned long sig[1];
} sigset_t;

struct thread_struct {
    unsigned long fsbase;
};

struct task_struct {
    unsigned __state;
    unsigned flags;
    unsigned ptrace;
    int exit_code;
    struct mm_struct *mm;
    struct task_struct *parent;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct signal_struct *signal;
    sigset_t blocked;
    struct thread_struct thread;
};

#pragma clang attribute pop

enum {
    DEEPEST_NAMESPACE = 32,
    CAPTURE_ROOM = 1 + LONGEST_STRING
};

struct probed_thread {
    __u32 process, id, image;
    bool has_lost, has_hits, is_counting, was_blocked;
    __u64 last_cookie, last_stack_pointer;
    __u64 silent_traps;
    __u64 switches;
    __u64 count_offset; /* what to add to the CPU's count while the thread runs */
    __u64 wait_start;
    /* A probe can be preempted, so it builds its hit here and not in a per-CPU buffer. */
    struct hit hit;
    char captured[MOST_CAPTURES * CAPTURE_ROOM];
};

#define MAP(name, kind, key_type, value_type, count, flags) \
    struct {                                                \
        __uint(type, BPF_MAP_TYPE_##kind);                  \
        __type(key, key_type);                              \
        __type(value, value_type);                          \
        __uint(max_entries, count);                         \
        __uint(map_flags, flags);                           \
    } name SEC(".maps")

MAP(state, ARRAY, __u32, struct shared_state, 1, BPF_F_MMAPABLE);
MAP(site_rules, ARRAY, __u32, struct site_rule, MOST_SITES, BPF_F_MMAPABLE);
MAP(operands, ARRAY, __u32, struct operand, MOST_OPERANDS, BPF_F_MMAPABLE);
MAP(tallies, ARRAY, __u32, struct tally, MOST_TALLIES, BPF_F_MMAPABLE);
MAP(images, HASH, __u32, __u32, MOST_PROCESSES, 0); /* by process: the tree that is followed */
MAP(losses, HASH, __u32, __u64, MOST_PROCESSES, 0); /* by image */
MAP(returns, LRU_HASH, struct return_key, __u32, MOST_RETURN_ADDRESSES, 0);
MAP(threads, TASK_STORAGE, int, struct probed_thread, 0, BPF_F_NO_PREALLOC);
MAP(counters, PERF_EVENT_ARRAY, int, int, 0, 0);
MAP(subtracted, PERF_EVENT_ARRAY, int, int, 0, 0);

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 20);
} hits SEC(".maps"), notices SEC(".maps");

static __always_inline void *look_up(void *map, __u32 key)
{
    return bpf_map_lookup_elem(map, &key);
}

/* A thread's id as the collector sees it, or 0 if it is outside the collector's namespace. */
static __noinline __u32 id_of(const struct shared_state *shared, struct task_struct *task)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    unsigned deepest = BPF_CORE_READ(pid, level);
    char *numbers = (char *)pid + bpf_core_field_offset(pid->numbers);
    for (unsigned level = 0; level <= DEEPEST_NAMESPACE; level++) {
        /* Clang 18 would fold the two bounds into one, in which the verifier of 6.1 finds none. */
        __asm__ volatile("" : "+r"(deepest));
        if (level > deepest)
            break;
        struct upid *number = (void *)(numbers + (__u64)level * bpf_core_type_size(struct upid));
        if (BPF_CORE_READ(number, ns, ns.inum) == shared->pid_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

static __always_inline __u32 process_of(const struct shared_state *shared, struct task_struct *task)
{
    return id_of(shared, BPF_CORE_READ(task, group_leader));
}

/* NULL for a thread of a process that is not followed. */
static __always_inline struct probed_thread *find_thread(struct shared_state *shared,
                                                         struct task_struct *task)
{
    struct probed_thread *thread = bpf_task_storage_get(&threads, task, 0, 0);
    if (thread)
        return thread;
    __u32 process = process_of(shared, task);
    __u32 *image = look_up(&images, process);
    if (!image)
        return 0;
    thread = bpf_task_storage_get(&threads, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!thread) {
        __sync_fetch_and_add(&shared->lost_notices, 1);
        return 0;
    }
    thread->process = process;
    thread->id = id_of(shared, task);
    thread->image = *image;
    return thread;
}

/* Set before loading, so that a kernel without the helper for counters takes everything else. */
const volatile bool reads_counters SEC(".rodata.counters") = false;

static __always_inline __u64 read_cpu_count(struct shared_state *shared)
{
    if (!reads_counters)
        return 0;
    /* Linux 6.12.122 lacks bpf_perf_event_read_value. This helper returns a count or -errno. */
    __s64 first = (__s64)bpf_perf_event_read(&counters, BPF_F_CURRENT_CPU), second = 0;
    if (shared->counter_events > 1)
        second = (__s64)bpf_perf_event_read(&subtracted, BPF_F_CURRENT_CPU);
    if (first >= 0 && second >= 0)
        return first - second;
    __sync_fetch_and_add(&shared->counter_failures, 1);
    return 0;
}

static __always_inline __u64 read_time(const struct shared_state *shared)
{
    return bpf_ktime_get_ns() + shared->clock_offset;
}

/* The time or the count of the running thread. */
static __always_inline __u64 read_clock(struct shared_state *shared,
                                        volatile struct probed_thread *thread)
{
    if (!shared->counter_events)
        return read_time(shared);
    __u64 count = 0;
    /* A switch between the two reads would pair one CPU's count with another's offset. */
    for (int attempt = 0; attempt < 3; attempt++) {
        __u64 switches = thread->switches;
        count = read_cpu_count(shared);
        if (!thread->is_counting)
            thread->count_offset = -count;
        count += thread->count_offset;
        if (switches == thread->switches)
            break;
    }
    thread->is_counting = true;
    return count;
}

static __always_inline void count_loss(__u32 image)
{
    __u64 none = 0;
    bpf_map_update_elem(&losses, &image, &none, BPF_NOEXIST);
    __u64 *lost = look_up(&losses, image);
    if (lost)
        __sync_fetch_and_add(lost, 1);
}

/* Waking the reader would double the cost of a hit, so the reader is left to its timer until the
 * ring starts to fill. */
static __always_inline void send_hit(const struct shared_state *shared,
                                     struct probed_thread *thread, struct hit *hit, __u64 size)
{
    hit->image = thread->image;
    hit->thread = thread->id;
    hit->silent_traps = thread->silent_traps;
    thread->silent_traps = 0;
    if (thread->has_lost)
        hit->roles |= ROLE_AFTER_LOSS;
    __u64 unread = bpf_ringbuf_query(&hits, BPF_RB_AVAIL_DATA);
    /* A wake-up ends in a switch, whose hit must not cause another. */
    bool wakes =
        unread >= shared->wake_threshold && !(hit->roles & (ROLE_BLOCKED | ROLE_PREEMPTED));
    thread->has_lost =
        bpf_ringbuf_output(&hits, hit, size, wakes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) != 0;
    thread->has_hits = true;
    if (thread->has_lost && hit->roles & ROLES_OF_EVENTS)
        count_loss(thread->image);
}

/* Completes and sends a notice. Returns whether the collector has been told, and is tracing the
 * task. */
static __always_inline bool send_notice(struct shared_state *shared, struct task_struct *task,
                                        const struct probed_thread *thread, struct notice *notice)
{
    notice->time = read_time(shared);
    notice->hits_sent = bpf_ringbuf_query(&hits, BPF_RB_PROD_POS);
    notice->process = thread->process;
    notice->thread = thread->id;
    notice->image = thread->image;
    notice->is_held = task->ptrace && process_of(shared, task->parent) == shared->collector;
    /* The thread's stop wakes the collector, which so waits for it before the slow work. */
    bool stops = notice->is_held && notice->signal;
    if (bpf_ringbuf_output(&notices, notice, sizeof *notice,
                           stops ? BPF_RB_NO_WAKEUP : BPF_RB_FORCE_WAKEUP) == 0)
        return notice->is_held;
    __sync_fetch_and_add(&shared->lost_notices, 1);
    return false;
}

#define NOTIFY(shared, task, thread, ...) \
    send_notice(shared, task, thread, &(struct notice){.type = __VA_ARGS__})

/* NULL once the recording has ended. */
static __always_inline struct shared_state *find_state(void)
{
    struct shared_state *shared = look_up(&state, 0);
    return shared && !shared->is_stopped ? shared : 0;
}

#endif
