/* What the timer sampler's preloaded object and mmrec tell each other.
 *
 * Each process creates a buffer in a sealed memfd, passes it to mmrec with a greeting over a local
 * socket, and closes both descriptors. No process can read the buffer of another. The mapping keeps
 * an flock() of the memfd held, so mmrec can tell when the process has ended or called exec.
 *
 *     | header | EVENT_SLOTS bare records | `large_slots` records with a payload |
 *
 * A writer claims the lowest free slot of a size, fills it and marks it ready; mmrec reads it and
 * frees it. Unlike a ring, this touches only the few pages that are in use at once, and a writer
 * that is interrupted or killed holds up no other. */
#ifndef MMREC_TIMERS_PROTOCOL_H
#define MMREC_TIMERS_PROTOCOL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Its value is the settings in this order, in hexadecimal, each followed by a comma. */
#define MMREC_TIMERS_VARIABLE "MMREC_TIMERS"

enum timer_setting {
    SETTING_SOCKET,  /* for timer_socket_name() */
    SETTING_TOKEN,   /* any user can list sockets, but not read the command's environment */
    SETTING_USER,    /* mmrec's effective user id */
    SETTING_PERIOD,  /* nanoseconds of user time between samples */
    SETTING_SLOTS,   /* how many large slots a buffer should have */
    SETTING_FILTERS, /* timer_count_filters() for mmrec itself */
    SETTING_COUNT
};

enum {
    EVENT_SLOTS = 8192,
    MOST_LARGE_SLOTS = 1024,
    ALL_SLOTS = EVENT_SLOTS + MOST_LARGE_SLOTS,
    LARGE_SLOT_SIZE = 128 << 10,
    BUFFER_ALIGNMENT = 64 << 10, /* the largest size of a page */
    TASK_NAME_SIZE = 16,
    STATUS_SIZE = 16 << 10, /* for /proc/PID/status */
};

/* A sample's registers, as a perf event's sample_regs_user would select them. */
#ifdef __x86_64__
#define TIMER_REGISTER_MASK UINT64_C(0xff01ff)
#define TIMER_REGISTER_COUNT 17
#define TIMER_STACK_POINTER 7
#define TIMER_PROGRAM_COUNTER 8
#else
#define TIMER_REGISTER_MASK UINT64_C(0x1ffffffff)
#define TIMER_REGISTER_COUNT 33
#define TIMER_STACK_POINTER 31
#define TIMER_PROGRAM_COUNTER 32
#endif

/* Comes with the buffer's descriptor, when the buffer holds the command and the mappings. */
struct timer_greeting {
    uint64_t token;
    uint64_t time;
    uint64_t entry_point; /* an address in the program, also if the loader was the command */
    uint32_t process;     /* in its own PID namespace, as are the ids of its threads */
    uint32_t parent;
    uint64_t is_forked; /* it has not called exec */
    char name[TASK_NAME_SIZE];
};

enum timer_record_kind {
    RECORD_COMMAND,  /* the payload is the text of /proc/self/cmdline */
    RECORD_MAPPINGS, /* the payload is lines of /proc/self/maps */
    RECORD_SAMPLE,   /* the payload is the registers, and then the top of the stack */
    RECORD_THREAD_START,
    RECORD_THREAD_TIME,
    RECORD_THREAD_END,
    RECORD_USAGE,
};

struct timer_record {
    uint64_t sequence;
    uint64_t time; /* CLOCK_MONOTONIC */
    uint32_t kind;
    uint32_t thread;
    uint64_t size; /* of the payload, which follows */
    union {
        struct {
            uint64_t cpu_time;
            uint64_t tick_time; /* of a sample: the CPU time as the kernel's ticks count it */
            char name[TASK_NAME_SIZE]; /* may be empty */
        };
        struct {
            uint64_t user_time;
            uint64_t system_time;
        };
    };
};

#define PAYLOAD_LIMIT (LARGE_SLOT_SIZE - sizeof(struct timer_record))

/* Why samples are missing. Each is a bit of timer_buffer.gaps. */
enum timer_gap {
    GAP_SECCOMP,
    GAP_NO_TIMER,
    GAP_SMALL_SIGNAL_STACK,
    GAP_NO_STACK_COPY,
    GAP_NOT_READ,
    GAP_LOCKED_MEMORY,
    GAP_COUNT
};

struct timer_buffer {
    _Atomic uint64_t sequence;     /* of the next record */
    _Atomic uint64_t lost_samples; /* since mmrec last looked */
    _Atomic uint32_t gaps;
    _Atomic uint32_t has_lost_mappings;
    _Atomic uint32_t is_stopped; /* set by mmrec */
    /* Threads in getpid(), with which the object begins all its work. One that a seccomp filter
     * has killed for that call stays counted. */
    _Atomic uint32_t entering_count;
    /* A bit for each slot, the event slots first. */
    _Atomic uint64_t claimed[ALL_SLOTS / 64];
    _Atomic uint64_t ready[ALL_SLOTS / 64];
    struct timer_record events[EVENT_SLOTS];
};

/* Also the size of a buffer with that many large slots. */
static inline size_t timer_large_slot_offset(size_t number)
{
    return (sizeof(struct timer_buffer) / BUFFER_ALIGNMENT + 1) * BUFFER_ALIGNMENT +
           number * LARGE_SLOT_SIZE;
}

static inline struct timer_record *timer_slot(struct timer_buffer *buffer, size_t slot)
{
    if (slot < EVENT_SLOTS)
        return &buffer->events[slot];
    return (void *)((char *)buffer + timer_large_slot_offset(slot - EVENT_SLOTS));
}

/* The rest is for both sides, so it calls nothing in libc: raw_calls.h says why. */

enum {
    TIMER_SOCKET_NAME_SIZE = 32
};

/* The name of mmrec's abstract socket, for mmrec_socket_address(). */
static inline void timer_socket_name(char name[TIMER_SOCKET_NAME_SIZE], uint64_t number)
{
    for (const char *prefix = "mmrec-timers-"; *prefix; prefix++)
        *name++ = *prefix;
    for (; number; number /= 16)
        *name++ = "0123456789abcdef"[number % 16];
    *name = '\0';
}

/* What follows the prefix in the text, or NULL if the text starts otherwise. */
static inline const char *timer_skip_prefix(const char *text, const char *prefix)
{
    while (*prefix)
        if (*text++ != *prefix++)
            return NULL;
    return text;
}

/* Reads lower-case digits, and the character after them. */
static inline uint64_t timer_parse_number(const char **text, unsigned base)
{
    uint64_t number = 0;
    for (;; ++*text) {
        char digit = **text;
        if (digit >= '0' && digit <= '9')
            number = number * base + (unsigned)(digit - '0');
        else if (base == 16 && digit >= 'a' && digit <= 'f')
            number = number * base + (unsigned)(digit - 'a' + 10);
        else
            break;
    }
    *text += **text != '\0';
    return number;
}

/* A number that rises with each seccomp filter, from the text of /proc/PID/status. Before Linux
 * 5.9 it rises only with the first. */
static inline uint64_t timer_count_filters(const char *status)
{
    uint64_t count = 0;
    for (const char *value; *status; status++)
        if ((value = timer_skip_prefix(status, "\nSeccomp:\t")) ||
            (value = timer_skip_prefix(status, "\nSeccomp_filters:\t")))
            count += timer_parse_number(&value, 10);
    return count;
}

#endif
