/* What the function hooks and mmrec tell each other.
 *
 * A function's events carry a virtual string id. In the profile as the process leaves it, that
 * stands for a label with two arguments, from which mmrec finds the name after the run:
 *
 *     libz.so.1+0x3a40 | /usr/lib/libz.so.1 | build-id:5f3c...
 *
 * With -f, -x or --trigger, a process asks mmrec once about each file that it meets, over a local
 * socket. */
#ifndef MMREC_HOOKS_PROTOCOL_H
#define MMREC_HOOKS_PROTOCOL_H

#include <inttypes.h>
#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/stat.h>

#include "recorder/api/hooks_link.h"
#include "recorder/os/local_socket.h"
#include "recorder/preload/sanitizer.h"

#include "recorder/os/build_id.h"

/* The values of MMREC_HOOKS_VARIABLE are this, or the name of the socket. */
#define MMREC_HOOKS_ALL "all"

/* Before the address that the function was linked for. */
#define MMREC_ADDRESS_MARK "+0x"
/* The two ways in which a version of a file is spelled. */
#define MMREC_BY_BUILD_ID "build-id:"
#define MMREC_BY_TIME "modified:"

enum {
    /* A process whose hooks are on maps this much shared memory for a moment. mmrec sees that, and
     * so can tell a process that calls no hook from one that lost its settings. */
    MMREC_READY_MARK_SIZE = 13 << 16,
    MMREC_VERSION_SIZE = sizeof MMREC_BY_BUILD_ID + (size_t)2 * MMREC_LONGEST_BUILD_ID,
};

/* An executable or library. A process sends one as its question to mmrec. */
struct mmrec_code_file {
    char version[MMREC_VERSION_SIZE];
    char path[PATH_MAX];
    uint32_t
        trigger; /* asks which functions this trigger matches, from 1; 0 asks about -f and -x */
};

/* mmrec's answer. The addresses of the exceptions follow it, rising, as uint64_t. */
struct mmrec_answer {
    uint32_t records_by_default;
    uint32_t exception_count;
};

static inline int mmrec_compare_addresses(const void *left_pointer, const void *right_pointer)
{
    const uint64_t *left = left_pointer, *right = right_pointer;
    return (*left > *right) - (*left < *right);
}

static inline void mmrec_spell_time(char version[static MMREC_VERSION_SIZE],
                                    const struct stat *status)
{
    snprintf(version, MMREC_VERSION_SIZE, MMREC_BY_TIME "%" PRId64 ".%09ld",
             (int64_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
}

#endif
