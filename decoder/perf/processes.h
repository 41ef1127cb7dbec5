/* The processes of a perf.data file. A process lasts from a fork or an exec to the next exec or the
 * end, so that each program's samples are under its own name and a reused pid starts afresh. */
#ifndef DECODER_PERF_PROCESSES_H
#define DECODER_PERF_PROCESSES_H

#include "decoder/model/stack_table.h"
#include "decoder/perf/file/perf_record.h"

/* Made-up ids, above all those that Linux gives. */
enum {
    PERF_FIRST_CPU_ID = 900000000,
    PERF_FIRST_TRACK_ID = 1000000000,
};

enum perf_kind {
    KIND_SAMPLE,
    KIND_OTHER_EVENT,
    KIND_SWITCH,
    KIND_RSS,
    KIND_MEMORY,
    KIND_ACTIVITY, /* this and the next are intervals */
    KIND_SPAN,
    KIND_COUNT
};

/* What becomes an event of the model. Times are on the recording's clock. */
struct perf_item {
    uint64_t time;
    uint64_t amount; /* a weight, a size or an end */
    uint32_t stack;
    uint32_t thread; /* in process.threads */
    uint32_t marker; /* in contents.markers, unless it is a sample */
    uint8_t kind;
    bool is_unfinished;
};

enum {
    RSS_MEMBER_COUNT = 4
};

struct perf_process {
    uint32_t pid;
    const char *program; /* or NULL */
    const char *path;    /* of the program, or NULL */
    bool is_from_exec;
    bool has_ended;
    uint64_t start, end; /* the first and last times that concern it */
    GArray *threads;     /* of struct thread */
    GArray *items;
    struct stack_table stacks;
    int64_t resident[RSS_MEMBER_COUNT];
    GHashTable *thread_numbers; /* by id, while it is loaded */
};

/* A thread of a process. */
struct perf_task {
    struct perf_process *process;
    uint32_t thread;
};

struct perf_processes {
    GPtrArray *all;     /* in the order of their starts */
    GHashTable *by_pid; /* the latest of each */
    GHashTable *dying;  /* by CPU: the task that has exited there, until another is seen there */
    struct names *names;
};

void perf_processes_init(struct perf_processes *processes, struct names *names);
void perf_processes_finish(struct perf_processes *processes);

struct perf_process *perf_process_create(uint32_t pid);
void perf_process_destroy(void *opaque);

static inline struct thread *perf_task_thread(struct perf_task task)
{
    return &g_array_index(task.process->threads, struct thread, task.thread);
}

static inline struct perf_item *perf_process_item(const struct perf_process *process,
                                                  unsigned index)
{
    return &g_array_index(process->items, struct perf_item, index);
}

static inline bool perf_item_is_interval(const struct perf_item *item)
{
    return item->kind >= KIND_ACTIVITY;
}

/* Adds the thread if it is new. */
struct perf_task perf_process_find_task(struct perf_process *process, uint32_t tid);
/* Widens the process's life to hold this time, unless that is 0. */
void perf_process_reach(struct perf_process *process, uint64_t time);
void perf_task_add(struct perf_task task, struct perf_item item);

/* The task that a record is about. */
struct perf_task perf_processes_find(struct perf_processes *processes,
                                     const struct perf_record *record);
/* For every record without a problem. Only names, forks, exits and mappings matter. */
void perf_processes_follow(struct perf_processes *processes, const struct perf_record *record);
/* `name` may be any bytes. */
void perf_processes_name(struct perf_processes *processes, struct perf_task task, const char *name,
                         size_t length);

#endif
