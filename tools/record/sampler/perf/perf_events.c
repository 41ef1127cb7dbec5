/* Sizes the rings and the gears to what an ordinary user may lock, and opens the events. */
#include "tools/record/sampler/perf/perf_events.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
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

int perf_open_software_event(struct perf_event_attr attribute, pid_t thread, int cpu)
{
    attribute.size = sizeof attribute;
    attribute.type = PERF_TYPE_SOFTWARE;
    attribute.exclude_hv = attribute.sample_id_all = attribute.use_clockid = true;
    attribute.clockid = CLOCK_MONOTONIC;
    return (int)syscall(SYS_perf_event_open, &attribute, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static struct perf_event_attr describe_sampler(const struct perf_events *events,
                                               const struct gear *gear)
{
    uint64_t fields = USER_REGISTERS ? SAMPLE_FIELDS : TASK_FIELDS | PERF_SAMPLE_PERIOD;
    fields |= PERF_SAMPLE_IP | (events->sees_kernel ? PERF_SAMPLE_CALLCHAIN : 0);
    return (struct perf_event_attr){
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = gear->period,
        .sample_type = fields,
        .read_format = events->counts_losses ? READ_LOST : 0,
        .disabled = true,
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

bool perf_events_init(struct perf_events *events, unsigned rate, GError **error)
{
    *events = (struct perf_events){.poller = epoll_create1(EPOLL_CLOEXEC),
                                   .followers = g_array_new(FALSE, FALSE, sizeof(int))};
    if (events->poller < 0)
        return FAIL_WITH_ERRNO(error, "poll", "perf events");
    if (!add_rings(events, error))
        return false;
    pick_gears(events, rate);
    for (size_t i = 0; i < events->ring_count; i += 2) {
        events->rings[i].largest_record = LARGEST_TASK_RECORD;
        events->rings[i + 1].largest_record = events->gears[0].stack_size + SAMPLE_HEAD_SIZE;
    }
    for (int attempt = 0; attempt < 4; attempt++) {
        events->sees_kernel = attempt < 2;
        events->counts_losses = attempt % 2 == 0;
        const struct perf_event_attr sampler = describe_sampler(events, &events->gears[0]);
        const int trial = perf_open_software_event(sampler, 0, events->rings[0].cpu);
        if (trial < 0)
            continue;
        close(trial);
        perf_layout_init(&events->task_layout, TASK_FIELDS);
        perf_layout_init(&events->sample_layout, sampler.sample_type);
        return true;
    }
    return FAIL(error, errno, "perf_event_open: %s", strerror(errno));
}

void perf_events_finish(struct perf_events *events)
{
    perf_events_close(events);
    close_rings(events);
    for (size_t i = 0; i < events->gear_count; i++)
        g_array_unref(events->gears[i].descriptors);
    g_clear_pointer(&events->task_layout.events, g_ptr_array_unref);
    g_clear_pointer(&events->sample_layout.events, g_ptr_array_unref);
    g_array_unref(events->followers);
    g_free(events->rings);
    if (events->poller >= 0)
        close(events->poller);
}

static bool open_into(GArray *descriptors, struct perf_event_attr attribute, pid_t thread,
                      const struct perf_ring *ring)
{
    const int descriptor = perf_open_software_event(attribute, thread, ring->cpu);
    if (descriptor < 0)
        return false;
    g_array_append_val(descriptors, descriptor);
    return ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, ring->descriptor) == 0;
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
    for (size_t i = 0; i < events->ring_count; i += 2) {
        if (!open_into(events->followers, follower, thread, &events->rings[i]))
            return errno;
        for (struct gear *gear = events->gears; gear < events->gears + events->gear_count; gear++)
            if (!open_into(gear->descriptors, describe_sampler(events, gear), thread,
                           &events->rings[i + 1]))
                return errno;
    }
    return 0;
}

void perf_events_enable(const struct perf_events *events, size_t gear, bool is_enabled)
{
    const GArray *descriptors = events->gears[gear].descriptors;
    for (guint i = 0; i < descriptors->len; i++)
        ioctl(g_array_index(descriptors, int, i),
              is_enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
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
    close_all(events->followers);
}

/* Reading the rings */

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

bool perf_ring_map(struct perf_ring *ring, size_t size)
{
    void *memory =
        mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->descriptor, 0);
    ring->header = memory == MAP_FAILED ? NULL : memory;
    ring->size = size;
    return ring->header;
}

void perf_ring_unmap(struct perf_ring *ring)
{
    if (ring->header)
        munmap(g_steal_pointer(&ring->header), page_size() + ring->size);
}

static bool is_full(const struct perf_ring *ring, uint64_t tail)
{
    const uint64_t head = __atomic_load_n(&ring->header->data_head, __ATOMIC_SEQ_CST);
    return head - tail + ring->largest_record >= ring->size;
}

bool perf_ring_take_overflow(struct perf_ring *ring)
{
    const bool has_filled = ring->has_filled;
    ring->has_filled = false;
    return has_filled || is_full(ring, ring->header->data_tail);
}

/* mmrec may have been stalled on this record while the ring filled up. */
static void free_record(struct perf_ring *ring, size_t size)
{
    const uint64_t tail = ring->header->data_tail;
    /* Comes after the reading of the record, and before is_full() loads the head. */
    __atomic_store_n(&ring->header->data_tail, tail + size, __ATOMIC_SEQ_CST);
    ring->has_filled |= is_full(ring, tail);
}

/* The record at the tail. If it wraps around, it is copied to `scratch`. */
static struct perf_raw_record peek(const struct perf_ring *ring, uint8_t *scratch)
{
    const uint8_t *data = (const uint8_t *)ring->header + page_size();
    const size_t at = ring->header->data_tail & (ring->size - 1), to_end = ring->size - at;
    struct perf_event_header header;
    memcpy(&header, data + at, sizeof header);
    const uint8_t *record = data + at;
    if (header.size > to_end) {
        memcpy(scratch, record, to_end);
        memcpy(scratch + to_end, data, header.size - to_end);
        record = scratch;
    }
    return (struct perf_raw_record){.body = record + sizeof header,
                                    .type = header.type,
                                    .misc = header.misc,
                                    .body_size = (uint16_t)(header.size - sizeof header)};
}

static bool has_record(struct perf_ring *ring, uint64_t until, uint8_t *scratch)
{
    if (ring->header->data_tail == ring->head)
        return false;
    const struct perf_raw_record raw = peek(ring, scratch);
    ring->next_time = perf_record_time(ring->layout, &raw);
    return ring->next_time <= until;
}

/* A record that another depends on, as a sample does on a mapping, is complete before the other
 * gets its time. So no record up to a time that has passed can depend on one that is not there. */
void perf_rings_read(struct perf_ring *rings, size_t count, uint64_t until, perf_record_taker *take,
                     void *context)
{
    uint8_t *scratch = g_malloc(UINT16_MAX);
    struct perf_ring **ready = g_new(struct perf_ring *, count);
    size_t ready_count = 0;
    for (size_t i = 0; i < count; i++) {
        /* Pairs with the kernel's barrier between writing a record and moving the head. */
        rings[i].head = __atomic_load_n(&rings[i].header->data_head, __ATOMIC_ACQUIRE);
        if (has_record(&rings[i], until, scratch))
            ready[ready_count++] = &rings[i];
    }
    while (ready_count) {
        size_t first = 0;
        for (size_t i = 1; i < ready_count; i++)
            if (ready[i]->next_time < ready[first]->next_time)
                first = i;
        struct perf_ring *ring = ready[first];
        const struct perf_raw_record raw = peek(ring, scratch);
        struct perf_record record;
        perf_record_decode(&record, ring->layout, &raw);
        if (!record.problem)
            take(context, ring, &record);
        free_record(ring, sizeof(struct perf_event_header) + raw.body_size);
        if (!has_record(ring, until, scratch))
            ready[first] = ready[--ready_count];
    }
    g_free(ready);
    g_free(scratch);
}
