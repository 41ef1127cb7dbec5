/* What libmmrec and mmrec tell each other, so that mmrec can own a process's files.
 *
 * A process connects to an abstract socket, which it reaches after chroot() and setuid() too, and
 * sends a request. mmrec creates the profile and its side file, and answers with descriptors for
 * them. From then on the two talk through the side file (recorder/store/control.h).
 *
 * Anybody may connect to an abstract socket, or bind its name once mmrec has ended. So each side
 * shows a key that only the command's environment has. */
#ifndef MMREC_STORE_SERVICE_PROTOCOL_H
#define MMREC_STORE_SERVICE_PROTOCOL_H

#include <inttypes.h>

#include "counters/system_call.h"
#include "recorder/store/budget.h"

/* Its value is the members of struct mmrec_service_keys, in hexadecimal, with dots between them. */
#define MMREC_SERVICE_VARIABLE "MMREC_SERVICE"
/* An extended attribute of the folder: the `id` of the run that it holds, or 0. */
#define MMREC_RUN_ATTRIBUTE "user.mmrec.run"
#define MMREC_SERVICE_PREFIX "mmrec-"
#define MMREC_BOARD_PREFIX "/dev/shm/" MMREC_SERVICE_PREFIX
/* Formats for `id`. */
#define MMREC_SERVICE_NAME MMREC_SERVICE_PREFIX "%016" PRIx64
#define MMREC_BOARD_PATH MMREC_BOARD_PREFIX "%016" PRIx64

enum {
    /* Of this header and of struct mmrec_control. An emulated program of the other byte order gets
     * another, and so records as it does without mmrec. */
    MMREC_SERVICE_VERSION = 2 << 16 | __BYTE_ORDER__,
    MMREC_MOST_FAILURES = 32,
};

struct mmrec_service_keys {
    uint64_t version;
    uint64_t folder; /* the mmrec_checksum() of MMREC_OUTPUT: other folders are not mmrec's */
    uint64_t id;
    uint64_t request;
    uint64_t answer;
};

struct mmrec_service_request {
    uint64_t key;
    uint64_t process_id; /* as the process itself sees it */
    uint64_t flags;
    uint64_t pool_size;
    char program[256];
};

enum mmrec_granted_file {
    MMREC_GRANTED_PROFILE,
    MMREC_GRANTED_SIDE,
    /* The side file again, marked as in use. The process maps it and closes it. */
    MMREC_GRANTED_MARKED_SIDE,
    MMREC_GRANTED_FILE_COUNT
};

struct mmrec_service_answer {
    uint64_t key;
    uint64_t period_ring; /* as in struct mmrec_grant */
    uint32_t is_command;  /* mmrec waits for this process */
    char name[260];       /* of the profile, in the folder */
};

/* A process that has no profile, though it has events. */
struct mmrec_failure {
    _Atomic uint32_t process_id; /* 0 until the rest is filled in */
    char program[64];
    char cause[444];
};

/* Memory that a process maps at its start, and that its forked children share however they have
 * shut themselves in. Without mmrec, it is anonymous and has no use for `marks`. */
struct mmrec_board {
    struct mmrec_call_mark marks[MMREC_CALL_MARK_COUNT];
    struct mmrec_budget budget;     /* only mmrec's board has one */
    _Atomic uint32_t failure_count; /* may exceed the room for them */
    struct mmrec_failure failures[MMREC_MOST_FAILURES];
};

#endif
