/* Merges a process's records with polls of /proc, which give its waits, the time of threads that
 * have no timer, and its end. */
#include "tools/record/sampler/timers/timer_process.h"

#include <glib.h>
#include <linux/perf_event.h>
#include <signal.h>

#include "counters/clock.h"
#include "tools/record/sampler/timers/timer_gaps.h"

/* The process */

enum {
    /* Chance, and the loader's work before the object starts, explain less user time than this. */
    UNSAMPLED_TIME_LIMIT = 200000000,
    /* Over less time than this, a count of ticks is mostly chance. */
    CHANCE_TIME = 100000000,
    ID_LIMIT = 1 << 22, /* the kernel's PID_MAX_LIMIT */
};

struct timer_thread {
    uint64_t cpu_time;
    char name[TASK_NAME_SIZE];
    bool has_ended; /* it said so, although /proc may still list it */
    bool is_absent; /* from /proc */
};

/* A record may become ready after a poll that is later than it. */
static struct task_moment advance(struct timer_process *process, uint32_t thread, uint64_t time)
{
    process->time = MAX(process->time, MIN(time, mmrec_monotonic_now()));
    return (struct task_moment){process->id, thread, process->time};
}

static struct timer_thread *find_thread(struct timer_process *process, uint32_t id)
{
    struct timer_thread *thread = g_hash_table_lookup(process->threads, GUINT_TO_POINTER(id));
    if (!thread) {
        thread = g_new0(struct timer_thread, 1);
        g_hash_table_insert(process->threads, GUINT_TO_POINTER(id), thread);
        if (id != process->id)
            tasks_fork(process->run->tasks, advance(process, id, 0), process->id, process->id);
    }
    return thread;
}

struct timer_process *timer_process_create(struct timer_run *run, uint32_t id)
{
    struct timer_process *process = g_new0(struct timer_process, 1);
    process->run = run;
    process->id = id;
    process->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return process;
}

static void forget_image(struct timer_process *process)
{
    timer_reader_close(process->image.reader);
    g_clear_pointer(&process->image.outer_ids, g_hash_table_unref);
    process->image = (struct timer_image){.first_user_time = process->user_time};
}

void timer_process_destroy(struct timer_process *process)
{
    forget_image(process);
    g_hash_table_unref(process->threads);
    g_free(process);
}

static void announce_exec(struct timer_process *process, const char *name, uint64_t time)
{
    g_hash_table_remove_all(process->threads);
    tasks_exec(process->run->tasks, advance(process, process->id, time), name);
    process->image.is_announced = true;
}

void timer_process_note_gap(struct timer_process *process, const char *reason)
{
    struct tasks *tasks = process->run->tasks;
    const struct process_status *status = &process->image.status;
    /* If no program was seen, `tasks` puts the gap down to the command. */
    if (!process->image.is_announced && status->is_loaded && !status->is_forked) {
        announce_exec(process, status->name, process->time ? 0 : mmrec_monotonic_now());
        tasks_map_listed(tasks, advance(process, process->id, 0), NULL);
    }
    process->image.gap = reason;
    process->run->has_named_filter |=
        reason == timer_gap_reasons[GAP_SECCOMP] || reason == timer_reason_killed;
    tasks_note_gap(tasks, process->id, reason);
}

void timer_process_fork(struct timer_process *process, const struct timer_process *parent,
                        uint64_t time)
{
    tasks_fork(process->run->tasks, advance(process, process->id, time), parent->id, parent->id);
    process->image.is_announced = true;
    process->image.greeting.entry_point = parent->image.greeting.entry_point;
    if (!parent->image.reader || parent->image.gap == timer_gap_reasons[GAP_SECCOMP])
        process->image.obstacle = parent->image.gap;
}

void timer_process_adopt(struct timer_process *process, const struct process_status *status)
{
    announce_exec(process, status->name, mmrec_monotonic_now());
    tasks_map_listed(process->run->tasks, advance(process, process->id, 0), NULL);
    process->image.status = *status;
}

/* Records */

/* A thread that ended before it could be looked up gets an id that no task has. */
static uint32_t translate_id(struct timer_process *process, uint32_t inner)
{
    GHashTable *ids = process->image.outer_ids;
    if (inner == process->image.greeting.process)
        return process->id;
    if (!ids)
        return inner;
    if (!g_hash_table_contains(ids, GUINT_TO_POINTER(inner))) {
        g_hash_table_insert(ids, GUINT_TO_POINTER(inner), GUINT_TO_POINTER(ID_LIMIT + inner));
        g_autoptr(GArray) list = procfs_list_threads(process->id);
        for (unsigned i = list->len; i-- > 0;) { /* the newest are last */
            uint32_t outer = g_array_index(list, uint32_t, i), found = procfs_read_inner_id(outer);
            if (found == inner)
                g_hash_table_insert(ids, GUINT_TO_POINTER(inner), GUINT_TO_POINTER(outer));
            if (found <= inner)
                break;
        }
    }
    return GPOINTER_TO_UINT(g_hash_table_lookup(ids, GUINT_TO_POINTER(inner)));
}

/* The program's line goes first, since a library may lie below the program. */
static void read_mappings(struct timer_process *process, struct task_moment at, const char *text)
{
    uint64_t entry_point = process->image.greeting.entry_point;
    g_auto(GStrv) lines = process->image.has_mappings ? NULL : g_strsplit(text, "\n", -1);
    for (size_t i = 0; lines && lines[i]; i++) {
        const char *next = lines[i];
        if (timer_parse_number(&next, 16) <= entry_point &&
            entry_point < timer_parse_number(&next, 16))
            tasks_map_listed(process->run->tasks, at, lines[i]);
    }
    process->image.has_mappings = true;
    tasks_map_listed(process->run->tasks, at, text);
}

/* A thread that shares its CPU may be running at more ticks than its time explains. Its samples
 * then stand for less than a period, or they would crowd out its system time. */
static uint64_t weigh_sample(const struct timer_record *record, uint64_t period)
{
    double ratio =
        ((double)record->cpu_time + CHANCE_TIME) / ((double)record->tick_time + CHANCE_TIME);
    return (uint64_t)((double)period * MIN(ratio, 1));
}

static void read_sample(struct timer_process *process, struct task_moment at,
                        const struct timer_record *record, const uint64_t *registers)
{
    const struct timer_run *run = process->run;
    size_t register_size = TIMER_REGISTER_COUNT * sizeof *registers;
    const uint64_t cost = weigh_sample(record, run->settings[SETTING_PERIOD]);
    process->image.sample_count++;
    process->image.sampled_time += cost;
    if (record->size < register_size || record->time < run->start_time)
        return;
    /* JIT code, or a library without the _init that makes the object send its mapping. */
    if (!tasks_is_mapped(run->tasks, process->id, registers[TIMER_PROGRAM_COUNTER]))
        tasks_map_listed(run->tasks, at, NULL);
    struct task_sample sample = {
        .period = cost,
        .user = {.abi = PERF_SAMPLE_REGS_ABI_64,
                 .register_mask = TIMER_REGISTER_MASK,
                 .registers = (const uint8_t *)registers,
                 .stack = (const uint8_t *)registers + register_size,
                 .stack_size = record->size - register_size},
    };
    tasks_add_sample(run->tasks, at, &sample);
}

static void read_thread_record(struct timer_process *process, const struct timer_record *record,
                               const void *payload)
{
    struct tasks *tasks = process->run->tasks;
    struct task_moment at = advance(process, translate_id(process, record->thread), record->time);
    struct timer_thread *thread = find_thread(process, at.thread);
    if (thread->has_ended && record->kind == RECORD_THREAD_START) { /* its id is in use again */
        g_hash_table_remove(process->threads, GUINT_TO_POINTER(at.thread));
        thread = find_thread(process, at.thread);
    }
    if (thread->has_ended)
        return;
    if (*record->name && strcmp(record->name, thread->name) != 0) {
        g_strlcpy(thread->name, record->name, sizeof thread->name);
        tasks_name_thread(tasks, at, thread->name);
    }
    thread->cpu_time = MAX(thread->cpu_time, record->cpu_time);
    tasks_set_cpu_time(tasks, at, thread->cpu_time);
    if (record->kind == RECORD_SAMPLE)
        read_sample(process, at, record, payload);
    /* The first thread stays, or `tasks` would end the process before its last records. */
    if (record->kind == RECORD_THREAD_END && at.thread != process->id) {
        thread->has_ended = true;
        tasks_exit(tasks, at);
        if (process->image.outer_ids)
            g_hash_table_remove(process->image.outer_ids, GUINT_TO_POINTER(record->thread));
    }
}

static void read_record(void *context, const struct timer_record *record, const void *payload)
{
    struct timer_process *process = context;
    struct tasks *tasks = process->run->tasks;
    if (record->kind == RECORD_COMMAND) {
        tasks_set_command(tasks, process->id, payload, record->size);
    } else if (record->kind == RECORD_MAPPINGS) {
        g_autofree char *text = g_strndup(payload, record->size);
        read_mappings(process, advance(process, process->id, record->time), text);
    } else if (record->kind == RECORD_USAGE) {
        process->user_time = MAX(process->user_time, record->user_time);
        tasks_set_usage(tasks, process->id, record->user_time, record->system_time);
    } else {
        read_thread_record(process, record, payload);
    }
}

void timer_process_drain(struct timer_process *process)
{
    if (!process->image.reader)
        return;
    const struct timer_run *run = process->run;
    struct timer_buffer *buffer = process->image.reader->buffer;
    timer_reader_drain(process->image.reader, read_record, process);
    if (atomic_exchange(&buffer->has_lost_mappings, false))
        tasks_map_listed(run->tasks, advance(process, process->id, 0), NULL);
    uint64_t lost = atomic_exchange(&buffer->lost_samples, 0);
    process->image.sample_count += lost;
    process->image.sampled_time += lost * run->settings[SETTING_PERIOD];
    if (lost && run->start_time != UINT64_MAX)
        tasks_add_lost(run->tasks, process->id, lost);
    /* A process that is killed, or exits as Go's do, sends no usage after the last poll. */
    process->user_time =
        MAX(process->user_time, process->image.first_user_time + process->image.sampled_time);
    uint32_t gaps = atomic_exchange(&buffer->gaps, 0);
    for (unsigned gap = GAP_COUNT; gaps && gap-- > 0;)
        if (gaps >> gap & 1)
            timer_process_note_gap(process, timer_gap_reasons[gap]);
}

void timer_process_greet(struct timer_process *process, const struct timer_greeting *greeting,
                         struct timer_reader *reader)
{
    timer_process_drain(process);
    /* The parent may have called exec between the fork and its announcement. */
    bool is_announced = greeting->is_forked && process->image.is_announced &&
                        greeting->entry_point == process->image.greeting.entry_point;
    forget_image(process);
    process->image.reader = reader;
    process->image.greeting = *greeting;
    process->image.is_announced = is_announced;
    if (greeting->process != process->id)
        process->image.outer_ids = g_hash_table_new(NULL, NULL);
    if (!is_announced)
        announce_exec(process, greeting->name, greeting->time);
    if (!reader)
        timer_process_note_gap(process, timer_reason_no_room);
    timer_process_drain(process);
}

/* Polls */

/* For a process with no buffer. */
static void examine(struct timer_process *process, const struct process_status *status)
{
    struct timer_image *image = &process->image;
    if (status->is_exiting || !status->is_loaded || image->gap == timer_reason_no_room)
        return;
    if (image->greeting.time || status->is_forked != image->status.is_forked ||
        (status->stack_start && status->stack_start != image->status.stack_start)) {
        forget_image(process);
        image->status = *status;
    }
    if (image->is_announced || status->is_forked)
        return;
    image->status = *status;
    image->obstacle = timer_find_obstacle(process->id, process->run->settings);
    /* What was read holds only if the process has neither ended nor called exec meanwhile. */
    struct process_status after;
    if (image->obstacle && (!procfs_read_status(process->id, &after) || after.is_exiting ||
                            !after.is_loaded || after.stack_start != status->stack_start))
        image->obstacle = NULL;
}

static void poll_thread(struct timer_process *process, uint32_t id, bool has_exited)
{
    struct thread_times times;
    bool has_times = procfs_read_times(process->id, id, &times);
    if (!has_times && !g_hash_table_contains(process->threads, GUINT_TO_POINTER(id)))
        return;
    struct timer_thread *thread = find_thread(process, id);
    thread->is_absent = false;
    if (!has_times || thread->has_ended)
        return;
    thread->cpu_time = MAX(thread->cpu_time, times.cpu_time);
    if (has_exited)
        tasks_set_cpu_time(process->run->tasks, advance(process, id, 0), thread->cpu_time);
    else
        tasks_poll_thread(process->run->tasks, advance(process, id, mmrec_monotonic_now()),
                          thread->cpu_time, times.queued_time);
}

static void poll_threads(struct timer_process *process, const struct process_status *status)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, process->threads);
    for (void *thread; g_hash_table_iter_next(&iterator, NULL, &thread);)
        ((struct timer_thread *)thread)->is_absent = true;
    poll_thread(process, process->id, status->is_zombie);
    g_autoptr(GArray) ids = status->thread_count > 1 ? procfs_list_threads(process->id) : NULL;
    for (unsigned i = 0; ids && i < ids->len; i++)
        if (g_array_index(ids, uint32_t, i) != process->id)
            poll_thread(process, g_array_index(ids, uint32_t, i), false);
}

void timer_process_poll(struct timer_process *process)
{
    struct timer_image *image = &process->image;
    if (image->reader && timer_reader_is_abandoned(image->reader)) {
        timer_process_drain(process);
        if (image->reader->buffer->entering_count)
            timer_process_note_gap(process, timer_reason_killed);
        g_clear_pointer(&image->reader, timer_reader_close);
    }
    struct process_status status;
    if (!procfs_read_status(process->id, &status)) {
        process->is_gone = kill((pid_t)process->id, 0) != 0 && errno == ESRCH;
        return;
    }
    process->is_gone = status.is_zombie && status.thread_count <= 1;
    if (!image->reader)
        examine(process, &status);
    process->user_time = MAX(process->user_time, status.user_time);
    tasks_poll_process(process->run->tasks, process->id, status.system_time);
    if (image->is_announced)
        poll_threads(process, &status);
}

static gboolean end_absent_thread(void *key, void *value, void *context)
{
    struct timer_process *process = context;
    const struct timer_thread *thread = value;
    if (!thread->is_absent || GPOINTER_TO_UINT(key) == process->id)
        return false;
    if (!thread->has_ended)
        tasks_exit(process->run->tasks, advance(process, GPOINTER_TO_UINT(key), 0));
    return true;
}

/* Catches every cause of missing samples that has no check of its own. */
static bool lacks_samples(const struct timer_process *process)
{
    const struct timer_image *image = &process->image;
    uint64_t sampled = image->sample_count * process->run->settings[SETTING_PERIOD];
    return process->user_time - image->first_user_time >
           sampled + sampled / 2 + 2 * process->run->settings[SETTING_PERIOD] +
               UNSAMPLED_TIME_LIMIT;
}

void timer_process_settle(struct timer_process *process)
{
    const struct timer_image *image = &process->image;
    timer_process_drain(process);
    g_hash_table_foreach_remove(process->threads, end_absent_thread, process);
    if (image->gap)
        return;
    if (image->obstacle)
        timer_process_note_gap(process, image->obstacle);
    else if (lacks_samples(process))
        timer_process_note_gap(process, image->greeting.time ? timer_reason_few_samples
                                                             : timer_reason_not_reached);
}
