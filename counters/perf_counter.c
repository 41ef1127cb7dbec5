/* The event is read by rdpmc where the kernel allows that, or else by read(). */
#include "counters/perf_counter.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "counters/system_call.h"

#ifdef __x86_64__
/* rdpmc does not wait for earlier instructions by itself. cpuid would, but traps in a guest. */
static uint64_t read_register(uint32_t number)
{
    uint32_t low, high;
    __asm__ volatile("lfence\n\trdpmc\n\tlfence" : "=a"(low), "=d"(high) : "c"(number) : "memory");
    return (uint64_t)high << 32 | low;
}

/* The kernel changes the page only while this thread is interrupted, and then changes its lock. */
static enum mmrec_fault read_page(const volatile struct perf_event_mmap_page *page, uint64_t *count)
{
    uint32_t sequence;
    bool is_whole;
    do {
        sequence = page->lock;
        atomic_signal_fence(memory_order_seq_cst); /* the lock, before what it guards */
        uint32_t index = page->cap_user_rdpmc ? page->index : 0;
        is_whole = index && page->time_enabled == page->time_running;
        *count = (uint64_t)page->offset;
        if (index) {
            /* The register is narrower than the count, and starts out negative. */
            unsigned unused_bits = (64U - page->pmc_width) % 64;
            *count += (uint64_t)((int64_t)(read_register(index - 1) << unused_bits) >> unused_bits);
        }
        atomic_signal_fence(memory_order_seq_cst); /* what it guards, before the lock again */
    } while (page->lock != sequence);
    return is_whole ? MMREC_FAULT_NONE : MMREC_FAULT_UNSCHEDULED;
}
#endif

static void unmap_page(const volatile struct perf_event_mmap_page *page)
{
    MMREC_MARKED(munmap, munmap((void *)(uintptr_t)page, (size_t)sysconf(_SC_PAGESIZE)));
}

static void prefer_rdpmc(struct mmrec_perf_counter *counter)
{
#ifdef __x86_64__
    const volatile struct perf_event_mmap_page *page = MMREC_MARKED(
        mmap, mmap(NULL, (size_t)sysconf(_SC_PAGESIZE), PROT_READ, MAP_SHARED, counter->file, 0));
    if (page == MAP_FAILED)
        return;
    if (!page->cap_user_rdpmc || !page->index) {
        unmap_page(page);
        return;
    }
    counter->page = page;
    MMREC_SYSTEM_CALL(close, counter->file);
    counter->file = -1;
#else
    (void)counter;
#endif
}

/* The host may have given the number to a file of its own, which must not be read or closed. */
static bool owns_file(const struct mmrec_perf_counter *counter)
{
    uint64_t id = 0;
    return counter->file >= 0 &&
           MMREC_SYSTEM_CALL(ioctl, counter->file, PERF_EVENT_IOC_ID, &id) == 0 &&
           id == counter->id;
}

static enum mmrec_fault read_file(const struct mmrec_perf_counter *counter, uint64_t *count)
{
    struct {
        uint64_t count, time_enabled, time_running;
    } reading = {0};
    *count = 0;
    if (!owns_file(counter))
        return counter->file < 0 ? MMREC_FAULT_UNOPENED : MMREC_FAULT_CLOSED;
    /* A pinned event that could not be scheduled reads as the end of a file. */
    bool is_whole =
        MMREC_SYSTEM_CALL(read, counter->file, &reading, sizeof reading) == sizeof reading &&
        reading.time_enabled == reading.time_running;
    *count = reading.count;
    return is_whole ? MMREC_FAULT_NONE : MMREC_FAULT_UNSCHEDULED;
}

enum mmrec_fault mmrec_perf_counter_read(const struct mmrec_perf_counter *counter, uint64_t *count)
{
#ifdef __x86_64__
    if (counter->page)
        return read_page(counter->page, count);
#endif
    int saved_errno = errno;
    enum mmrec_fault fault = read_file(counter, count);
    errno = saved_errno;
    return fault;
}

/* Returns a descriptor that is not a standard stream's, or a negative errno. */
static int open_event(const struct perf_event_attr *event)
{
    struct perf_event_attr attributes = *event;
    attributes.pinned = 1;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    return mmrec_descriptor_adopt(
        MMREC_SYSTEM_CALL(perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

/* The last quarter of the descriptors that the process may have is left to the host. */
static bool crowds_host(int file)
{
    struct rlimit limit;
    return file >= 0 && MMREC_MARKED(prlimit64, getrlimit(RLIMIT_NOFILE, &limit)) == 0 &&
           (rlim_t)file >= limit.rlim_cur - limit.rlim_cur / 4;
}

int mmrec_perf_counter_init(struct mmrec_perf_counter *counter, const struct perf_event_attr *event)
{
    *counter = (struct mmrec_perf_counter){.file = open_event(event)};
    if (counter->file < 0)
        return counter->file;
    if (MMREC_SYSTEM_CALL(ioctl, counter->file, PERF_EVENT_IOC_ID, &counter->id) != 0) {
        int error = -errno;
        MMREC_SYSTEM_CALL(close, counter->file);
        counter->file = -1;
        return error;
    }
    prefer_rdpmc(counter);
    if (crowds_host(counter->file)) {
        mmrec_perf_counter_finish(counter);
        return -EMFILE;
    }
    uint64_t count;
    return mmrec_perf_counter_read(counter, &count) ? -EBUSY : 0;
}

void mmrec_perf_counter_finish(struct mmrec_perf_counter *counter)
{
    if (counter->page)
        unmap_page(counter->page);
    if (owns_file(counter))
        MMREC_SYSTEM_CALL(close, counter->file);
    *counter = (struct mmrec_perf_counter){.file = -1};
}
