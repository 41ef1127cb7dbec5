/* The sample source of perf events: passes on their records, and changes gear. */
#include "counters/clock.h"
#include "tools/record/base/nanoseconds.h"
#include "tools/record/base/procfs.h"
#include "tools/record/sampler/perf/perf_events.h"
#include "tools/record/sampler/tasks/sample_source.h"

enum {
    /* The CPU time up to which a run gets the fastest gear, and the brisk one. */
    START_TIME = 30 * MMREC_MILLISECOND,
    BRISK_TIME = 200 * MMREC_MILLISECOND,
    MOST_CUT_PERCENT = 3,
    SHIFTING_INTERVAL = 10 * MMREC_MILLISECOND, /* of CPU time */
    MEMORY = 100 * MMREC_MILLISECOND, /* the CPU time over which threads' lives are averaged */
    DEEPEST_KERNEL_STACK = 128,
    CROWD = 32, /* runnable threads for each CPU */
};

struct perf_source {
    struct perf_events events;
    struct tasks *tasks; /* during a read */
    pid_t joined;        /* a running process that the tasks have yet to hear of */
    uint64_t joined_at;
    GHashTable *covered; /* while joining: the threads that have events */
    bool is_sampling;
    bool has_missed_tasks;
    bool is_overrun; /* samples were lost or throttled since the latest choice of a gear */
    bool is_starved; /* samples were lost, and is_crowded() still holds */
    uint64_t announced_lost, reported_lost; /* by the kernel's records, and to the tasks */
    size_t gear;
    size_t fastest_sound;      /* the fastest gear that has neither cut stacks nor lost samples */
    struct task_totals totals; /* at the latest choice of a gear */
    double recent_time, recent_threads; /* decaying sums, over MEMORY */
};

static void destroy(void *state)
{
    struct perf_source *source = state;
    perf_events_finish(&source->events);
    g_clear_pointer(&source->covered, g_hash_table_unref);
    g_free(source);
}

static void *create(const struct record_request *request, GError **error)
{
    struct perf_source *source = g_new0(struct perf_source, 1);
    if (perf_events_init(&source->events, request, error))
        return source;
    destroy(source);
    return NULL;
}

/* Opens events for the threads that have none, and returns 0 or the first errno value. */
static int cover_threads(struct perf_source *source, const GArray *threads)
{
    for (guint i = 0; i < threads->len; i++) {
        const uint32_t thread = g_array_index(threads, uint32_t, i);
        const int failure = g_hash_table_add(source->covered, GUINT_TO_POINTER(thread))
                                ? perf_events_open(&source->events, (pid_t)thread)
                                : 0;
        if (failure && failure != ESRCH)
            return failure;
    }
    return 0;
}

static bool attach(void *state, pid_t process, bool is_running, GError **error)
{
    struct perf_source *source = state;
    int failure;
    if (is_running) {
        g_autoptr(GArray) threads = procfs_list_threads((uint32_t)process);
        source->joined = process;
        source->covered = g_hash_table_new(NULL, NULL);
        failure = cover_threads(source, threads);
        source->joined_at = mmrec_monotonic_now();
    } else {
        failure = perf_events_open(&source->events, process);
    }
    const char *remedy = failure == EACCES || failure == EPERM
                             ? "; it must be your own and dumpable, or run mmrec with sudo"
                         : failure == EMFILE ? "; raise ulimit -n"
                                             : "";
    return !failure || FAIL(error, failure, "cannot sample process %d: %s%s", process,
                            strerror(failure), remedy);
}

static void start(void *state)
{
    struct perf_source *source = state;
    source->is_sampling = true;
    const struct sampled_counter *counter = source->events.counter;
    source->gear = source->fastest_sound = counter ? 0 : source->events.gear_count - 1;
    if (!counter || !counter->starts_at_exec)
        perf_events_enable(&source->events, source->gear, true);
}

static int descriptor(void *state)
{
    return ((struct perf_source *)state)->events.poller;
}

static void take_sample(struct perf_source *source, struct task_moment at,
                        const struct perf_record *record)
{
    const struct perf_sample *recorded = &record->sample;
    uint64_t kernel[DEEPEST_KERNEL_STACK];
    struct task_sample sample = {
        .period = recorded->period,
        .user = {.abi = recorded->register_abi,
                 .register_mask = record->event->user_registers,
                 .registers = recorded->registers.bytes,
                 .stack = recorded->stack,
                 .stack_size = recorded->stack_size},
        .kernel = kernel,
    };
    const bool is_in_kernel = (record->misc & MISC_MODE_MASK) == MODE_KERNEL;
    for (size_t i = 0; is_in_kernel && i < MIN(recorded->callchain.count, G_N_ELEMENTS(kernel));
         i++) {
        const uint64_t address = words_at(&recorded->callchain, i);
        if (address < CONTEXT_LOWEST) {
            kernel[sample.kernel_count] = address - (sample.kernel_count != 0);
            sample.kernel_count++;
        }
    }
    /* The interrupt for an event in user mode may come only after the thread has entered the
     * kernel. */
    if (is_in_kernel && !sample.kernel_count && source->events.sees_kernel)
        kernel[sample.kernel_count++] = recorded->ip;
    sample.address = is_in_kernel ? 0 : recorded->ip;
    tasks_add_sample(source->tasks, at, &sample);
}

static void take_mapping(struct perf_source *source, struct task_moment at,
                         const struct perf_mapping *recorded)
{
    tasks_map(source->tasks, at,
              &(struct mapping){.start = recorded->start,
                                .size = recorded->size,
                                .offset = recorded->file_offset,
                                .path = recorded->path,
                                .major = recorded->major,
                                .minor = recorded->minor,
                                .inode = recorded->inode,
                                .generation = recorded->generation});
}

static enum thread_state find_state(const struct perf_record *record)
{
    return !(record->misc & MISC_SWITCH_OUT)      ? THREAD_RUNNING
           : record->misc & MISC_SWITCH_PREEMPTED ? THREAD_PREEMPTED
                                                  : THREAD_BLOCKED;
}

static void report_lost(struct perf_source *source, uint32_t process, uint64_t total)
{
    if (total <= source->reported_lost)
        return;
    tasks_add_lost(source->tasks, process, total - source->reported_lost);
    source->reported_lost = total;
    source->fastest_sound = 0;
    source->is_overrun = true;
}

static void shift(struct perf_source *source, size_t gear)
{
    const size_t old = source->gear;
    if ((source->gear = gear) == old)
        return;
    perf_events_enable(&source->events, old, false);
    perf_events_enable(&source->events, gear, true);
    if (old == GEAR_FOR_START || source->events.counter)
        perf_events_close_gear(&source->events, old);
}

static bool is_crowded(const struct perf_source *source)
{
    return procfs_count_runnable() > CROWD * source->events.ring_count / 2;
}

/* The kernel announces a loss only before the ring's next record. That may never come, and would
 * come after the end of the processes that had the loss. */
static void notice_full_rings(struct perf_source *source)
{
    const struct perf_events *events = &source->events;
    bool has_lost_samples = false;
    for (size_t i = 0; i < events->ring_count; i += 2) {
        source->has_missed_tasks |= perf_ring_take_overflow(&events->rings[i]);
        has_lost_samples |= perf_ring_take_overflow(&events->rings[i + 1]);
    }
    if (!has_lost_samples)
        return;
    /* In a crowd mmrec gets one thread's share of a CPU, and this read may take it seconds. */
    if (source->is_sampling && !events->counter && (source->is_starved = is_crowded(source)))
        shift(source, GEAR_USUAL);
    report_lost(source, 0,
                events->counts_losses ? perf_events_count_lost(events)
                                      : source->announced_lost + 1);
}

static void take(void *state, const struct perf_ring *ring, const struct perf_record *record)
{
    struct perf_source *source = state;
    struct tasks *tasks = source->tasks;
    const struct task_moment at = {record->pid, record->tid, record->time};
    if (record->type == RECORD_LOST && ring->layout == &source->events.task_layout)
        source->has_missed_tasks = true;
    else if (record->type == RECORD_LOST)
        report_lost(source, at.process, source->announced_lost += record->lost);
    /* A task that has been reaped has no id. */
    if (!at.process || at.process == PERF_NO_TASK || at.thread == PERF_NO_TASK)
        return;
    switch (record->type) {
    case RECORD_SAMPLE:
        take_sample(source, at, record);
        break;
    case RECORD_SWITCH:
        tasks_switch(tasks, at, find_state(record));
        break;
    case RECORD_MMAP2:
        take_mapping(source, at, &record->mapping);
        break;
    case RECORD_COMM:
        (perf_record_is_exec(record) ? tasks_exec : tasks_name_thread)(tasks, at, record->name);
        break;
    case RECORD_FORK:
        if (source->covered)
            g_hash_table_add(source->covered, GUINT_TO_POINTER(at.thread));
        tasks_fork(tasks, at, record->other.pid, record->other.tid);
        break;
    case RECORD_EXIT:
        tasks_exit(tasks, at);
        break;
    case RECORD_THROTTLE:
        source->is_overrun = true;
        if (source->events.counter &&
            record->event->period < source->events.gears[MOST_GEARS - 1].period)
            break; /* a longer period follows, and the total has what was missed */
        tasks_note_gap(tasks, at.process,
                       "was sampled faster than kernel.perf_event_max_sample_rate allows; use a "
                       "lower --rate");
        break;
    default:
        break;
    }
}

static size_t choose_gear(const struct perf_source *source)
{
    /* A thread loses about a period, so short ones need a faster gear. */
    static const int shortest_lives[GEAR_FOR_SHORT_TASKS] = {40 * MMREC_MILLISECOND,
                                                             5 * MMREC_MILLISECOND};
    const size_t last = source->events.gear_count - 1;
    size_t gear = GEAR_USUAL;
    while (gear < MIN(last, GEAR_FOR_SHORT_TASKS) &&
           source->recent_time < source->recent_threads * (double)shortest_lives[gear])
        gear++;
    if (source->totals.cpu_time < START_TIME && source->gear == last &&
        source->fastest_sound == last)
        return gear == GEAR_FOR_SHORT_TASKS ? gear : last;
    if (source->totals.cpu_time < BRISK_TIME)
        gear = MAX(gear, MIN(source->fastest_sound, GEAR_BRISK));
    return gear;
}

static void change_gear(struct perf_source *source)
{
    const struct gear *gears = source->events.gears;
    const struct task_totals totals = tasks_totals(source->tasks);
    const uint64_t time = totals.cpu_time - source->totals.cpu_time;
    if (time < SHIFTING_INTERVAL)
        return;
    const double kept = (double)MEMORY / (double)(MEMORY + time);
    source->recent_time = source->recent_time * kept + (double)time;
    source->recent_threads = source->recent_threads * kept +
                             (double)(totals.starts_and_ends - source->totals.starts_and_ends) / 2;
    if (100 * (totals.cut_samples - source->totals.cut_samples) >
            MOST_CUT_PERCENT * (totals.samples - source->totals.samples) &&
        gears[source->gear].stack_size < gears[GEAR_USUAL].stack_size)
        source->fastest_sound = MIN(source->fastest_sound, source->gear - 1);
    source->totals = totals;
    source->is_starved = source->is_starved && is_crowded(source);
    if (!source->is_starved)
        shift(source, choose_gear(source));
}

/* A counter's period only grows. Its samples stay a fine enough part of all the events so far. */
static void lengthen_period(struct perf_source *source)
{
    const struct task_totals totals = tasks_totals(source->tasks);
    if (source->gear + 1 == source->events.gear_count ||
        !(source->is_overrun || sampled_counter_has_outgrown(
                                    source->events.counter, totals.samples - source->totals.samples,
                                    totals.cpu_time - source->totals.cpu_time)))
        return;
    source->totals = totals;
    source->is_overrun = false;
    shift(source, source->gear + 1);
}

static void read_rings(struct perf_source *source, uint64_t until)
{
    perf_rings_read(source->events.rings, source->events.ring_count, until, take, source);
}

static void note_fork(void *state, const struct perf_ring *ring, const struct perf_record *record)
{
    (void)ring;
    if (record->type == RECORD_FORK)
        g_hash_table_add(((struct perf_source *)state)->covered, GUINT_TO_POINTER(record->tid));
}

/* A thread that began while the events were being opened has inherited events only if its creator
 * had them, and then a fork record announces the thread. The other records up to `joined_at` are
 * skipped, since /proc says the same. */
static void join(struct perf_source *source)
{
    g_autoptr(GArray) threads = procfs_list_threads((uint32_t)source->joined);
    perf_rings_read(source->events.rings, source->events.ring_count, source->joined_at, note_fork,
                    source);
    tasks_join(source->tasks, (uint32_t)source->joined, source->joined_at);
    read_rings(source, mmrec_monotonic_now());
    if (cover_threads(source, threads) != 0)
        tasks_note_gap(source->tasks, 0, "has threads that could not be sampled; raise ulimit -n");
    if (source->is_sampling)
        perf_events_enable(&source->events, source->gear, true);
    g_clear_pointer(&source->covered, g_hash_table_unref);
}

static void read_records(void *state, struct tasks *tasks, uint64_t now, bool is_tick)
{
    struct perf_source *source = state;
    source->tasks = tasks;
    if (source->covered)
        join(source);
    tasks_set_period(tasks, source->events.gears[source->gear].period);
    notice_full_rings(source);
    read_rings(source, now);
    if (source->has_missed_tasks) {
        source->has_missed_tasks = false;
        tasks_note_gap(tasks, 0,
                       "or its children switched and started tasks faster than mmrec could follow; "
                       "raise ulimit -l, or leave a CPU free");
        tasks_resynchronize(tasks, now);
    }
    if (source->is_sampling && source->events.counter)
        lengthen_period(source);
    else if (source->is_sampling && is_tick)
        change_gear(source);
}

static uint64_t count_events(void *state)
{
    const struct perf_source *source = state;
    bool is_whole;
    const uint64_t total = sampled_counter_total(source->events.counter, &is_whole);
    if (!is_whole)
        tasks_note_gap(source->tasks, 0,
                       "ran for a while with no counter, so some events are missing; stop other "
                       "users of the counters, and keep to the cores that have the event");
    return total;
}

static void stop(void *state)
{
    struct perf_source *source = state;
    source->is_sampling = false;
    perf_events_close(&source->events);
}

const struct sample_source perf_event_source = {
    .name = "perf_event",
    .create = create,
    .attach = attach,
    .start = start,
    .descriptor = descriptor,
    .read = read_records,
    .count_events = count_events,
    .stop = stop,
    .destroy = destroy,
};
