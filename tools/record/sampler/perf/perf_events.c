/* Sizes the rings and the gears to what an ordinary user may lock, and opens the events. */
#include "tools/record/sampler/perf/perf_events.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tools/record/base/nanoseconds.h"
#include "tools/record/sampler/tasks/sample_source.h"

#define TASK_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define SAMPLE_FIELDS \
    (TASK_FIELDS | PERF_SAMPLE_PERIOD | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

#if defined(__x86_64__)
#define USER_REGISTERS UINT64_C(0xff01ff) /* all but the flags and the segments */
#elif defined(__aarch64__)
#define USER_REGISTERS UINT64_C(0x1ffffffff)
#else
#define USER_REGISTERS 0 /* there is no unwinder, and a sample has its own address alone */
#endif

enum {
    LARGEST_RING = 4 << 20,
    SMALLEST_RING = 64 << 10,
    LARGEST_TOTAL = 64 << 20,
    LARGEST_COPY = 65528,
    SMALLEST_COPY = 8 << 10,
    MODEST_COPY = 16 << 10,
    /* A ring should hold the samples of this many nanoseconds, for which mmrec may be kept off a
     * CPU. Rings are small where CPUs are many, and there mmrec is seldom kept waiting. */
    RING_TIME = 30 * 1000 * 1000,
    SHORTEST_RING_TIME = RING_TIME / 4,
    FEWEST_RING_SAMPLES = 8,
    LARGEST_TASK_RECORD = PATH_MAX + 512, /* a mapping */
    SAMPLE_HEAD_SIZE = 2048,              /* at most, before the copy of the stack */
};

static struct perf_event_attr with_clock(struct perf_event_attr attribute)
{
    attribute.size = sizeof attribute;
    attribute.sample_id_all = attribute.use_clockid = true;
    attribute.clockid = CLOCK_MONOTONIC;
    return attribute;
}

int perf_open_software_event(struct perf_event_attr attribute, pid_t thread, int cpu)
{
    attribute = with_clock(attribute);
    attribute.type = PERF_TYPE_SOFTWARE;
    attribute.exclude_hv = true;
    return (int)syscall(SYS_perf_event_open, &attribute, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Returns a descriptor or a negative errno. */
static int open_sampler(const struct perf_events *events, struct perf_event_attr attribute,
                        pid_t thread, int cpu)
{
    if (events->counter)
        return sampled_counter_open(events->counter, with_clock(attribute), thread, cpu);
    const int descriptor = perf_open_software_event(attribute, thread, cpu);
    return descriptor < 0 ? -errno : descriptor;
}

static struct perf_event_attr describe_sampler(const struct perf_events *events,
                                               const struct gear *gear)
{
    uint64_t fields = USER_REGISTERS ? SAMPLE_FIELDS : TASK_FIELDS | PERF_SAMPLE_PERIOD;
    fields |= PERF_SAMPLE_IP | (events->sees_kernel ? PERF_SAMPLE_CALLCHAIN : 0);
    /* With the period among its fields, a software event would take a sample at every event. */
    if (events->counter)
        fields ^= PERF_SAMPLE_PERIOD | PERF_SAMPLE_ID;
    return (struct perf_event_attr){
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = gear->period,
        .sample_type = fields,
        .read_format = events->counts_losses ? READ_LOST : 0,
        .disabled = true,
        .enable_on_exec =
            events->counter && events->counter->starts_at_exec && gear == events->gears,
        .inherit = true,
        .exclude_kernel = !events->sees_kernel,
        .exclude_callchain_user = true,
        .sample_regs_user = USER_REGISTERS,
        .sample_stack_user = gear->stack_size,
    };
}

void perf_layout_init(struct perf_file *layout, uint64_t fields)
{
    const struct perf_event event = {
        .sample_fields = fields, .user_registers = USER_REGISTERS, .has_sample_id_all = true};
    layout->is_big_endian = G_BYTE_ORDER == G_BIG_ENDIAN;
    layout->events = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(layout->events, g_memdup2(&event, sizeof event));
}

static void close_rings(struct perf_events *events)
{
    for (; events->ring_count; events->ring_count--) {
        perf_ring_unmap(&events->rings[events->ring_count - 1]);
        close(events->rings[events->ring_count - 1].descriptor);
    }
}

enum ring_result {
    RING_ADDED,
    RING_REFUSED,
    RING_TOO_LARGE
};

static enum ring_result add_ring(struct perf_events *events, int cpu, size_t size,
                                 const struct perf_file *layout)
{
    const struct perf_event_attr owner = {.config = PERF_COUNT_SW_DUMMY,
                                          .disabled = true,
                                          .exclude_kernel = true,
                                          .watermark = true,
                                          .wakeup_watermark = (uint32_t)(size / 4)};
    struct perf_ring *ring = &events->rings[events->ring_count];
    *ring = (struct perf_ring){perf_open_software_event(owner, 0, cpu), cpu, .layout = layout};
    if (ring->descriptor < 0)
        return errno == ENODEV ? RING_ADDED : RING_REFUSED; /* the CPU is offline */
    events->ring_count++;
    if (!perf_ring_map(ring, MAX(size, (size_t)sysconf(_SC_PAGESIZE))))
        return RING_TOO_LARGE;
    epoll_ctl(events->poller, EPOLL_CTL_ADD, ring->descriptor,
              &(struct epoll_event){.events = EPOLLIN});
    return RING_ADDED;
}

static bool add_rings(struct perf_events *events, GError **error)
{
    const int cpu_count = (int)sysconf(_SC_NPROCESSORS_CONF);
    events->rings = g_new0(struct perf_ring, 2 * (size_t)cpu_count);
    size_t size = LARGEST_RING;
    while (size > 4 * (size_t)SMALLEST_RING && size * (size_t)cpu_count > LARGEST_TOTAL)
        size /= 2;
    for (; size >= SMALLEST_RING; size /= 2) {
        enum ring_result result = RING_ADDED;
        for (int cpu = 0; cpu < cpu_count && result == RING_ADDED; cpu++) {
            result = add_ring(events, cpu, MAX(size / 16, SMALLEST_RING / 2), &events->task_layout);
            if (result == RING_ADDED)
                result = add_ring(events, cpu, size, &events->sample_layout);
        }
        if (result == RING_REFUSED || !events->ring_count)
            return FAIL(error, errno, "perf_event_open: %s", strerror(errno));
        if (result == RING_ADDED)
            return true;
        close_rings(events);
    }
    return FAIL(error, ENOMEM, "no memory can be locked for perf events; raise ulimit -l");
}

static uint64_t read_highest_rate(void)
{
    g_autofree char *text = NULL;
    return g_file_get_contents("/proc/sys/kernel/perf_event_max_sample_rate", &text, NULL, NULL)
               ? g_ascii_strtoull(text, NULL, 10)
               : UINT64_MAX;
}

/* The kernel throttles an event by the tick, so one near its limit would lose samples. */
static void pick_gears(struct perf_events *events, unsigned rate)
{
    static const unsigned rates[MOST_GEARS] = {DEFAULT_SAMPLE_RATE, 1999, 4999, 4999};
    const uint64_t highest_rate = read_highest_rate() / 2;
    for (size_t i = 0; i < (rate ? 1 : MOST_GEARS); i++) {
        const uint64_t period = SECOND / (rate ? rate : rates[i]);
        const uint64_t size = events->rings[1].size;
        uint64_t room =
            MAX(size * period / RING_TIME, MIN(size * period / SHORTEST_RING_TIME, MODEST_COPY));
        if (period >= SECOND / DEFAULT_SAMPLE_RATE)
            room = size / FEWEST_RING_SAMPLES;
        /* Short tasks have shallow stacks, and a crowd of them keeps mmrec off a CPU for long. */
        if (i == GEAR_FOR_SHORT_TASKS)
            room = MIN(room, SMALLEST_COPY);
        if (i == GEAR_FOR_START) /* this gear fills the ring only a few times */
            room = size * period / SHORTEST_RING_TIME / 2;
        if (i && (room < SMALLEST_COPY || rates[i] > highest_rate))
            break;
        events->gears[events->gear_count++] =
            (struct gear){period, (uint32_t)CLAMP(room, SMALLEST_COPY, LARGEST_COPY) & ~7U,
                          g_array_new(FALSE, FALSE, sizeof(int))};
    }
}

/* A counter's events come in bursts, which the first gear's small copies help to outlast. */
static void pick_counter_gears(struct perf_events *events)
{
    for (; events->gear_count < MOST_GEARS; events->gear_count++) {
        const size_t room = events->rings[1].size / (events->gear_count ? 64 : 256);
        events->gears[events->gear_count] =
            (struct gear){sampled_counter_period(events->counter, events->gear_count),
                          (uint32_t)CLAMP(room, SMALLEST_COPY, LARGEST_COPY),
                          g_array_new(FALSE, FALSE, sizeof(int))};
    }
}

/* The samples of a counter tell their gear by their id, and so the layout has an event for each. */
static void add_counter_layout(struct perf_events *events)
{
    struct perf_file *layout = &events->sample_layout;
    layout->events_by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    for (unsigned i = 0; i < events->gear_count; i++) {
        if (i)
            g_ptr_array_add(layout->events,
                            g_memdup2(perf_file_event(layout, 0), sizeof(struct perf_event)));
        perf_file_event(layout, i)->period = events->gears[i].period;
    }
}

/* Returns 0 or an errno value. */
static int try_sampler(const struct perf_events *events)
{
    int trial = -ENODEV;
    for (size_t i = 0; i < events->ring_count && trial == -ENODEV; i += 2)
        trial =
            open_sampler(events, describe_sampler(events, events->gears), 0, events->rings[i].cpu);
    if (trial >= 0)
        close(trial);
    return MAX(-trial, 0);
}

bool perf_events_init(struct perf_events *events, const struct record_request *request,
                      GError **error)
{
    *events = (struct perf_events){.poller = epoll_create1(EPOLL_CLOEXEC),
                                   .followers = g_array_new(FALSE, FALSE, sizeof(int))};
    if (events->poller < 0)
        return FAIL_WITH_ERRNO(error, "poll", "perf events");
    if (request->probes.counter && !(events->counter = sampled_counter_create(request, error)))
        return false;
    if (!add_rings(events, error))
        return false;
    if (events->counter)
        pick_counter_gears(events);
    else
        pick_gears(events, request->rate);
    for (size_t i = 0; i < events->ring_count; i += 2) {
        events->rings[i].largest_record = LARGEST_TASK_RECORD;
        events->rings[i + 1].largest_record =
            events->gears[events->counter ? MOST_GEARS - 1 : 0].stack_size + SAMPLE_HEAD_SIZE;
    }
    int failure = 0;
    for (int attempt = 0; attempt < 4; attempt++) {
        events->sees_kernel =
            events->counter ? !events->counter->event.attributes[0].exclude_kernel : attempt < 2;
        events->counts_losses = attempt % 2 == 0;
        if ((failure = try_sampler(events)))
            continue;
        perf_layout_init(&events->task_layout, TASK_FIELDS);
        perf_layout_init(&events->sample_layout,
                         describe_sampler(events, events->gears).sample_type);
        if (events->counter)
            add_counter_layout(events);
        return true;
    }
    if (events->counter)
        return FAIL(error, failure,
                    "cannot sample %s: this machine counts it, but takes no samples of it (%s); "
                    "choose another --counter",
                    request->counter, strerror(failure));
    return FAIL(error, failure, "perf_event_open: %s", strerror(failure));
}

void perf_events_finish(struct perf_events *events)
{
    perf_events_close(events);
    close_rings(events);
    for (size_t i = 0; i < events->gear_count; i++)
        g_array_unref(events->gears[i].descriptors);
    g_clear_pointer(&events->task_layout.events, g_ptr_array_unref);
    g_clear_pointer(&events->sample_layout.events, g_ptr_array_unref);
    g_clear_pointer(&events->sample_layout.events_by_id, g_hash_table_unref);
    sampled_counter_destroy(events->counter);
    g_array_unref(events->followers);
    g_free(events->rings);
    if (events->poller >= 0)
        close(events->poller);
}

/* Returns 0 or an errno value. */
static int send_into(const struct perf_ring *ring, int descriptor, GArray *descriptors)
{
    g_array_append_val(descriptors, descriptor);
    return ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, ring->descriptor) == 0 ? 0 : errno;
}

static int open_gears(struct perf_events *events, pid_t thread, const struct perf_ring *ring)
{
    const struct perf_file *layout = &events->sample_layout;
    int failure = 0;
    for (unsigned i = 0; i < events->gear_count && !failure; i++) {
        const struct gear *gear = &events->gears[i];
        const int descriptor =
            open_sampler(events, describe_sampler(events, gear), thread, ring->cpu);
        failure = descriptor < 0 ? -descriptor : send_into(ring, descriptor, gear->descriptors);
        uint64_t id;
        if (!failure && events->counter && ioctl(descriptor, PERF_EVENT_IOC_ID, &id) == 0)
            g_hash_table_insert(layout->events_by_id, g_memdup2(&id, sizeof id),
                                perf_file_event(layout, i));
    }
    return failure;
}

static int open_total(struct sampled_counter *counter, pid_t thread, int cpu)
{
    const struct perf_event_attr total = {.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                         PERF_FORMAT_TOTAL_TIME_RUNNING,
                                          .disabled = true,
                                          .enable_on_exec = counter->starts_at_exec,
                                          .inherit = true};
    const int descriptor = sampled_counter_open(counter, with_clock(total), thread, cpu);
    if (descriptor >= 0)
        g_array_append_val(counter->totals, descriptor);
    return MAX(-descriptor, 0);
}

int perf_events_open(struct perf_events *events, pid_t thread)
{
    const struct perf_event_attr follower = {.config = PERF_COUNT_SW_DUMMY,
                                             .sample_type = TASK_FIELDS,
                                             .inherit = true,
                                             .exclude_kernel = true,
                                             .mmap = true,
                                             .mmap2 = true,
                                             .comm = true,
                                             .comm_exec = true,
                                             .task = true,
                                             .context_switch = true};
    for (const struct perf_ring *ring = events->rings; ring < events->rings + events->ring_count;
         ring += 2) {
        const int descriptor = perf_open_software_event(follower, thread, ring->cpu);
        int failure = descriptor < 0 ? errno : send_into(ring, descriptor, events->followers);
        if (!failure)
            failure = open_gears(events, thread, ring + 1);
        if (!failure && events->counter)
            failure = open_total(events->counter, thread, ring->cpu);
        if (failure && !(events->counter && failure == ENODEV))
            return failure;
    }
    if (events->counter)
        events->counter->thread_count++;
    return 0;
}

static void enable_all(const GArray *descriptors, bool is_enabled)
{
    for (guint i = 0; i < descriptors->len; i++)
        ioctl(g_array_index(descriptors, int, i),
              is_enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void perf_events_enable(const struct perf_events *events, size_t gear, bool is_enabled)
{
    if (events->counter && is_enabled) /* first, so that the samples never exceed the total */
        enable_all(events->counter->totals, true);
    enable_all(events->gears[gear].descriptors, is_enabled);
}

static uint64_t count_lost(const struct gear *gear)
{
    uint64_t lost = 0, reading[2]; /* the count, and the losses */
    for (guint i = 0; i < gear->descriptors->len; i++)
        if (read(g_array_index(gear->descriptors, int, i), reading, sizeof reading) ==
            sizeof reading)
            lost += reading[1];
    return lost;
}

uint64_t perf_events_count_lost(const struct perf_events *events)
{
    uint64_t lost = events->lost_by_closed;
    for (size_t i = 0; i < events->gear_count; i++)
        lost += count_lost(&events->gears[i]);
    return lost;
}

static void close_all(GArray *descriptors)
{
    for (guint i = 0; i < descriptors->len; i++)
        close(g_array_index(descriptors, int, i));
    g_array_set_size(descriptors, 0);
}

void perf_events_close_gear(struct perf_events *events, size_t gear)
{
    events->lost_by_closed += count_lost(&events->gears[gear]);
    close_all(events->gears[gear].descriptors);
}

void perf_events_close(struct perf_events *events)
{
    for (size_t i = 0; i < events->gear_count; i++)
        close_all(events->gears[i].descriptors);
    if (events->counter)
        close_all(events->counter->totals);
    close_all(events->followers);
}
