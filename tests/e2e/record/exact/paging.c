/* Serves its own userfaultfd. Each scenario prints nothing where that is not allowed. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "scenario.h"

#define PAGE 4096UL

static int faults;

static char *map(void *address, size_t size)
{
    return mmap(address, size, PROT_READ | PROT_WRITE | PROT_EXEC,
                MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);
}

static bool watch(const void *start, size_t size, uint64_t features)
{
    struct uffdio_register range = {{(size_t)start, size}, .mode = UFFDIO_REGISTER_MODE_MISSING};
    faults = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
    return ioctl(faults, UFFDIO_API, &(struct uffdio_api){UFFD_API, features, 0}) == 0 &&
           ioctl(faults, UFFDIO_REGISTER, &range) == 0;
}

static void *release_faults(void *unused)
{
    close(faults);
    return unused;
}

/* Waits, with no system call, for a thread that it has just started. */
static void page_fault(char **arguments)
{
    (void)arguments;
    const volatile char *page = map(NULL, PAGE);
    if (!watch((const void *)(uintptr_t)page, PAGE, 0))
        return;
    start_thread(release_faults, NULL);
    printf("%d\n", *page);
}

/* Puts code in the first page as soon as that has been unmapped. */
static void *read_events(void *first)
{
    for (int i = 0; i < 4; i++) {
        struct uffd_msg message;
        REQUIRE(read(faults, &message, sizeof message) == sizeof message);
        if (!i)
            memcpy(map(first, PAGE), "\xB8\7\0\0\0\xC3", 6); /* mov $7, %eax; ret */
        printf("%s\n", message.event == UFFD_EVENT_UNMAP ? "unmap" : "remap");
    }
    return NULL;
}

static void events(char **arguments)
{
    (void)arguments;
    char *pages = map(NULL, 4 * PAGE);
    if (!watch(pages, 3 * PAGE, UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMAP))
        return;
    const pthread_t reader = start_thread(read_events, pages);
    REQUIRE(munmap(pages, PAGE) == 0 && map(pages + PAGE, PAGE) != MAP_FAILED);
    REQUIRE(mremap(pages + 2 * PAGE, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, pages + 3 * PAGE) !=
            MAP_FAILED);
    pthread_join(reader, NULL);
    printf("%d\n", ((int (*)(void))(uintptr_t)pages)());
}

SCENARIOS(SCENARIO(page_fault), SCENARIO(events))
