/* Preloaded into mmrec, it makes links fail as an older or a fussier kernel would. With
 * REFUSED_OFFSET, only those fail that have a probe at that offset. */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdlib.h>

#include "../../../programs/system_calls.h"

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

static long intercept_call(long number, long words[static 6])
{
    int failure =
        number == SYS_bpf && (int)words[0] == BPF_LINK_CREATE ? find_failure((void *)words[1]) : 0;
    return failure ? fail_call(failure) : pass_call_on(number, words);
}
