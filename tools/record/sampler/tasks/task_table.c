/* Adds processes and threads when they are first named, and closes their accounts when they end. */
#include "tools/record/sampler/tasks/task_table.h"

#include "tools/record/base/procfs.h"
#include "tools/record/sampler/tasks/cpu_accounting.h"
#include "tools/record/sampler/tasks/reporting.h"
#include "tools/record/sampler/tasks/waits.h"

static void destroy_thread(void *thread)
{
    journal_entry_destroy(((struct task *)thread)->waits.caught);
    g_free(((struct task *)thread)->name);
    g_free(thread);
}

static void forget_program(struct task_group *process)
{
    g_clear_pointer(&process->name, g_free);
    g_clear_pointer(&process->arguments, g_strfreev);
    g_clear_pointer(&process->files[0], g_free);
    g_clear_pointer(&process->files[1], g_free);
    g_clear_pointer(&process->program, g_free);
    g_clear_pointer(&process->held, g_ptr_array_unref);
    g_clear_pointer(&process->functions, g_hash_table_unref);
}

void task_table_destroy_process(void *pointer)
{
    struct task_group *process = pointer;
    forget_program(process);
    g_hash_table_unref(process->threads);
    g_ptr_array_unref(process->ended);
    g_free(process);
}

struct task_group *task_table_look_up(const struct tasks *tasks, uint32_t id)
{
    return g_hash_table_lookup(tasks->processes, GUINT_TO_POINTER(id));
}

struct task_group *task_table_add_process(struct tasks *tasks, uint32_t id, uint64_t time)
{
    struct task_group *process = g_new(struct task_group, 1);
    *process = (struct task_group){
        .id = id,
        .space = resolver_space(tasks->resolver, id),
        .threads = g_hash_table_new_full(NULL, NULL, NULL, destroy_thread),
        .ended = g_ptr_array_new_with_free_func(destroy_thread),
        .accounting = {.lost_time = tasks->lost_time},
        .start = time,
        .settled_at = time,
    };
    g_hash_table_insert(tasks->processes, GUINT_TO_POINTER(id), process);
    STACK_FEED_ADD(tasks->feed, FEED_PROGRAM, id, .time = time);
    return process;
}

struct task_group *task_table_find_process(struct tasks *tasks, struct task_moment at)
{
    struct task_group *process = task_table_look_up(tasks, at.process);
    struct process_status status;
    if (process)
        return process;
    process = task_table_add_process(tasks, at.process, at.time);
    if (procfs_read_status(at.process, &status))
        process->name = g_strdup(status.name);
    return process;
}

struct task *task_table_find_thread(struct tasks *tasks, struct task_moment at)
{
    struct task_group *process = task_table_find_process(tasks, at);
    struct task *thread = g_hash_table_lookup(process->threads, GUINT_TO_POINTER(at.thread));
    if (!thread) {
        thread = g_new(struct task, 1);
        *thread = (struct task){at.thread, process, .time = at.time, .waits.since = at.time};
        g_hash_table_insert(process->threads, GUINT_TO_POINTER(at.thread), thread);
    }
    return thread;
}

void task_table_end_thread(struct tasks *tasks, struct task *thread, uint64_t time)
{
    cpu_accounting_advance(tasks, thread, time);
    cpu_accounting_end_thread(tasks, thread);
    waits_finish(tasks, thread, time);
    STACK_FEED_ADD(tasks->feed, FEED_THREAD_END, thread->process->id, thread->id);
    g_hash_table_steal(thread->process->threads, GUINT_TO_POINTER(thread->id));
    g_ptr_array_add(thread->process->ended, thread);
}

static void end_threads(struct tasks *tasks, struct task_group *process, uint64_t time)
{
    g_autoptr(GList) threads = g_hash_table_get_values(process->threads);
    for (const GList *link = threads; link; link = link->next)
        task_table_end_thread(tasks, link->data, time);
}

void task_table_settle(struct tasks *tasks, struct task_group *process, uint64_t time,
                       bool is_final)
{
    reporting_release(tasks, process, process);
    if (tasks->is_recording && !tasks->counts_events)
        cpu_accounting_settle(tasks, process, time, is_final);
    for (guint i = 0; i < process->ended->len; i++) {
        const struct task *thread = process->ended->pdata[i];
        if (thread->is_reported && thread->id != process->id &&
            !g_hash_table_contains(process->threads, GUINT_TO_POINTER(thread->id)))
            JOURNAL_ADD(tasks->journal, ENTRY_THREAD_END, process->id, thread->id);
    }
    g_ptr_array_set_size(process->ended, 0);
    process->settled_at = time;
}

/* The command's profile stays open for what wait4() will say of it. */
void task_table_end_process(struct tasks *tasks, struct task_group *process, uint64_t time)
{
    reporting_release(tasks, process, process);
    end_threads(tasks, process, time);
    task_table_settle(tasks, process, time, true);
    process->has_ended = true;
    STACK_FEED_ADD(tasks->feed, FEED_PROCESS_END, process->id);
    if (process->id == tasks->root)
        return;
    JOURNAL_ADD(tasks->journal, ENTRY_EXIT, process->id);
    resolver_forget(tasks->resolver, process->id);
    g_hash_table_remove(tasks->processes, GUINT_TO_POINTER(process->id));
}

/* The moment between a fork and an exec is not worth a profile. Its samples go to the parent's, and
 * the rest of its time, which is mostly the kernel's work on the exec, to the new program's. */
void task_table_end_program(struct tasks *tasks, struct task_group *process, uint64_t time)
{
    struct task_group *parent = task_table_look_up(tasks, process->parent);
    const bool is_passing = process->is_launcher || (process->held && !process->program && parent &&
                                                     parent->start <= process->start);
    end_threads(tasks, process, time);
    if (is_passing)
        reporting_release(tasks, process, parent);
    else
        task_table_settle(tasks, process, time, true);
    g_ptr_array_set_size(process->ended, 0);
    forget_program(process);
}

void task_table_map(struct tasks *tasks, struct task_group *process, uint64_t time,
                    const struct mapping *mapping)
{
    const bool is_file = mapping->path[0] == '/' && mapping->path[1] != '/';
    const int descriptor = is_file ? procfs_open_mapped_file(process->id, time, mapping) : -1;
    char **unknown = &process->files[process->files[0] != NULL];
    if (is_file && !*unknown && g_strcmp0(process->files[0], mapping->path) != 0)
        *unknown = g_strdup(mapping->path);
    resolver_map_open(tasks->resolver, process->space, mapping, descriptor);
    g_clear_pointer(&process->functions, g_hash_table_unref);
    STACK_FEED_ADD(tasks->feed, FEED_MAPPING, process->id);
    JOURNAL_ADD(tasks->journal, ENTRY_MAP, process->id, .name = g_strdup(mapping->path),
                .mapping = *mapping, .descriptor = descriptor);
}

bool task_table_map_listed(struct tasks *tasks, struct task_group *process, uint64_t time,
                           const char *text)
{
    g_autofree char *read = text ? NULL : procfs_read(process->id, "maps", NULL);
    if (!text && !read)
        return false;
    g_auto(GStrv) lines = g_strsplit(text ? text : read, "\n", 0);
    for (char **line = lines; *line; line++) {
        struct mapping mapping = {0};
        if (procfs_parse_code_mapping(*line, &mapping) &&
            !resolver_has_mapping(process->space, &mapping))
            task_table_map(tasks, process, time, &mapping);
    }
    return *lines;
}
