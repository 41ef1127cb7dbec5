/* A wait's start and end are known, but its stack only if a tick of the sampler catches the thread
 * in it. Every long wait is caught. A short one is caught by a chance that grows with its length,
 * so it is a fair sample of the thread's short waits, and it gets the time of those that were not
 * caught. A preempted thread cannot be inspected, and its latest sample gives the stack. */
#include "tools/record/sampler/tasks/waits.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "counters/clock.h"
#include "tools/record/base/procfs.h"
#include "tools/record/sampler/tasks/reporting.h"

#define UNKNOWN_WAIT MM_FRAME_WAIT_PREFIX "]"

enum {
    INSPECTIONS_PER_TICK = 4,
    NEAR_PERIODS = 3,
    LONGEST_INSPECTION = 2 * MMREC_MILLISECOND, /* of all the others in one tick */
    LONG_WAIT = 20 * MMREC_MILLISECOND,
    LONG_PREEMPTION = 2 * MMREC_MILLISECOND,
    FLUSH_AGE = 500 * MMREC_MILLISECOND,
    POLLING_ERROR = 10 * MMREC_MILLISECOND, /* a polled thread's figures lag by up to a tick */
/* Bits of perf's register mask. */
#ifdef __aarch64__
    STACK_POINTER = 31,
#else
    STACK_POINTER = 7,
#endif
    PROGRAM_COUNTER = STACK_POINTER + 1,
};

static const char *name_wait(const struct task *thread, long call)
{
    static const char *const names[] = {
#define SYSTEM_CALL(name) [SYS_##name & 0xfff] = MM_FRAME_WAIT_PREFIX " " #name "]",
#include "tools/record/sampler/tasks/system_call_list.h"
#undef SYSTEM_CALL
    };
    struct process_status status;
    if (call < 0 && procfs_read_thread_status(thread->process->id, thread->id, &status))
        return g_ascii_tolower(status.state) == 't' ? MM_FRAME_WAIT_PREFIX " stopped]"
                                                    : MM_FRAME_WAIT_PREFIX " page fault]";
    const bool is_known = (size_t)call < G_N_ELEMENTS(names) && !thread->process->is_32_bit;
    return is_known && names[call] ? names[call] : UNKNOWN_WAIT;
}

static void leave_queue(struct tasks *tasks, struct task *thread)
{
    if (g_steal_pointer(&thread->waits.link.data))
        g_queue_unlink(&tasks->uninspected, &thread->waits.link);
}

static void join_queue(struct tasks *tasks, struct task *thread)
{
    if (thread->waits.link.data || thread->is_hidden || tasks->counts_events)
        return;
    thread->waits.link.data = thread;
    g_queue_push_tail_link(&tasks->uninspected, &thread->waits.link);
}

/* /proc/TID/syscall has "running", or a call's number, its arguments, the stack pointer and the
 * program counter. It is read twice, since the stack means nothing if the thread has moved
 * meanwhile. */
static void inspect(struct tasks *tasks, struct task *thread)
{
    const struct task_group *process = thread->process;
    g_autofree char *text = procfs_read(thread->id, "syscall", NULL);
    g_auto(GStrv) words = g_strsplit(text ? text : "", " ", 0);
    const guint count = g_strv_length(words);
    if (count < 3 || process->is_launcher)
        return;
    const uint64_t registers[] = {GUINT64_TO_LE(strtoull(words[count - 2], NULL, 16)),
                                  GUINT64_TO_LE(strtoull(words[count - 1], NULL, 16))};
    const struct task_sample sample = {
        .user = {.abi = process->is_32_bit ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64,
                 .register_mask = UINT64_C(1) << STACK_POINTER | UINT64_C(1) << PROGRAM_COUNTER,
                 .registers = (const uint8_t *)registers,
                 .is_blocked = true}};
    struct journal_entry *entry = reporting_unwind(tasks, thread, &sample);
    g_autofree char *again = entry ? procfs_read(thread->id, "syscall", NULL) : NULL;
    if (!entry || g_strcmp0(again, text) != 0) {
        journal_entry_destroy(entry);
        return;
    }
    entry->cost.leaf = name_wait(thread, strtol(words[0], NULL, 10));
    thread->waits.caught = entry;
    thread->waits.caught_at = mmrec_monotonic_now();
    tasks->totals.blockings += thread->state != THREAD_BLOCKED;
    thread->state = THREAD_BLOCKED;
}

void waits_inspect(struct tasks *tasks, uint64_t now)
{
    const uint64_t deadline = mmrec_monotonic_now() + LONGEST_INSPECTION;
    for (unsigned count = 0; tasks->uninspected.head; count++) {
        struct task *thread = tasks->uninspected.head->data;
        const bool is_long = thread->waits.since + LONG_WAIT / 2 < now;
        if (count >= INSPECTIONS_PER_TICK && (!is_long || mmrec_monotonic_now() > deadline))
            return;
        leave_queue(tasks, thread);
        inspect(tasks, thread);
    }
}

static struct journal_entry *copy_caught(const struct journal_entry *caught)
{
    struct journal_entry *copy = journal_entry_create(caught, caught->cost.user_count);
    memcpy(copy->addresses, caught->addresses, caught->cost.user_count * sizeof *copy->addresses);
    return copy;
}

/* A thread that has run for long without a sample is in the kernel, and may be far from its latest
 * sample's stack. */
static bool is_near_sample(const struct task *thread)
{
    return thread->since_sample < NEAR_PERIODS * thread->process->accounting.period;
}

static void add_preemption(struct task *thread, int64_t length)
{
    *(is_near_sample(thread) ? &thread->waits.preempted : &thread->waits.preempted_unseen) +=
        length;
}

static struct journal_entry *make_preemption(bool is_on_last_stack)
{
    struct journal_entry *entry = reporting_make_row(MM_FRAME_NOT_SAMPLED, MM_FRAME_WAIT_FOR_CPU);
    entry->cost.is_on_last_stack = is_on_last_stack;
    return entry;
}

/* A sum of waits has no place on the timeline. */
static void report(struct tasks *tasks, struct task *thread, struct journal_entry *entry,
                   uint64_t start, int64_t length, bool is_sum)
{
    entry->cost.is_wait = true;
    entry->cost.is_untimed = is_sum;
    entry->cost.count = 0;
    reporting_add(tasks, thread, entry, start, tasks->counts_events ? 0 : length);
}

static void report_blocking(struct tasks *tasks, struct task *thread, uint64_t end)
{
    struct thread_waits *waits = &thread->waits;
    const int64_t length = (int64_t)(end - waits->since);
    const bool is_long = waits->is_long || length >= LONG_WAIT;
    if (!waits->caught && !is_long) {
        waits->uncaught += length;
        return;
    }
    report(tasks, thread,
           waits->caught ? copy_caught(waits->caught)
                         : reporting_make_row(MM_FRAME_NOT_SAMPLED, UNKNOWN_WAIT),
           waits->since, length, false);
    /* A polled wait has begun up to a tick before it was caught. */
    const int64_t head = thread->is_switched || waits->is_long ? 0 : POLLING_ERROR / 2;
    const int64_t added = is_long ? MIN(waits->uncaught, head) : waits->uncaught;
    if (waits->caught && added > 0) {
        report(tasks, thread, copy_caught(waits->caught), waits->since, added, true);
        waits->uncaught -= added;
    }
}

static void report_present_wait(struct tasks *tasks, struct task *thread, uint64_t end)
{
    struct thread_waits *waits = &thread->waits;
    if (end <= waits->since)
        return;
    const int64_t length = (int64_t)(end - waits->since);
    if (thread->state == THREAD_BLOCKED)
        report_blocking(tasks, thread, end);
    else if (thread->state == THREAD_PREEMPTED &&
             (length < LONG_PREEMPTION || !thread->process->has_command))
        add_preemption(thread, length);
    else if (thread->state == THREAD_PREEMPTED)
        report(tasks, thread, make_preemption(is_near_sample(thread)), waits->since, length, false);
    waits->since = end;
}

void waits_switch(struct tasks *tasks, struct task *thread, enum thread_state state, uint64_t time)
{
    struct thread_waits *waits = &thread->waits;
    /* The thread had woken before it was inspected, so the stack is that of a later wait. */
    if (thread->is_switched && time < waits->caught_at)
        g_clear_pointer(&waits->caught, journal_entry_destroy);
    report_present_wait(tasks, thread, time);
    g_clear_pointer(&waits->caught, journal_entry_destroy);
    leave_queue(tasks, thread);
    waits->is_long = false;
    thread->state = state;
    if (state == THREAD_BLOCKED)
        join_queue(tasks, thread);
}

/* A polled thread counts as running until an inspection finds it blocked. */
void waits_poll(struct tasks *tasks, struct task *thread, uint64_t time, uint64_t queued_time)
{
    struct thread_waits *waits = &thread->waits;
    const int64_t ran = waits->unpolled;
    const uint64_t before = MAX(waits->polled_at, waits->since);
    const int64_t queued = queued_time > waits->queued_time && waits->polled_at
                               ? (int64_t)(queued_time - waits->queued_time)
                               : 0;
    const int64_t blocked = (int64_t)(MAX(time, before) - before) - ran - queued;
    waits->polled_at = time;
    waits->unpolled = 0;
    waits->queued_time = queued_time;
    add_preemption(thread, queued);
    if (thread->state == THREAD_BLOCKED && !ran && !queued)
        return;
    if (thread->state == THREAD_BLOCKED) {
        waits_switch(tasks, thread, THREAD_RUNNING, before + (uint64_t)MAX(blocked, 0));
        waits->uncaught += MIN(blocked, 0);
    } else {
        waits->uncaught += blocked;
    }
    waits->since = time;
    join_queue(tasks, thread);
}

void waits_restart(struct task *thread, uint64_t time)
{
    thread->waits.since = time;
    thread->waits.uncaught = thread->waits.preempted = thread->waits.preempted_unseen = 0;
}

static void report_sums(struct tasks *tasks, struct task *thread, uint64_t time, int64_t kept)
{
    struct thread_waits *waits = &thread->waits;
    if (waits->preempted)
        report(tasks, thread, make_preemption(true), time, waits->preempted, true);
    if (waits->preempted_unseen)
        report(tasks, thread, make_preemption(false), time, waits->preempted_unseen, true);
    waits->preempted = waits->preempted_unseen = 0;
    if (waits->uncaught > kept) {
        report(tasks, thread, reporting_make_row(MM_FRAME_NOT_SAMPLED, UNKNOWN_WAIT), time,
               waits->uncaught - kept, true);
        waits->uncaught = kept;
    }
}

void waits_flush(struct tasks *tasks, struct task *thread, uint64_t now)
{
    struct thread_waits *waits = &thread->waits;
    if (waits->since + FLUSH_AGE <= now && waits->caught_at < now && !waits->link.data) {
        report_present_wait(tasks, thread, now);
        waits->is_long = true;
    }
    report_sums(tasks, thread, now, FLUSH_AGE / 2);
}

void waits_finish(struct tasks *tasks, struct task *thread, uint64_t time)
{
    if (!thread->is_switched)
        waits_poll(tasks, thread, time, thread->waits.queued_time);
    waits_switch(tasks, thread, THREAD_RUNNING, time);
    report_sums(tasks, thread, time, thread->is_switched ? 0 : POLLING_ERROR);
}
