#include "tools/record/sampler/tasks/reporting.h"

#include <linux/perf_event.h>

#include "decoder/base/command_line.h"
#include "tools/record/base/procfs.h"
#include "tools/record/base/program_title.h"

#define FLUSHER_NAME "mmrec-flusher"

enum {
    LONGEST_TASK_NAME = 15
};

void reporting_set_command(struct task_group *process, const char *arguments, size_t size)
{
    g_strfreev(process->arguments);
    process->arguments = command_line_split(arguments, size);
    process->has_command = true;
}

void reporting_read_command(struct task_group *process)
{
    if (process->has_command)
        return;
    size_t size;
    g_autofree char *text = procfs_read(process->id, "cmdline", &size);
    g_autofree char *name = text && size ? procfs_read(process->id, "comm", NULL) : NULL;
    process->has_command = !text;
    if (!name || !*name)
        return;
    /* Under another name, the arguments are those of a later exec. */
    name[strlen(name) - 1] = '\0';
    const struct task *leader =
        g_hash_table_lookup(process->threads, GUINT_TO_POINTER(process->id));
    if (g_strcmp0(name, leader && leader->name ? leader->name : process->name) == 0)
        reporting_set_command(process, text, size);
}

/* An argument with a space may be a title that the program has made of all its arguments. */
static char *complete_name(const char *start, char *const *paths, size_t most, bool allows_spaces)
{
    for (size_t i = 0; paths && i < most && paths[i]; i++) {
        g_autofree char *name = g_path_get_basename(paths[i]);
        if (g_str_has_prefix(name, start) && (allows_spaces || !strchr(name, ' ')))
            return g_steal_pointer(&name);
    }
    return NULL;
}

static char *find_program(const struct task_group *process)
{
    const char *name = process->name ? process->name : process->files[0];
    if (!name || !*name)
        return g_strdup("program");
    if (program_is_loader(name))
        return program_name(process->arguments || !process->files[1] ? name : process->files[1],
                            process->arguments);
    g_autofree char *whole = NULL;
    /* A script's name comes after its interpreter's, and perhaps an option. */
    if (strlen(name) == LONGEST_TASK_NAME &&
        !(whole = complete_name(name, process->arguments, 3, false)))
        whole = complete_name(name, process->files, 1, true);
    return program_name(whole ? whole : name, NULL);
}

void reporting_open(struct tasks *tasks, struct task_group *process)
{
    if (process->program)
        return;
    reporting_read_command(process);
    process->has_command = true;
    process->program = find_program(process);
    char **arguments = process->arguments;
    JOURNAL_ADD(tasks->journal, ENTRY_OPEN, process->id, .time = MAX(process->start, tasks->start),
                .name = g_strdup(process->program),
                .text = arguments ? g_strjoinv(" ", arguments) : g_strdup(process->program));
    char *source = arguments ? program_find_source(process->program, arguments) : NULL;
    if (source)
        JOURNAL_ADD(tasks->journal, ENTRY_FACT, process->id, .name = g_strdup(MM_FACT_SOURCE),
                    .text = source);
    tasks->process_count++;
}

void reporting_doubt(struct tasks *tasks, struct task_group *process, enum builder_doubt doubt,
                     const char *reason)
{
    reporting_open(tasks, process);
    JOURNAL_ADD(tasks->journal, ENTRY_DOUBT, process->id, .number = doubt,
                .text = g_strdup(reason));
}

static void report_name(struct tasks *tasks, const struct task *thread)
{
    const struct task_group *process = thread->process;
    if (thread->is_reported && !thread->is_hidden && thread->name &&
        g_strcmp0(thread->name, process->name) != 0)
        JOURNAL_ADD(tasks->journal, ENTRY_THREAD_NAME, process->id, thread->id,
                    .name = g_strdup(thread->name));
}

/* io_uring names a worker after the thread that it serves. Timers cannot see who made a thread. */
static bool serves_hidden_thread(const struct task *thread)
{
    if (!thread->name || !g_str_has_prefix(thread->name, "iou-wrk-"))
        return false;
    const guint64 id = g_ascii_strtoull(thread->name + strlen("iou-wrk-"), NULL, 10);
    const struct task *served = g_hash_table_lookup(thread->process->threads, GSIZE_TO_POINTER(id));
    return served && served->is_hidden;
}

void reporting_name_thread(struct tasks *tasks, struct task *thread, const char *name)
{
    g_free(thread->name);
    thread->name = g_strdup(name);
    thread->is_hidden |= g_strcmp0(name, FLUSHER_NAME) == 0 || serves_hidden_thread(thread);
    report_name(tasks, thread);
}

struct journal_entry *reporting_unwind(struct tasks *tasks, struct task *thread,
                                       const struct task_sample *sample)
{
    struct task_group *process = thread->process;
    struct stack_copy copy = sample->user;
    copy.stack_pointers = tasks->stack_pointers;
    copy.read_memory = procfs_read_memory;
    copy.context = GUINT_TO_POINTER(thread->id);
    struct unwound unwound =
        resolver_unwind(tasks->resolver, process->space, &copy, tasks->addresses, DEEPEST_STACK);
    if (!unwound.count && sample->address)
        tasks->addresses[unwound.count++] = sample->address;
    /* Until the end of an exec, the registers are those of the program before. */
    if (process->is_loading &&
        !(unwound.count && resolver_is_mapped(process->space, tasks->addresses[0])))
        return NULL;
    process->is_loading = false;
    process->is_32_bit |= copy.abi == PERF_SAMPLE_REGS_ABI_32;

    const struct entry_cost cost = {
        .count = 1,
        .root = unwound.is_whole || (!unwound.count && sample->kernel_count) ? NULL : MM_FRAME_CUT,
        .leaf = sample->kernel_count ? MM_FRAME_KERNEL : NULL,
        .user_count = (uint32_t)unwound.count,
        .kernel_count = (uint32_t)sample->kernel_count,
    };
    struct journal_entry *entry = journal_entry_create(
        &(struct journal_entry){ENTRY_COST, .cost = cost}, unwound.count + sample->kernel_count);
    memcpy(entry->addresses, tasks->addresses, unwound.count * sizeof *entry->addresses);
    for (size_t i = 0; i < sample->kernel_count; i++)
        entry->addresses[unwound.count + i] = sample->kernel[i];
    return entry;
}

static uint64_t find_function(struct tasks *tasks, struct task_group *process, uint64_t address)
{
    void *start;
    if (!process->functions)
        process->functions = g_hash_table_new(NULL, NULL);
    if (!g_hash_table_lookup_extended(process->functions, GSIZE_TO_POINTER(address), NULL,
                                      &start)) {
        start = GSIZE_TO_POINTER(resolver_find_function(tasks->resolver, process->space, address));
        g_hash_table_insert(process->functions, GSIZE_TO_POINTER(address), start);
    }
    return GPOINTER_TO_SIZE(start);
}

/* A frame's place is that of its return address, just below its caller's stack pointer. So the
 * outermost frame has none. */
void reporting_feed(struct tasks *tasks, struct task *thread, const struct journal_entry *entry,
                    uint64_t time)
{
    if (!tasks->feed || entry->cost.user_count < 2)
        return;
    const size_t count = entry->cost.user_count - 1;
    struct feed_item *item = g_malloc(sizeof *item + count * sizeof *item->frames);
    *item = (struct feed_item){FEED_SAMPLE, thread->process->id, thread->id,
                               time,        !entry->cost.root,   count};
    for (size_t i = 0; i < count; i++)
        item->frames[count - 1 - i] = (struct feed_frame){
            find_function(tasks, thread->process, entry->addresses[i]),
            tasks->stack_pointers[i + 1] - sizeof(uint64_t), entry->addresses[i + 1]};
    stack_feed_add(tasks->feed, item);
}

struct journal_entry *reporting_make_row(const char *root, const char *leaf)
{
    return journal_entry_create(
        &(struct journal_entry){ENTRY_COST, .cost = {.root = root, .leaf = leaf}}, 0);
}

/* A new thread names itself at once, which the source may not have passed on yet. */
static void refresh_name(struct tasks *tasks, struct task *thread)
{
    struct process_status status;
    thread->is_name_read = true;
    if (thread->id != thread->process->id &&
        procfs_read_thread_status(thread->process->id, thread->id, &status))
        reporting_name_thread(tasks, thread, status.name);
}

void reporting_add(struct tasks *tasks, struct task *thread, struct journal_entry *entry,
                   uint64_t time, int64_t cost)
{
    struct task_group *process = thread->process;
    const bool is_wanted = tasks->is_recording && !process->is_launcher && cost > 0;
    if (is_wanted && !thread->is_reported && !thread->is_hidden && !thread->is_name_read)
        refresh_name(tasks, thread);
    if (!is_wanted || thread->is_hidden) {
        journal_entry_destroy(entry);
        return;
    }
    entry->process = entry->cost.profile = process->id;
    entry->thread = thread->id;
    entry->time = time;
    entry->number = (uint64_t)cost;
    if (process->held) {
        g_ptr_array_add(process->held, entry);
        return;
    }
    reporting_open(tasks, process);
    journal_add(tasks->journal, entry);
    if (!thread->is_reported) {
        thread->is_reported = true;
        report_name(tasks, thread);
    }
}

void reporting_release(struct tasks *tasks, struct task_group *process, struct task_group *owner)
{
    g_autoptr(GPtrArray) held = g_steal_pointer(&process->held);
    if (!held || !held->len)
        return;
    reporting_open(tasks, owner);
    for (guint i = 0; i < held->len; i++) {
        struct journal_entry *entry = g_steal_pointer(&held->pdata[i]);
        /* The parent is not to blame for the wait of a child that it has just started. */
        if (owner != process && entry->cost.is_wait) {
            journal_entry_destroy(entry);
            continue;
        }
        entry->cost.profile = owner->id;
        if (owner != process)
            entry->thread = owner->id;
        journal_add(tasks->journal, entry);
    }
}
