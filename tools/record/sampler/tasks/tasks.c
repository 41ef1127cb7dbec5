#include "tools/record/sampler/tasks/tasks.h"

#include "counters/clock.h"
#include "tools/record/base/folder.h"
#include "tools/record/base/message.h"
#include "tools/record/base/procfs.h"
#include "tools/record/base/program_title.h"
#include "tools/record/sampler/tasks/cpu_accounting.h"
#include "tools/record/sampler/tasks/reporting.h"
#include "tools/record/sampler/tasks/sample_source.h"
#include "tools/record/sampler/tasks/task_table.h"
#include "tools/record/sampler/tasks/waits.h"

enum {
    SETTLING_PERIOD = 250 * MMREC_MILLISECOND,
    STRAY_SAMPLES = 2, /* that a shell may get by chance, on its way to the real program */
};

static void fork_process(struct tasks *tasks, struct task_moment child, struct task_group *parent)
{
    if (task_table_look_up(tasks, child.process)) /* the end of its namesake was missed */
        task_table_end_process(tasks, task_table_look_up(tasks, child.process), child.time);
    if (!parent || task_table_look_up(tasks, child.process))
        return;
    tasks->has_forked = true;
    reporting_read_command(parent);
    struct task_group *process = task_table_add_process(tasks, child.process, child.time);
    process->parent = parent->id;
    process->name = g_strdup(parent->name);
    process->arguments = g_strdupv(parent->arguments);
    process->files[0] = g_strdup(parent->files[0]);
    process->files[1] = g_strdup(parent->files[1]);
    process->has_command = true;
    process->is_32_bit = parent->is_32_bit;
    process->held = g_ptr_array_new_with_free_func(journal_entry_destroy);
    resolver_fork(tasks->resolver, parent->space, process->space, child.time);
    JOURNAL_ADD(tasks->journal, ENTRY_FORK, child.process, .time = child.time,
                .number = parent->id);
}

void tasks_fork(struct tasks *tasks, struct task_moment child, uint32_t parent_process,
                uint32_t parent_thread)
{
    struct task_group *parent = task_table_look_up(tasks, parent_process);
    tasks->totals.starts_and_ends++;
    if (child.process != parent_process)
        fork_process(tasks, child, parent);
    const struct task *creator =
        parent ? g_hash_table_lookup(parent->threads, GUINT_TO_POINTER(parent_thread)) : NULL;
    struct task *thread = task_table_find_thread(tasks, child);
    if (!creator || creator == thread)
        return;
    thread->is_hidden = creator->is_hidden;
    thread->is_switched = creator->is_switched;
    reporting_name_thread(tasks, thread, creator->name);
    if (thread->is_switched)
        waits_switch(tasks, thread, THREAD_PREEMPTED, child.time);
}

void tasks_exec(struct tasks *tasks, struct task_moment at, const char *name)
{
    struct task_group *process = task_table_find_process(tasks, at);
    /* A thread other than the first takes over the first's id, once that one has ended. */
    bool is_switched = false;
    FOR_EACH_VALUE (struct task, thread, process->threads)
        is_switched |= thread->is_switched;
    const uint64_t cpu_time = task_table_find_thread(tasks, at)->cpu_time;
    task_table_end_program(tasks, process, at.time);
    resolver_exec(tasks->resolver, process->space);
    JOURNAL_ADD(tasks->journal, ENTRY_EXEC, process->id);
    STACK_FEED_ADD(tasks->feed, FEED_PROGRAM, process->id, .time = at.time);

    if (process->id == tasks->root && tasks->totals.samples <= STRAY_SAMPLES)
        tasks->samples_before_exec = tasks->totals.samples;
    process->start = at.time;
    process->name = g_strdup(name);
    process->arguments = process->is_launcher ? g_strdupv(tasks->command) : NULL;
    process->has_command = process->is_launcher;
    process->is_loading = true;
    if (program_is_loader(name)) /* its own name comes with its arguments or its second mapping */
        process->held = g_ptr_array_new_with_free_func(journal_entry_destroy);
    process->is_launcher = process->is_32_bit = process->is_escaped = process->has_ended = false;
    struct task *thread = task_table_find_thread(tasks, at);
    thread->is_switched = is_switched;
    thread->cpu_time = cpu_time;
    reporting_read_command(process);
}

void tasks_set_command(struct tasks *tasks, uint32_t id, const char *arguments, size_t size)
{
    struct task_group *process = task_table_look_up(tasks, id);
    if (process && size)
        reporting_set_command(process, arguments, size);
}

void tasks_name_thread(struct tasks *tasks, struct task_moment at, const char *name)
{
    reporting_name_thread(tasks, task_table_find_thread(tasks, at), name);
}

/* The kernel takes perf events away from a process that gains privileges, as if it had ended
 * between its exec and its first mapping. */
static bool follow_escape(struct tasks *tasks, struct task_moment at)
{
    static const char reason[] =
        "is set-user-ID, has capabilities or is unreadable, so the kernel "
        "hides it and its children from the sampler; run a plain copy of it";
    struct task_group *process = task_table_look_up(tasks, at.process);
    struct process_status status;
    if (!procfs_read_status(at.process, &status) || status.is_exiting) {
        if (process->is_loading && !process->files[0])
            tasks_note_gap(tasks, at.process, reason);
        return false;
    }
    at.thread = at.process;
    tasks_exec(tasks, at, status.name);
    g_hash_table_remove_all(process->threads);
    process->is_escaped = true;
    tasks_note_gap(tasks, at.process, reason);
    return true;
}

void tasks_exit(struct tasks *tasks, struct task_moment at)
{
    struct task_group *process = task_table_look_up(tasks, at.process);
    if (!process || process->has_ended)
        return;
    struct task *thread = task_table_find_thread(tasks, at);
    cpu_accounting_advance(tasks, thread, at.time);
    if (g_hash_table_size(process->threads) > 1 || process->gone_at) {
        tasks->totals.starts_and_ends++;
        task_table_end_thread(tasks, thread, at.time);
    } else if (!thread->is_switched || !follow_escape(tasks, at)) {
        tasks_exit_process(tasks, at.process, at.time);
    }
}

void tasks_exit_process(struct tasks *tasks, uint32_t id, uint64_t time)
{
    struct task_group *process = task_table_look_up(tasks, id);
    if (!process || process->has_ended)
        return;
    tasks->totals.starts_and_ends++;
    task_table_end_process(tasks, process, time);
}

void tasks_map(struct tasks *tasks, struct task_moment at, const struct mapping *mapping)
{
    task_table_map(tasks, task_table_find_process(tasks, at), at.time, mapping);
}

bool tasks_map_listed(struct tasks *tasks, struct task_moment at, const char *text)
{
    return task_table_map_listed(tasks, task_table_find_process(tasks, at), at.time, text);
}

bool tasks_is_mapped(struct tasks *tasks, uint32_t id, uint64_t address)
{
    const struct task_group *process = task_table_look_up(tasks, id);
    return process && resolver_is_mapped(process->space, address);
}

void tasks_add_sample(struct tasks *tasks, struct task_moment at, const struct task_sample *sample)
{
    struct task *thread = task_table_find_thread(tasks, at);
    if (thread->is_switched && thread->state != THREAD_RUNNING) /* a switch was missed */
        tasks_switch(tasks, at, THREAD_RUNNING);
    cpu_accounting_advance(tasks, thread, at.time);
    if (!tasks->is_recording || thread->is_hidden || thread->process->is_launcher)
        return;
    if (!thread->process->files[0] && !thread->process->is_loading) /* its fork was missed */
        task_table_map_listed(tasks, thread->process, at.time, NULL);
    struct journal_entry *entry = reporting_unwind(tasks, thread, sample);
    tasks->totals.samples++;
    tasks->totals.cut_samples += entry && entry->cost.root;
    if (entry)
        reporting_feed(tasks, thread, entry, at.time);
    if (entry)
        reporting_add(
            tasks, thread, entry, at.time,
            cpu_accounting_charge(tasks, thread, (int64_t)sample->period, sample->kernel_count));
}

void tasks_switch(struct tasks *tasks, struct task_moment at, enum thread_state state)
{
    struct task *thread = task_table_find_thread(tasks, at);
    cpu_accounting_advance(tasks, thread, at.time);
    thread->is_switched = true;
    tasks->totals.blockings += state == THREAD_BLOCKED;
    waits_switch(tasks, thread, state, at.time);
}

void tasks_set_cpu_time(struct tasks *tasks, struct task_moment at, uint64_t cpu_time)
{
    struct task *thread = task_table_find_thread(tasks, at);
    cpu_accounting_advance(tasks, thread, at.time);
    thread->process->is_polled = true;
    if (cpu_time <= thread->cpu_time)
        return;
    cpu_accounting_add_time(tasks, thread, (int64_t)(cpu_time - thread->cpu_time));
    thread->waits.unpolled += (int64_t)(cpu_time - thread->cpu_time);
    thread->cpu_time = cpu_time;
}

void tasks_poll_thread(struct tasks *tasks, struct task_moment at, uint64_t cpu_time,
                       uint64_t queued_time)
{
    tasks_set_cpu_time(tasks, at, cpu_time);
    waits_poll(tasks, task_table_find_thread(tasks, at), at.time, queued_time);
}

void tasks_poll_process(struct tasks *tasks, uint32_t id, uint64_t system_time)
{
    struct task_group *process = task_table_look_up(tasks, id);
    if (process)
        process->accounting.system_time =
            MAX(process->accounting.system_time, (int64_t)system_time);
}

void tasks_set_usage(struct tasks *tasks, uint32_t id, uint64_t user_time, uint64_t system_time)
{
    struct task_group *process = task_table_look_up(tasks, id);
    if (process)
        cpu_accounting_set_usage(process, user_time, system_time);
}

void tasks_add_lost(struct tasks *tasks, uint32_t id, uint64_t count)
{
    struct task_group *process = task_table_look_up(tasks, id);
    if (!process || process->is_launcher)
        process = task_table_look_up(tasks, tasks->root);
    if (!tasks->is_recording)
        return;
    if (!tasks->lost_time)
        say("samples are being lost, since mmrec gets too little of a CPU; their cost will be [not "
            "sampled]. Use a lower --rate, or run the command under nice -n 19");
    tasks->lost_time += (int64_t)(count * tasks->period);
    reporting_open(tasks, process);
    JOURNAL_ADD(tasks->journal, ENTRY_LOST, process->id, .number = count);
}

void tasks_note_gap(struct tasks *tasks, uint32_t id, const char *reason)
{
    struct task_group *process = task_table_look_up(tasks, id)
                                     ? task_table_look_up(tasks, id)
                                     : task_table_look_up(tasks, tasks->root);
    if (process->is_launcher) /* the source cannot even tell of the exec */
        tasks_exec(tasks, (struct task_moment){process->id, process->id, process->start},
                   tasks->command[0]);
    reporting_open(tasks, process);
    tasks->has_gap_at_root |= id == tasks->root;
    g_autofree char *sentence = g_strconcat(process->program, " ", reason, NULL);
    reporting_doubt(tasks, process, BUILDER_INCOMPLETE, sentence);
    if (g_hash_table_add(tasks->gaps, g_strdup(reason)))
        say("%s", sentence);
}

struct task_totals tasks_totals(const struct tasks *tasks)
{
    return tasks->totals;
}

void tasks_set_period(struct tasks *tasks, uint64_t period)
{
    tasks->period = period;
}

/* Brings the threads into line with /proc, and returns whether any is left. */
static bool list_threads(struct tasks *tasks, struct task_group *process, uint64_t time)
{
    g_autoptr(GArray) ids = procfs_list_threads(process->id);
    for (guint i = 0; i < ids->len; i++)
        task_table_find_thread(
            tasks, (struct task_moment){process->id, g_array_index(ids, uint32_t, i), time});
    g_autoptr(GList) threads = g_hash_table_get_values(process->threads);
    for (const GList *link = threads; link; link = link->next) {
        struct task *thread = link->data;
        struct process_status status;
        if (!procfs_read_thread_status(process->id, thread->id, &status) || status.is_exiting) {
            task_table_end_thread(tasks, thread, time);
            continue;
        }
        reporting_name_thread(tasks, thread, status.name);
        tasks_switch(tasks, (struct task_moment){process->id, thread->id, time},
                     status.state == 'R' ? THREAD_RUNNING : THREAD_BLOCKED);
    }
    return g_hash_table_size(process->threads);
}

void tasks_join(struct tasks *tasks, uint32_t id, uint64_t time)
{
    struct task_group *process = task_table_find_process(tasks, (struct task_moment){id, id, time});
    task_table_map_listed(tasks, process, time, NULL);
    /* /proc is ahead of the source, whose last records would bring an ended process back. */
    if (!list_threads(tasks, process, time) && !process->gone_at)
        process->gone_at = mmrec_monotonic_now();
}

void tasks_resynchronize(struct tasks *tasks, uint64_t time)
{
    g_autoptr(GList) processes = g_hash_table_get_values(tasks->processes);
    for (const GList *link = processes; link; link = link->next) {
        const struct task_group *process = link->data;
        if (!process->has_ended && !process->is_escaped && !process->is_launcher)
            tasks_join(tasks, process->id, time);
    }
}

struct tasks *tasks_create(struct journal *journal, struct stack_feed *feed, uint32_t root,
                           char **command, uint64_t time)
{
    struct tasks *tasks = g_new0(struct tasks, 1);
    tasks->journal = journal;
    tasks->feed = feed;
    tasks->resolver = resolver_create_live();
    tasks->processes = g_hash_table_new_full(NULL, NULL, NULL, task_table_destroy_process);
    tasks->debts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    tasks->gaps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    tasks->root = root;
    tasks->command = command;
    tasks->period = SECOND / DEFAULT_SAMPLE_RATE;
    task_table_find_process(tasks, (struct task_moment){root, root, time})->is_launcher = command;
    return tasks;
}

void tasks_destroy(struct tasks *tasks)
{
    if (!tasks)
        return;
    g_hash_table_unref(tasks->processes);
    g_hash_table_unref(tasks->debts);
    g_hash_table_unref(tasks->gaps);
    resolver_destroy(tasks->resolver);
    g_free(tasks);
}

void tasks_count_events(struct tasks *tasks)
{
    tasks->counts_events = true;
}

void tasks_set_event_total(struct tasks *tasks, uint64_t total)
{
    tasks->unsampled_events += (int64_t)total;
}

void tasks_start(struct tasks *tasks, uint64_t time)
{
    FOR_EACH_VALUE (struct task_group, process, tasks->processes) {
        FOR_EACH_VALUE (struct task, thread, process->threads) {
            cpu_accounting_advance(tasks, thread, time);
            waits_restart(thread, time);
        }
        g_ptr_array_set_size(process->ended, 0);
        cpu_accounting_restart(process);
        /* What mmrec's child has done so far is in the command's usage, and is nobody's cost. */
        if (process->is_launcher)
            tasks->charged = process->accounting.ran;
    }
    tasks->start = time;
    tasks->is_recording = true;
}

/* False if the process has gone. */
static bool catch_up(struct tasks *tasks, struct task_group *process, uint64_t now)
{
    FOR_EACH_VALUE (struct task, thread, process->threads) {
        cpu_accounting_advance(tasks, thread, now);
        waits_flush(tasks, thread, now);
    }
    return cpu_accounting_audit(process, now);
}

void tasks_tick(struct tasks *tasks, uint64_t now, bool settles_all)
{
    if (tasks->is_recording)
        waits_inspect(tasks, now);
    g_autoptr(GList) processes = g_hash_table_get_values(tasks->processes);
    for (const GList *link = processes; link; link = link->next) {
        struct task_group *process = link->data;
        if (process->has_ended || process->is_launcher)
            continue;
        if (process->gone_at && process->gone_at < now) {
            task_table_end_process(tasks, process, process->gone_at);
            continue;
        }
        reporting_read_command(process);
        if (!settles_all && now < process->settled_at + SETTLING_PERIOD)
            continue;
        if (!catch_up(tasks, process, now) && process->is_escaped)
            task_table_end_process(tasks, process, now);
        else
            task_table_settle(tasks, process, now, false);
    }
}

void tasks_finish(struct tasks *tasks, uint64_t now, const int *status, const struct rusage *usage)
{
    g_autoptr(GList) processes = g_hash_table_get_values(tasks->processes);
    for (const GList *link = processes; link; link = link->next) {
        struct task_group *process = link->data;
        if (process->has_ended)
            continue;
        const bool is_alive = catch_up(tasks, process, now);
        if (is_alive && status && tasks->is_recording && g_hash_table_size(process->threads))
            tasks_note_gap(tasks, process->id,
                           "was still running after the command had ended; make the command wait "
                           "for it");
        task_table_end_process(tasks, process, now);
    }
    struct task_group *root = task_table_look_up(tasks, tasks->root);
    if (root->is_launcher || !tasks->is_recording)
        return;
    reporting_open(tasks, root);
    if (tasks->counts_events)
        cpu_accounting_reconcile_events(tasks, root, root->settled_at);
    else if (usage)
        cpu_accounting_reconcile(tasks, root, root->settled_at, usage);
    if (status)
        JOURNAL_ADD(tasks->journal, ENTRY_FACT, root->id, .name = g_strdup(MM_FACT_EXIT_STATUS),
                    .text = folder_spell_status(*status));
}

bool tasks_are_out_of_reach(const struct tasks *tasks)
{
    return tasks->has_gap_at_root && tasks->totals.samples == tasks->samples_before_exec;
}
