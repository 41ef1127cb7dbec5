/* The engine that finds the processes whose scopes or calls are left out of a recording, as when
 * their parent gave them an environment of its own. Such a process cannot look for mmrec, since
 * libmmrec makes no system call while it is off. So a thread of mmrec's watches from outside:
 *
 *     perf events, or polling of /proc -> expected_profiles.c -> a note for each missing process
 */
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "counters/clock.h"
#include "recorder/api/hooks_link.h"
#include "tools/record/base/nanoseconds.h"
#include "tools/record/base/priority.h"
#include "tools/record/base/procfs.h"
#include "tools/record/missing/polling.h"
#include "tools/record/sampler/perf/perf_events.h"

/* mapping_events follows processes through the kernel's records of their forks, execs, mappings and
 * exits. It sees a process however briefly that lives. Each CPU has two inherited dummy events,
 * with a ring each. One reports tasks and mappings of code. The other reports mappings of data,
 * of which a program can make a flood. */

#define FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

enum {
    /* The rings count against the user's locked memory, which the command may need too. */
    LARGEST_TOTAL = 1 << 20,
    LARGEST_RING = 256 << 10,
    MODEST_RING = 16 << 10,
    /* Less than the records of one exec, so that a program's file is read before it is deleted. */
    TASK_WATERMARK = 256,
    LARGEST_RECORD = 512, /* but for a mapping with a very long path */
};

struct followed_process {
    struct program_run run;
    unsigned thread_count;
};

struct mapping_events {
    struct expected_profiles *expected;
    struct polling *polling;
    pid_t command;
    int cpu_count;
    struct perf_file task_layout, data_layout; /* alike, but they tell the rings apart */
    struct perf_ring *rings;
    size_t ring_count;
    int poller;
    GHashTable *processes; /* struct followed_process, by id */
};

static void close_rings(struct mapping_events *events)
{
    for (; events->ring_count; events->ring_count--) {
        struct perf_ring *ring = &events->rings[events->ring_count - 1];
        perf_ring_unmap(ring);
        close(ring->descriptor);
    }
}

/* Returns 0 or an errno value, which is ENOMEM if a smaller ring might do. */
static int add_ring(struct mapping_events *events, int cpu, size_t size, bool is_of_tasks)
{
    const struct perf_event_attr attribute = {
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = FIELDS,
        .inherit = true,
        .exclude_kernel = true,
        .mmap = is_of_tasks,
        .mmap2 = is_of_tasks,
        .comm = is_of_tasks,
        .comm_exec = is_of_tasks,
        .task = is_of_tasks,
        .mmap_data = !is_of_tasks,
        .watermark = true,
        .wakeup_watermark = is_of_tasks ? TASK_WATERMARK : (uint32_t)(size / 4),
    };
    struct perf_ring *ring = &events->rings[events->ring_count];
    *ring = (struct perf_ring){perf_open_software_event(attribute, events->command, cpu), cpu,
                               .layout = is_of_tasks ? &events->task_layout : &events->data_layout,
                               .largest_record = LARGEST_RECORD};
    if (ring->descriptor < 0)
        return errno == ENODEV ? 0 : errno; /* the CPU is offline */
    events->ring_count++;
    if (!perf_ring_map(ring, size))
        return ENOMEM;
    /* An event whose tasks have all gone stays readable. */
    struct epoll_event interest = {.events = EPOLLIN | EPOLLET};
    return epoll_ctl(events->poller, EPOLL_CTL_ADD, ring->descriptor, &interest) ? errno : 0;
}

/* For a child that has yet to exec the command. False if the kernel refuses. */
static bool mapping_events_start(struct mapping_events *events, pid_t command)
{
    const int cpu_count = events->cpu_count;
    events->command = command;
    close_rings(events);
    const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    size_t size = LARGEST_RING;
    while (size > MAX(MODEST_RING, page_size) && 2 * size * (size_t)cpu_count > LARGEST_TOTAL)
        size /= 2;
    for (int failure = ENOMEM; failure == ENOMEM && size >= page_size; size /= 2) {
        failure = 0;
        for (int i = 0; i < 2 * cpu_count && !failure; i++)
            failure = add_ring(events, i / 2, size, i % 2 == 0);
        if (!failure)
            return events->ring_count;
        close_rings(events);
    }
    return false;
}

static void reserve_memory(struct mapping_events *events)
{
    const struct perf_event_attr idle = {
        .config = PERF_COUNT_SW_DUMMY, .disabled = true, .exclude_kernel = true};
    events->rings[0] = (struct perf_ring){.descriptor = perf_open_software_event(idle, 0, -1)};
    if (events->rings[0].descriptor < 0)
        return;
    events->ring_count = 1;
    const gulong size = (gulong)events->cpu_count * 3 * MODEST_RING;
    perf_ring_map(&events->rings[0], (size_t)1 << g_bit_storage(size));
}

/* Sets some locked memory aside, before the sampler takes what there is. `polling` gets the
 * processes that perf events lose sight of. */
static struct mapping_events *mapping_events_create(struct expected_profiles *expected,
                                                    struct polling *polling)
{
    const int cpu_count = (int)sysconf(_SC_NPROCESSORS_CONF);
    struct mapping_events *events = g_new(struct mapping_events, 1);
    *events = (struct mapping_events){expected,
                                      polling,
                                      .cpu_count = cpu_count,
                                      .rings = g_new(struct perf_ring, 2 * (size_t)cpu_count),
                                      .poller = epoll_create1(EPOLL_CLOEXEC),
                                      .processes = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    perf_layout_init(&events->task_layout, FIELDS);
    perf_layout_init(&events->data_layout, FIELDS);
    reserve_memory(events);
    return events;
}

/* Ends the runs that are under way. Accepts NULL. */
static void mapping_events_destroy(struct mapping_events *events)
{
    if (!events)
        return;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, events->processes);
    for (void *process; g_hash_table_iter_next(&iterator, NULL, &process);) {
        /* A process that outlives the command may not have come to its constructors yet. */
        struct program_run *run = &((struct followed_process *)process)->run;
        size_t size = 0;
        g_autofree char *environment = procfs_read(run->process, "environ", &size);
        expected_profiles_add_environment(events->expected, run, environment, size);
        expected_profiles_end_run(events->expected, run, UINT64_MAX);
    }
    g_hash_table_unref(events->processes);
    close_rings(events);
    g_free(events->rings);
    g_ptr_array_unref(events->task_layout.events);
    g_ptr_array_unref(events->data_layout.events);
    if (events->poller >= 0)
        close(events->poller);
    g_free(events);
}

/* Readable when there are new records. */
static int mapping_events_descriptor(const struct mapping_events *events)
{
    return events->poller;
}

static struct followed_process *find(const struct mapping_events *events, uint32_t id)
{
    return g_hash_table_lookup(events->processes, GUINT_TO_POINTER(id));
}

static void begin_run(struct mapping_events *events, struct program_run run)
{
    struct followed_process *earlier = find(events, run.process);
    if (earlier)
        expected_profiles_end_run(events->expected, &earlier->run, run.start);
    g_hash_table_insert(
        events->processes, GUINT_TO_POINTER(run.process),
        g_memdup2(&(struct followed_process){run, 1}, sizeof(struct followed_process)));
}

static void end_process(struct mapping_events *events, struct followed_process *process,
                        uint64_t time)
{
    /* The kernel takes the events from a process that runs a set-user-ID program, such as sudo. */
    const uint32_t id = process->run.process;
    struct process_status status;
    if (!process->run.is_nested && procfs_read_status(id, &status) && !status.is_exiting)
        polling_follow(events->polling, id);
    expected_profiles_end_run(events->expected, &process->run, time);
    g_hash_table_remove(events->processes, GUINT_TO_POINTER(id));
}

static void take_loss(struct mapping_events *events, const struct perf_ring *ring)
{
    expected_profiles_doubt_data(events->expected, mmrec_monotonic_now());
    if (ring->layout == &events->task_layout)
        polling_follow(events->polling, (uint32_t)events->command);
}

static void take_task_record(struct mapping_events *events, const struct perf_record *record)
{
    struct followed_process *process = find(events, record->pid);
    if (perf_record_is_birth(record)) {
        const struct followed_process *parent = find(events, record->other.pid);
        begin_run(events,
                  expected_profiles_fork(parent ? &parent->run : NULL, record->pid, record->time));
    } else if (perf_record_is_exec(record)) {
        begin_run(events, expected_profiles_exec(process ? &process->run : NULL, record->pid,
                                                 record->time));
    } else if (process && record->type == RECORD_FORK) {
        process->thread_count++;
    } else if (process && record->type == RECORD_EXIT && !--process->thread_count) {
        end_process(events, process, record->time);
    } else if (process && record->type == RECORD_MMAP2) {
        const struct perf_mapping *code = &record->mapping;
        expected_profiles_add_code(
            events->expected, &process->run, record->time,
            &(struct mapping){code->start, code->size, .path = code->path, .inode = code->inode});
    }
}

static void take(void *state, const struct perf_ring *ring, const struct perf_record *record)
{
    struct mapping_events *events = state;
    if (record->type == RECORD_LOST) {
        take_loss(events, ring);
    } else if (ring->layout == &events->task_layout) {
        take_task_record(events, record);
    } else if (record->type == RECORD_MMAP) {
        struct followed_process *process = find(events, record->pid);
        if (process)
            expected_profiles_add_data(&process->run, record->mapping.path, record->mapping.size);
    }
}

static void mapping_events_read(struct mapping_events *events)
{
    struct epoll_event ready[16];
    while (epoll_wait(events->poller, ready, G_N_ELEMENTS(ready), 0) == G_N_ELEMENTS(ready))
        continue;
    /* The kernel announces a loss only before the ring's next record, which may never come. */
    for (size_t i = 0; i < events->ring_count; i++)
        if (perf_ring_take_overflow(&events->rings[i]))
            take_loss(events, &events->rings[i]);
    perf_rings_read(events->rings, events->ring_count, mmrec_monotonic_now(), take, events);
}

/* The engine */

enum {
    /* In nanoseconds */
    SHORTEST_PAUSE =
        500 * 1000, /* after a wake-up by records, so that a flood is read in batches */
    LONGEST_PAUSE = 500 * MMREC_MILLISECOND,
};

struct process_watcher {
    struct expected_profiles *expected;
    struct polling *polling;
    struct mapping_events *events; /* or NULL */
    GThread *thread;
    int bell; /* an eventfd, which ends the thread */
};

/* The exact counter follows every process by itself, and -p sets no environment. */
static void *check(const struct record_request *request, GError **error)
{
    (void)error;
    if (request->process || counter_is_exact(request->counter))
        return NULL;
    struct expected_profiles *expected =
        expected_profiles_create(getenv(MMREC_HOOKS_VARIABLE) != NULL);
    struct polling *polling = polling_create(expected);
    const struct process_watcher watcher = {expected, polling,
                                            mapping_events_create(expected, polling), .bell = -1};
    return g_memdup2(&watcher, sizeof watcher);
}

static void *watch(void *state)
{
    struct process_watcher *watcher = state;
    struct pollfd sources[] = {
        {.fd = watcher->bell, .events = POLLIN},
        {.fd = watcher->events ? mapping_events_descriptor(watcher->events) : -1,
         .events = POLLIN}};
    priority_raise();
    while (!sources[0].revents) {
        if (watcher->events)
            mapping_events_read(watcher->events);
        const uint64_t pause = polling_poll(watcher->polling);
        if (sources[1].revents)
            ppoll(sources, 1, &(struct timespec){0, SHORTEST_PAUSE}, NULL);
        ppoll(sources, 2, &(struct timespec){0, (long)MIN(pause, LONGEST_PAUSE)}, NULL);
    }
    return NULL;
}

static bool attach(void *state, struct session *session, GError **error)
{
    struct process_watcher *watcher = state;
    if ((watcher->bell = eventfd(0, EFD_CLOEXEC)) < 0)
        return FAIL_WITH_ERRNO(error, "watch", "the command's processes");
    if (!mapping_events_start(watcher->events, session->process)) {
        g_clear_pointer(&watcher->events, mapping_events_destroy);
        polling_follow(watcher->polling, (uint32_t)session->process);
    }
    return (watcher->thread = g_thread_try_new("watcher", watch, watcher, error));
}

static void end_watch(struct process_watcher *watcher)
{
    if (watcher->thread) {
        eventfd_write(watcher->bell, 1);
        g_thread_join(g_steal_pointer(&watcher->thread));
    }
    if (watcher->events)
        mapping_events_read(watcher->events);
    g_clear_pointer(&watcher->events, mapping_events_destroy);
    g_clear_pointer(&watcher->polling, polling_destroy);
}

static bool finish(void *state, struct session *session, GError **error)
{
    struct process_watcher *watcher = state;
    end_watch(watcher);
    return expected_profiles_report(watcher->expected, session, error);
}

static void destroy(void *state)
{
    struct process_watcher *watcher = state;
    end_watch(watcher);
    expected_profiles_destroy(watcher->expected);
    if (watcher->bell >= 0)
        close(watcher->bell);
    g_free(watcher);
}

const struct engine watcher_engine = {
    .check = check,
    .attach = attach,
    .finish = finish,
    .destroy = destroy,
};
