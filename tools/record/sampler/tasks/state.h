/* What the files behind tasks.h share. Calls run this way:
 *
 *     tasks.c -> task_table.c -> waits.c, cpu_accounting.c -> reporting.c -> journal.c
 */
#ifndef TOOLS_RECORD_SAMPLER_TASKS_STATE_H
#define TOOLS_RECORD_SAMPLER_TASKS_STATE_H

#include "tools/record/base/nanoseconds.h"
#include "tools/record/base/stack_feed.h"
#include "tools/record/sampler/tasks/journal.h"
#include "tools/record/sampler/tasks/tasks.h"

enum {
    DEEPEST_STACK = 4096
};

/* A process's CPU time since it was forked, across any exec. */
struct accounting {
    int64_t ran;
    int64_t charged; /* to samples and to rows of their own */
    int64_t charged_to_kernel;
    int64_t system_time;    /* at the latest reading */
    int64_t ran_at_reading; /* `ran` when `system_time` was read */
    int64_t residue;        /* user time that is probably unsampled */
    int64_t period;         /* of the latest sample */
    int64_t lost_time;      /* tasks.lost_time at the latest cpu_accounting_settle() */
};

struct thread_waits {
    uint64_t since;               /* when the present wait began, or was last reported */
    bool is_long;                 /* a part of it has been reported */
    struct journal_entry *caught; /* its stack and kind, or NULL */
    uint64_t caught_at;
    GList link; /* in tasks.uninspected, where `data` is not NULL */
    /* Waits that were too short to report one by one. */
    int64_t uncaught, preempted, preempted_unseen;
    uint64_t polled_at, queued_time; /* as of the latest tasks_poll_thread() */
    int64_t unpolled;                /* CPU time since then */
};

struct task {
    uint32_t id;
    struct task_group *process;
    char *name; /* or NULL */
    enum thread_state state;
    uint64_t time;        /* up to which its CPU time is accounted for */
    uint64_t cpu_time;    /* as of the latest tasks_set_cpu_time() */
    int64_t unseen;       /* CPU time, less its samples, since cpu_accounting_settle() */
    int64_t since_sample; /* CPU time since the thread's latest sample */
    struct thread_waits waits;
    bool is_switched;  /* the source reports its context switches */
    bool is_hidden;    /* the thread is libmmrec's */
    bool is_name_read; /* from /proc */
    bool is_reported;
};

/* A process. Each program that it runs has a profile of its own. */
struct task_group {
    uint32_t id, parent;
    struct space *space;
    GHashTable *threads;   /* of struct task, by id */
    GHashTable *functions; /* for the feed: where the function at each address starts */
    GPtrArray *ended;      /* threads that have yet to be settled */
    struct accounting accounting;
    uint64_t settled_at;
    uint64_t gone_at; /* when /proc showed no thread of it, or 0 */

    uint64_t start; /* of the program */
    char *name;     /* the kernel's, which may be cut short */
    char **arguments;
    char *files[2]; /* the first two files that the process mapped */
    char *program;  /* set once its profile is open */
    /* Entries whose profile is still in doubt: a forked child may be on its way to an exec. */
    GPtrArray *held;
    bool is_launcher; /* it is mmrec's child, before the exec */
    bool is_loading;  /* it is not known to have come out of its exec */
    bool has_command; /* `arguments` are as good as they will get */
    bool is_escaped;  /* it runs on, beyond the source's reach */
    bool is_polled;   /* the source tells its CPU time, and not its context switches */
    bool is_32_bit;
    bool has_ended;
};

struct tasks {
    struct journal *journal;
    struct stack_feed *feed;   /* or NULL */
    struct resolver *resolver; /* only to unwind */
    GHashTable *processes;     /* of struct task_group, by id */
    GHashTable *debts;         /* of struct sample_debt, by program */
    GHashTable *gaps;          /* the reasons that the user has been told */
    GQueue uninspected;        /* of struct task, in the order in which they blocked */
    uint32_t root;             /* the command, or the process of -p */
    char **command;            /* or NULL */
    bool is_recording;
    bool counts_events;
    bool has_forked;
    int64_t unsampled_events; /* the total, once it is known, less the samples */
    bool has_gap_at_root;
    uint64_t samples_before_exec; /* the root's, if at most STRAY_SAMPLES */
    uint64_t start;               /* of the recording */
    uint64_t period;              /* the present sampling period */
    int64_t lost_time;            /* that the lost samples stood for */
    uint64_t process_count;
    struct task_totals totals;
    int64_t charged, charged_to_kernel;
    uint64_t addresses[DEEPEST_STACK], stack_pointers[DEEPEST_STACK]; /* of the latest stack */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is no expression */
#define FOR_EACH_VALUE(type, value, table)                                          \
    for (GHashTableIter value##_at,                                                 \
         *value##_once = (g_hash_table_iter_init(&value##_at, table), &value##_at); \
         value##_once; value##_once = NULL)                                         \
        for (type * value; g_hash_table_iter_next(&value##_at, NULL, (void **)&(value));)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
