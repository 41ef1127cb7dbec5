/* One process of the command, whether timers reach it or not. Tells `tasks` what the process's
 * buffer and /proc say. */
#ifndef TOOLS_RECORD_SAMPLER_TIMERS_TIMER_PROCESS_H
#define TOOLS_RECORD_SAMPLER_TIMERS_TIMER_PROCESS_H

#include "tools/record/base/procfs.h"
#include "tools/record/sampler/tasks/tasks.h"
#include "tools/record/sampler/timers/timer_reader.h"

/* What all the processes share. */
struct timer_run {
    struct tasks *tasks;
    uint64_t settings[SETTING_COUNT];
    uint64_t start_time;   /* of sampling; UINT64_MAX until then */
    bool has_named_filter; /* some gap has named a seccomp filter as its cause */
};

struct timer_process {
    struct timer_run *run;
    uint32_t id;
    bool is_gone;
    uint64_t time;      /* the latest that `tasks` was told */
    uint64_t user_time; /* the latest that is known, across any exec */
    GHashTable *threads;

    /* The state of the program that the process runs now. */
    struct timer_image {
        struct timer_reader *reader; /* NULL before its greeting, and after its end */
        struct timer_greeting greeting;
        struct process_status status; /* if it has not greeted: when it was first seen */
        GHashTable *outer_ids;        /* of threads in another PID namespace, by their own ids */
        bool is_announced;
        bool has_mappings;
        const char *obstacle; /* which becomes a gap unless a greeting is on its way */
        const char *gap;      /* the latest that was noted */
        uint64_t first_user_time;
        uint64_t sample_count;
        uint64_t sampled_time; /* the CPU time that the samples stand for */
    } image;
};

struct timer_process *timer_process_create(struct timer_run *run, uint32_t id);
void timer_process_destroy(struct timer_process *process);

/* Announces a new process as a copy of its parent. */
void timer_process_fork(struct timer_process *process, const struct timer_process *parent,
                        uint64_t time);
/* Announces a forked process whose parent has gone. */
void timer_process_adopt(struct timer_process *process, const struct process_status *status);
/* Takes the reader. NULL stands for a buffer that could not be mapped. */
void timer_process_greet(struct timer_process *process, const struct timer_greeting *greeting,
                         struct timer_reader *reader);
void timer_process_drain(struct timer_process *process);

/* A poll has two halves. Between them, the caller passes on every greeting that has arrived. The
 * first half reads /proc, and may set `is_gone`. The second acts on what the first found absent. */
void timer_process_poll(struct timer_process *process);
void timer_process_settle(struct timer_process *process);
void timer_process_note_gap(struct timer_process *process, const char *reason);

#endif
