#include "decoder/perf/processes.h"

#define EXITED "[exited]"

enum {
    NAME_LIMIT = 15 /* where the kernel cuts a task's name */
};

struct perf_process *perf_process_create(uint32_t pid)
{
    struct perf_process *process = g_new(struct perf_process, 1);
    *process = (struct perf_process){
        .pid = pid,
        .start = UINT64_MAX,
        .threads = g_array_new(false, false, sizeof(struct thread)),
        .items = g_array_new(false, false, sizeof(struct perf_item)),
        .thread_numbers = g_hash_table_new(NULL, NULL),
    };
    stack_table_init(&process->stacks);
    return process;
}

void perf_process_destroy(void *opaque)
{
    struct perf_process *process = opaque;
    if (!process)
        return;
    g_array_unref(process->threads);
    g_array_unref(process->items);
    stack_table_finish(&process->stacks);
    g_clear_pointer(&process->thread_numbers, g_hash_table_destroy);
    g_free(process);
}

struct perf_task perf_process_find_task(struct perf_process *process, uint32_t tid)
{
    void *number;
    if (!g_hash_table_lookup_extended(process->thread_numbers, GUINT_TO_POINTER(tid), NULL,
                                      &number)) {
        const struct thread thread = {.id = tid, .owner = process->threads->len};
        number = GUINT_TO_POINTER(thread.owner);
        g_array_append_val(process->threads, thread);
        g_hash_table_insert(process->thread_numbers, GUINT_TO_POINTER(tid), number);
    }
    return (struct perf_task){process, GPOINTER_TO_UINT(number)};
}

void perf_process_reach(struct perf_process *process, uint64_t time)
{
    if (time == 0)
        return;
    process->start = MIN(process->start, time);
    process->end = MAX(process->end, time);
}

void perf_task_add(struct perf_task task, struct perf_item item)
{
    item.thread = task.thread;
    perf_process_reach(task.process, item.time);
    g_array_append_val(task.process->items, item);
}

void perf_processes_init(struct perf_processes *processes, struct names *names)
{
    *processes = (struct perf_processes){
        .all = g_ptr_array_new_with_free_func(perf_process_destroy),
        .by_pid = g_hash_table_new(NULL, NULL),
        .dying = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .names = names,
    };
}

void perf_processes_finish(struct perf_processes *processes)
{
    g_hash_table_destroy(processes->dying);
    g_hash_table_destroy(processes->by_pid);
    g_ptr_array_unref(processes->all);
}

static struct perf_process *latest(const struct perf_processes *processes, uint32_t pid)
{
    return g_hash_table_lookup(processes->by_pid, GUINT_TO_POINTER(pid));
}

static struct perf_process *begin(struct perf_processes *processes, uint32_t pid, uint64_t time)
{
    struct perf_process *before = latest(processes, pid);
    if (before && !before->has_ended) {
        before->has_ended = true;
        perf_process_reach(before, time);
    }
    struct perf_process *process = perf_process_create(pid);
    if (pid == 0)
        process->program = "swapper"; /* the idle task, which no record names */
    perf_process_reach(process, time);
    g_ptr_array_add(processes->all, process);
    g_hash_table_insert(processes->by_pid, GUINT_TO_POINTER(pid), process);
    return process;
}

/* A task gives up its ids shortly before it leaves its CPU for the last time. */
static const struct perf_task *find_dying(struct perf_processes *processes,
                                          const struct perf_record *record)
{
    void *cpu = GUINT_TO_POINTER(record->cpu);
    const struct perf_task *task =
        record->has_cpu ? g_hash_table_lookup(processes->dying, cpu) : NULL;
    if (task && record->tid == PERF_NO_TASK)
        return record->pid == PERF_NO_TASK || record->pid == task->process->pid ? task : NULL;
    if (task && record->tid != perf_task_thread(*task)->id)
        g_hash_table_remove(processes->dying, cpu);
    return NULL;
}

struct perf_task perf_processes_find(struct perf_processes *processes,
                                     const struct perf_record *record)
{
    const struct perf_task *dying = find_dying(processes, record);
    if (dying)
        return *dying;
    const uint32_t pid = record->has_task ? record->pid : PERF_NO_TASK;
    struct perf_process *process = latest(processes, pid);
    const struct perf_task task = perf_process_find_task(
        process ? process : begin(processes, pid, record->time), record->tid);
    if (record->tid == PERF_NO_TASK) {
        perf_task_thread(task)->name = EXITED;
        if (pid == PERF_NO_TASK)
            task.process->program = EXITED;
    }
    return task;
}

static const char *keep(struct perf_processes *processes, const char *text, size_t length)
{
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)length);
    return names_text(processes->names, names_intern(processes->names, valid));
}

/* A program keeps its name when its main thread takes another. A forked copy has no program name of
 * its own, and so takes its main thread's. */
void perf_processes_name(struct perf_processes *processes, struct perf_task task, const char *name,
                         size_t length)
{
    struct perf_process *process = task.process;
    struct thread *thread = perf_task_thread(task);
    if (length == 0)
        return;
    thread->name = keep(processes, name, length);
    if (!process->program || (thread->id == process->pid && process->pid && !process->is_from_exec))
        process->program = thread->name;
}

static void follow_name(struct perf_processes *processes, const struct perf_record *record)
{
    const bool is_exec = perf_record_is_exec(record);
    if (is_exec)
        begin(processes, record->pid, record->time);
    const struct perf_task task = perf_processes_find(processes, record);
    perf_processes_name(processes, task, record->name, strlen(record->name));
    task.process->is_from_exec |= is_exec;
}

static void follow_fork(struct perf_processes *processes, const struct perf_record *record)
{
    if (record->misc & MISC_FORK_MADE_UP)
        return;
    struct perf_process *parent = latest(processes, record->other.pid);
    const char *name =
        parent ? perf_task_thread(perf_process_find_task(parent, record->other.tid))->name : NULL;
    if (perf_record_is_birth(record)) {
        struct perf_process *child = begin(processes, record->pid, record->time);
        child->program = parent ? parent->program : NULL;
        child->path = parent ? parent->path : NULL;
    } else if (parent) {
        /* The id may have been another thread's. */
        g_hash_table_remove(parent->thread_numbers, GUINT_TO_POINTER(record->tid));
    }
    perf_task_thread(perf_processes_find(processes, record))->name = name;
}

/* The first file to be mapped is the program, and its name is not cut short. */
static void follow_mapping(struct perf_processes *processes, const struct perf_record *record)
{
    const char *path = record->mapping.path;
    if ((record->misc & MISC_MODE_MASK) != MODE_USER || path[0] != '/' || path[1] == '/' ||
        !record->mapping.is_executable)
        return;
    struct perf_process *process = perf_processes_find(processes, record).process;
    if (process->path)
        return;
    process->path = keep(processes, path, strlen(path));
    const char *name = strrchr(process->path, '/') + 1;
    if (process->program && strlen(process->program) == NAME_LIMIT &&
        g_str_has_prefix(name, process->program))
        process->program = name;
}

/* A process that exits stays the latest of its pid, since samples follow while the kernel takes it
 * down. */
static void follow_exit(struct perf_processes *processes, const struct perf_record *record)
{
    const struct perf_task task = perf_processes_find(processes, record);
    perf_process_reach(task.process, record->time);
    task.process->has_ended |= record->tid == record->pid;
    if (record->has_cpu)
        g_hash_table_insert(processes->dying, GUINT_TO_POINTER(record->cpu),
                            g_memdup2(&task, sizeof task));
}

void perf_processes_follow(struct perf_processes *processes, const struct perf_record *record)
{
    if (record->type == RECORD_COMM) {
        follow_name(processes, record);
    } else if (record->type == RECORD_FORK) {
        follow_fork(processes, record);
    } else if (record->type == RECORD_MMAP || record->type == RECORD_MMAP2) {
        follow_mapping(processes, record);
    } else if (record->type == RECORD_EXIT) {
        follow_exit(processes, record);
    }
}
