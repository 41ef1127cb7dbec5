/* Asks the kernel for its own instructions, and prints how many more 1000 more rounds take. */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <x86intrin.h>

#include "scenario.h"
#include "spin.h"

static int event;
static const struct perf_event_mmap_page *page;

static void open_event(int is_disabled)
{
    struct perf_event_attr wanted = {.size = sizeof wanted,
                                     .config = PERF_COUNT_HW_INSTRUCTIONS,
                                     .disabled = is_disabled,
                                     .exclude_kernel = 1};
    REQUIRE((event = (int)syscall(SYS_perf_event_open, &wanted, 0, -1, -1, 0)) >= 0);
}

WHOLE uint64_t by_read(long rounds)
{
    uint64_t count;
    ioctl(event, PERF_EVENT_IOC_RESET, 0);
    ioctl(event, PERF_EVENT_IOC_ENABLE, 0);
    spin(rounds);
    ioctl(event, PERF_EVENT_IOC_DISABLE, 0);
    spin(rounds);
    REQUIRE(read(event, &count, sizeof count) == sizeof count);
    return count;
}

WHOLE uint64_t by_prctl(long rounds)
{
    uint64_t count;
    ioctl(event, PERF_EVENT_IOC_RESET, 0);
    prctl(PR_TASK_PERF_EVENTS_ENABLE, 0, 0, 0, 0);
    spin(rounds);
    prctl(PR_TASK_PERF_EVENTS_DISABLE, 0, 0, 0, 0);
    spin(rounds);
    REQUIRE(read(event, &count, sizeof count) == sizeof count);
    return count;
}

static void *read_elsewhere(void *unused)
{
    printf("%d\n", read(event, &(uint64_t){0}, sizeof(uint64_t)) < 0 && errno == EOPNOTSUPP);
    return unused;
}

static void reading(char **arguments)
{
    (void)arguments;
    open_event(1);
    printf("%ld\n", (long)(by_read(2000) - by_read(1000)));
    printf("%ld\n", (long)(by_prctl(2000) - by_prctl(1000)));
    run_threads(1, read_elsewhere, NULL);
}

WHOLE uint64_t by_rdpmc(long rounds)
{
    const uint64_t start = __rdpmc((int)page->index - 1);
    spin(rounds);
    return __rdpmc((int)page->index - 1) - start;
}

static void *compare_rounds(void *unused)
{
    printf("%ld\n", (long)(by_rdpmc(2000) - by_rdpmc(1000)));
    return unused;
}

static void mapping(char **arguments)
{
    (void)arguments;
    open_event(0);
    page = mmap(NULL, 4096, PROT_READ, MAP_SHARED, event, 0);
    close(event);
    REQUIRE(page != MAP_FAILED && page->cap_user_rdpmc && page->index);
    compare_rounds(NULL);
    run_threads(2, compare_rounds, NULL);
}

SCENARIOS(SCENARIO(reading), SCENARIO(mapping))
