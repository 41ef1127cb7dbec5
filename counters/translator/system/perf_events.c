#include "counters/translator/system/perf_events.h"

#include <linux/perf_event.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "counters/translator/base/guest.h"
#include "counters/translator/counting/frames.h"
#include "counters/translator/system/memory_calls.h"

enum {
    MOST_EVENTS = 1024,
    FIRST_COUNTER = 0x1000, /* above any of the machine's */
    COUNTER_WIDTH = 48,
};

struct event {
    int descriptor; /* an eventfd; -1 once it is closed */
    bool is_used;
    bool counts; /* false for interrupts, of which there are none */
    bool is_enabled;
    bool is_inherited;
    uint64_t format;
    struct thread *thread; /* NULL once that has ended */
    uint64_t value;        /* up to when it was last enabled */
    uint64_t enabled_at;
    uint64_t children; /* of the thread, when it opened the event */
    uint64_t page;     /* or 0 */
};

static struct event events[MOST_EVENTS];
static _Atomic size_t event_count;

/* rustc subtracts interrupts from instructions, by the events of Intel's and AMD's processors. */
static bool is_interrupt_event(const struct perf_event_attr *wanted)
{
    return wanted->type == PERF_TYPE_RAW &&
           (wanted->config == 0x01CB || wanted->config == 0x2C || wanted->config == 0x825);
}

static struct event *find_event(uint64_t descriptor)
{
    for (size_t i = 0; i < event_count; i++)
        if (events[i].is_used && events[i].descriptor == (int)descriptor && (int)descriptor >= 0)
            return &events[i];
    return NULL;
}

bool perf_events_open(struct thread *thread, const uint64_t *arguments, long *result)
{
    struct perf_event_attr wanted = {0};
    const int target = (int)arguments[1];
    if (!arguments[0] || !guest_read(&wanted, arguments[0], PERF_ATTR_SIZE_VER0))
        return false;
    const bool counts =
        wanted.type == PERF_TYPE_HARDWARE && (uint32_t)wanted.config == PERF_COUNT_HW_INSTRUCTIONS;
    if (!(counts || is_interrupt_event(&wanted)) || !wanted.exclude_kernel || wanted.exclude_user ||
        wanted.sample_period || wanted.enable_on_exec || (int)arguments[2] != -1 ||
        (int)arguments[3] != -1 || (target && target != kernel_call(SYS_gettid)))
        return false;
    lock_take();
    size_t index = 0;
    while (index < event_count && events[index].is_used)
        index++;
    *result =
        index == MOST_EVENTS
            ? -EMFILE
            : kernel_call(SYS_eventfd2, 0,
                          EFD_NONBLOCK | (arguments[4] & PERF_FLAG_FD_CLOEXEC ? EFD_CLOEXEC : 0));
    if (*result >= 0) {
        events[index] = (struct event){
            .descriptor = (int)*result,
            .is_used = true,
            .counts = counts,
            .is_enabled = !wanted.disabled,
            .is_inherited = wanted.inherit,
            .format = wanted.read_format,
            .thread = thread,
            .enabled_at = frames_now(thread),
            .children = thread->children,
        };
        event_count = GREATER(event_count, index + 1);
    }
    lock_release();
    return true;
}

/* For the event's own thread, or an event that does not run. */
static uint64_t find_value(const struct event *event)
{
    const bool runs = event->counts && event->is_enabled && event->thread;
    return event->value + (runs ? frames_now(event->thread) - event->enabled_at : 0);
}

static void update_page(const struct event *event)
{
    struct perf_event_mmap_page page = {
        .lock = 2,
        .index = event->is_enabled ? FIRST_COUNTER + (uint32_t)(event - events) + 1 : 0,
        .offset = event->is_enabled ? 0 : (int64_t)event->value,
        .time_enabled = 1,
        .time_running = 1,
        .pmc_width = COUNTER_WIDTH,
    };
    page.cap_bit0_is_deprecated = page.cap_user_rdpmc = 1;
    if (event->page)
        guest_write(event->page, &page, offsetof(struct perf_event_mmap_page, time_shift));
}

static long read_event(const struct event *event, uint64_t buffer, uint64_t size)
{
    const bool is_group = event->format & PERF_FORMAT_GROUP;
    const uint64_t value = find_value(event), has_lost = PERF_FORMAT_GROUP << 1;
    uint64_t words[6] = {is_group ? 1 : value};
    size_t count = 1;
    /* The event has run for all of its time, whatever that is. */
    if (event->format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        words[count++] = value + 1;
    if (event->format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        words[count++] = value + 1;
    if (is_group)
        words[count++] = value;
    if (event->format & PERF_FORMAT_ID)
        words[count++] = (uint64_t)(event - events) + 1;
    count += (event->format & has_lost) != 0;
    if (size < count * sizeof *words)
        return -ENOSPC;
    return guest_write(buffer, words, count * sizeof *words) ? (long)(count * sizeof *words)
                                                             : -EFAULT;
}

static long control(struct event *event, uint32_t request, uint64_t argument)
{
    if (request == (uint32_t)PERF_EVENT_IOC_ID)
        return guest_write(argument, &(uint64_t){(uint64_t)(event - events) + 1}, 8) ? 0 : -EFAULT;
    if (request != PERF_EVENT_IOC_ENABLE && request != PERF_EVENT_IOC_DISABLE &&
        request != PERF_EVENT_IOC_RESET)
        return -ENOTTY;
    event->value = request == PERF_EVENT_IOC_RESET ? 0 : find_value(event);
    event->enabled_at = event->thread ? frames_now(event->thread) : 0;
    if (request != PERF_EVENT_IOC_RESET)
        event->is_enabled = request == PERF_EVENT_IOC_ENABLE;
    update_page(event);
    return 0;
}

void perf_events_switch_all(const struct thread *thread, bool enables)
{
    lock_take();
    for (size_t i = 0; i < event_count; i++)
        if (events[i].is_used && events[i].thread == thread)
            control(&events[i], enables ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    lock_release();
}

static long map_page(struct event *event, const uint64_t *arguments)
{
    const long page =
        memory_calls_map(arguments[0], arguments[1], PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | ((int)arguments[3] & MAP_FIXED), -1, 0);
    if (!kernel_has_failed(page)) {
        event->page = (uint64_t)page;
        update_page(event);
    }
    return page;
}

bool perf_events_serve(struct thread *thread, const struct system_call *call, long *result)
{
    const uint64_t *arguments = call->arguments;
    const bool is_mapping = call->number == SYS_mmap;
    if (!event_count || (is_mapping && arguments[3] & MAP_ANONYMOUS))
        return false;
    lock_take();
    struct event *event = find_event(arguments[is_mapping ? 4 : 0]);
    /* Another thread's count is known only to that thread, and its children's to nobody. */
    const bool is_unknown =
        event && event->thread &&
        (event->thread != thread || (event->is_inherited && event->children != thread->children));
    if (event && is_mapping)
        *result = map_page(event, arguments);
    else if (is_unknown)
        *result = -EOPNOTSUPP;
    else if (event)
        *result = call->number == SYS_read ? read_event(event, arguments[1], arguments[2])
                                           : control(event, (uint32_t)arguments[1], arguments[2]);
    lock_release();
    return event;
}

bool perf_events_read_counter(struct thread *thread, uint32_t number, uint64_t *value)
{
    if (number - FIRST_COUNTER >= event_count)
        return false;
    /* rustc reads one event on all its threads, and each gets its own count. */
    const struct event *event = &events[number - FIRST_COUNTER];
    *value = event->thread == thread ? find_value(event) : event->counts ? frames_now(thread) : 0;
    *value &= (1ULL << COUNTER_WIDTH) - 1;
    return true;
}

void perf_events_close(uint32_t first, uint32_t last)
{
    for (size_t i = 0; i < event_count; i++) {
        struct event *event = &events[i];
        if (event->is_used && (uint32_t)event->descriptor >= first &&
            (uint32_t)event->descriptor <= last)
            event->descriptor = -1;
        /* A mapping keeps an event alive. */
        if (event->descriptor < 0 && !event->page)
            event->is_used = false;
    }
}

void perf_events_unmap(uint64_t start, uint64_t end)
{
    for (size_t i = 0; i < event_count; i++)
        if (events[i].page >= start && events[i].page < end)
            events[i].page = 0;
}

void perf_events_end_thread(struct thread *thread)
{
    for (size_t i = 0; i < event_count; i++) {
        if (events[i].is_used && events[i].thread == thread) {
            events[i].value = find_value(&events[i]);
            events[i].thread = NULL;
        }
    }
}

void perf_events_forget_threads(void)
{
    for (size_t i = 0; i < event_count; i++) {
        events[i].thread = NULL;
        events[i].descriptor = -1;
    }
}
