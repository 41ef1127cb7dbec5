/* What the collector and its BPF programs say to each other.
 *
 *   collector --- site rules, operands, tallies (mapped arrays) ---> probes.bpf.c
 *   collector <-- notices: forks, execs, hot functions (a ring) ----  acted on at once
 *   collector <-- hits: entries, exits, waits (a ring) -------------  paired in batches
 */
#ifndef BPF_PROGRAM_PROTOCOL_H
#define BPF_PROGRAM_PROTOCOL_H

#include <linux/types.h>

enum {
    MOST_SITES = 1 << 19,
    MOST_TALLIES = 1 << 17,
    MOST_OPERANDS = 1 << 16,
    MOST_PROCESSES = 1 << 15,
    MOST_CAPTURES = 12,
    MOST_LOADS = 4,
    LONGEST_STRING = 256, /* with its NUL */
    MOST_RETURN_ADDRESSES = 1 << 14,
    EARNING_PERIOD = 200000,
    THREAD_NAME_SIZE = 16,
    HITS_EARNED_BY_TAIL_CALL = 8,
    NO_REGISTER = 0xff,
    ALWAYS = 0xff,
};

/* What reaching a site means. One instruction can be both an entry and an exit. */
enum role {
    ROLE_ENTRY = 1 << 0,
    ROLE_EXIT = 1 << 1,
    ROLE_INSTANT = 1 << 2,
    ROLE_CATCH = 1 << 3,   /* an exception has arrived in the caller */
    ROLE_LONGJMP = 1 << 4, /* the hit's stack pointer is the one being restored */
    ROLE_LOADER = 1 << 5,  /* the list of loaded libraries is changing */
    ROLE_RETURN = 1 << 6,  /* a tail callee may have returned to here */
    /* These are of hits only. */
    ROLE_BLOCKED = 1 << 7,
    ROLE_PREEMPTED = 1 << 8,
    ROLE_THREAD_END = 1 << 9,  /* followed by its name, unless it ends in an exec */
    ROLE_KILLED = 1 << 10,     /* a signal ended the thread */
    ROLE_AFTER_LOSS = 1 << 11, /* the thread's previous hit found no room */
    ROLE_WATCHED = 1 << 12,    /* the tail call's return address has a probe before it returns */
    ROLE_PAUSED = 1 << 13,     /* made by the collector, which held the thread from wait_start on */
                               /* Each hit with one of these becomes one event of the profile. */
    ROLES_OF_EVENTS = ROLE_ENTRY | ROLE_INSTANT | ROLE_BLOCKED | ROLE_PREEMPTED,
};

enum operand_type {
    OPERAND_SIGNED,
    OPERAND_UNSIGNED,
    OPERAND_HEXADECIMAL,
    OPERAND_STRING
};

/* A value is base + index * scale + offsets[0]. Each load replaces it by what it points to, plus
 * the next offset. Registers are given by their place in struct pt_regs. */
struct operand {
    __s64 offsets[MOST_LOADS + 1];
    __u8 base, index, scale;
    __u8 loads;
    __u8 size; /* of the last load, and of the integer */
    __u8 type;
    __u8 shift; /* 8 for ah, bh, ch and dh */
};

/* Which return addresses of a jump get probes, where it may lead to code without any. */
enum return_watch {
    WATCH_NONE,
    WATCH_KNOWN, /* those that have one already */
    WATCH_ALL
};

/* The kernel pads the elements of an array to 8 bytes. */
struct __attribute__((aligned(8))) site_rule {
    __u32 tally;
    __u32 first_capture; /* in the operands */
    __u32 jump;          /* the operand that gives an indirect jump's target, or 0 */
    /* A jump is a tail call unless its target is within these bytes, which count from the site. */
    __s32 own_start;
    __u32 own_size;
    __u16 roles;
    __u8 watches_return; /* of enum return_watch */
    __u8 captures;
    __u8 condition; /* the low four bits of a conditional jump's opcode, or ALWAYS */
};

/* The hits of one probe. The probe is too hot once they exceed the allowance, which grows by one
 * with each period, and with each EARNING_PERIOD spent in the function: a long call is worth its
 * probes however often it is made. A period of 0 sets no limit. Times are nanoseconds. */
struct tally {
    __u64 hits;
    __u64 since;
    __u64 last_entry, time_inside; /* threads and recursion make this an underestimate */
    __u64 allowance;
    __u64 period;
    __u64 is_hot;
};

/* The key of an address that tail callees return to. Its value is the tally of the probe there. */
struct return_key {
    __u64 image;
    __u64 address;
};

enum {
    RETURN_REQUESTED = 0,
    RETURN_REFUSED = MOST_TALLIES
};

/* A probe's cookie is its site, with the serial number of its link in the upper half. */
#define COOKIE(site, serial) ((__u64)(serial) << 32 | (site))

/* Each capture follows its hit as one of these, and then as 8 bytes or a string with its NUL. */
enum capture_status {
    CAPTURE_UNREADABLE, /* nothing follows */
    CAPTURE_READ
};

struct hit {
    __u64 time; /* CLOCK_MONOTONIC, or the thread's count */
    union {
        __u64 stack_pointer;
        __u64 wait_start;
    };
    __s64 jump_distance;
    __u64 return_address; /* of a tail call that may be seen to return, or of ROLE_RETURN; or 0 */
    __u64 silent_traps;   /* since the thread's last hit: branches that were not taken */
    __u32 image;          /* a process from its fork or exec to its next exec or its end */
    __u32 thread;
    __u32 site;
    __u16 roles;
    __u16 captured_size;
};

enum notice_type {
    NOTICE_FORK,
    NOTICE_VFORK,
    NOTICE_EXEC,
    NOTICE_EXIT,
    NOTICE_LEADER_EXIT, /* while other threads run on */
    NOTICE_LIBRARIES,
    NOTICE_TAIL_CALL, /* to an address without a probe */
    NOTICE_HOT
};

struct notice {
    __u64 time;
    __u64 hits_sent; /* the producer's position in the ring of hits */
    __u64 return_address;
    __u32 type;
    __u32 process;
    __u32 thread;
    __u32 image;
    __u32 subject; /* the parent's image, the tail call's site, or the tally that is hot */
    __u32 signal;  /* that holds the thread, or 0 */
    __u64 is_held; /* the thread will stop for the collector before it runs on */
    char name[THREAD_NAME_SIZE]; /* after an exec, the kernel's name for the program */
};

struct shared_state {
    __u32 pid_namespace; /* the inode number of the collector's, in which all ids are given */
    __u32 collector;
    __u32 counter_events; /* 0 for wall time, 1, or 2 to subtract the second */
    __u32 records_waits;
    __u32 reports_all_ends; /* also those of threads without hits */
    __u32 is_stopped;
    __u32 last_image;
    __u64 clock_offset;   /* of CLOCK_MONOTONIC in the collector's time namespace */
    __u64 wake_threshold; /* bytes of unread hits */
    __u64 lost_notices;
    __u64 counter_failures;
};

#endif
