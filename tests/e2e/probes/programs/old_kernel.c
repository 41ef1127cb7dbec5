/* Preloaded into mmrec, it makes links fail as an older or a fussier kernel would. With
 * REFUSED_OFFSET, only those fail that have a probe at that offset. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/bpf.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>

struct multiple_attributes {
    uint32_t program, target, attach_type, link_flags;
    const uint64_t *path, *offsets, *semaphores, *cookies;
    uint32_t count;
};

static int find_failure(const struct multiple_attributes *attributes)
{
    const char *refused = getenv("REFUSED_OFFSET");
    if (attributes->attach_type != 48)
        return 0;
    for (uint32_t i = 0; refused && i < attributes->count; i++)
        if (attributes->offsets[i] == strtoull(refused, NULL, 16))
            return 524;
    return refused ? 0 : EINVAL;
}

long syscall(long number, ...)
{
    long values[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        values[i] = va_arg(list, long);
    va_end(list);
    int failure = number == SYS_bpf && (int)values[0] == BPF_LINK_CREATE
                      ? find_failure((void *)values[1])
                      : 0;
    if (failure) {
        errno = failure;
        return -1;
    }
    long (*real)(long, ...);
    *(void **)&real = dlsym(RTLD_NEXT, "syscall");
    return real(number, values[0], values[1], values[2], values[3], values[4], values[5]);
}
