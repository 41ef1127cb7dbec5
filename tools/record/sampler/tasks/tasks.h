/* The processes and threads that are being sampled. A sample source tells what they do, and struct
 * tasks unwinds their stacks, accounts for their time and has their profiles written.
 *
 * All is for the sampler's thread. Times are CLOCK_MONOTONIC nanoseconds, and rise for each
 * process. A task that was never announced is added when it is first named. */
#ifndef TOOLS_RECORD_SAMPLER_TASKS_TASKS_H
#define TOOLS_RECORD_SAMPLER_TASKS_TASKS_H

#include "decoder/symbols/resolver.h"

struct tasks;

/* A thread at a moment. The ids are those of mmrec's namespace. */
struct task_moment {
    uint32_t process;
    uint32_t thread;
    uint64_t time;
};

/* A new thread or, if the two processes differ, a new process with its parent's mappings. */
void tasks_fork(struct tasks *tasks, struct task_moment child, uint32_t parent_process,
                uint32_t parent_thread);
/* The process runs a new program, with no mappings yet. `name` is the kernel's for the task. */
void tasks_exec(struct tasks *tasks, struct task_moment at, const char *name);
/* The arguments of the latest exec, each ended by NUL. Without this they are read from /proc. */
void tasks_set_command(struct tasks *tasks, uint32_t id, const char *arguments, size_t size);
void tasks_name_thread(struct tasks *tasks, struct task_moment at, const char *name);
/* The end of one thread. The process ends with its last. */
void tasks_exit(struct tasks *tasks, struct task_moment at);
void tasks_exit_process(struct tasks *tasks, uint32_t id, uint64_t time);

/* Executable memory. The first file after an exec is the program. */
void tasks_map(struct tasks *tasks, struct task_moment at, const struct mapping *mapping);
/* Calls tasks_map() for each executable mapping in text of the form of /proc/PID/maps that the
 * process is not known to have. For NULL it reads that file, and returns false if it cannot. */
bool tasks_map_listed(struct tasks *tasks, struct task_moment at, const char *text);
bool tasks_is_mapped(struct tasks *tasks, uint32_t id, uint64_t address);

struct task_sample {
    uint64_t period;        /* the CPU time or the events that it stands for */
    struct stack_copy user; /* its memory reader is filled in for it */
    uint64_t address;       /* in the program, for where the registers say nothing; or 0 */
    const uint64_t *kernel; /* the addresses of the kernel's frames, innermost first */
    size_t kernel_count;
};

/* The thread's CPU time up to the sample must be known already, from tasks_switch() or
 * tasks_set_cpu_time(). */
void tasks_add_sample(struct tasks *tasks, struct task_moment at, const struct task_sample *sample);

enum thread_state {
    THREAD_RUNNING,
    THREAD_PREEMPTED,
    THREAD_BLOCKED
};

/* For a source that sees every context switch. */
void tasks_switch(struct tasks *tasks, struct task_moment at, enum thread_state state);
/* For a source that sees no context switches: the CPU time of the thread since it was created,
 * across any exec. */
void tasks_set_cpu_time(struct tasks *tasks, struct task_moment at, uint64_t cpu_time);
/* tasks_set_cpu_time(), with the thread's time in the run queue, as /proc/PID/task/TID/schedstat
 * has the two. The rest of the time since the last such call was a wait, so call it for each thread
 * at each tick. */
void tasks_poll_thread(struct tasks *tasks, struct task_moment at, uint64_t cpu_time,
                       uint64_t queued_time);
/* Sets the system time of a process, as /proc/PID/stat has it. */
void tasks_poll_process(struct tasks *tasks, uint32_t id, uint64_t system_time);
/* The user and system time of a process that is about to end, as getrusage() has them. */
void tasks_set_usage(struct tasks *tasks, uint32_t id, uint64_t user_time, uint64_t system_time);

/* Samples that were taken and did not arrive. `id` is the process's, or 0 if it is not known. */
void tasks_add_lost(struct tasks *tasks, uint32_t id, uint64_t count);
/* Marks a process's samples as incomplete, and tells the user once for each reason. `reason` is a
 * clause that follows the program's name, with the remedy: "is linked statically; ...". */
void tasks_note_gap(struct tasks *tasks, uint32_t id, const char *reason);

/* For a source that adapts its rate. */
struct task_totals {
    uint64_t cpu_time;        /* since the recording began */
    uint64_t starts_and_ends; /* of threads */
    uint64_t samples, cut_samples;
    uint64_t blockings; /* as far as the source sees them */
};

struct task_totals tasks_totals(const struct tasks *tasks);
/* The CPU time between samples from now on. */
void tasks_set_period(struct tasks *tasks, uint64_t period);
/* The source has missed forks, exits, mappings or switches, so all is read again from /proc. */
void tasks_resynchronize(struct tasks *tasks, uint64_t time);
/* Adds a process that is running already, with its threads and mappings. */
void tasks_join(struct tasks *tasks, uint32_t id, uint64_t time);

/* The rest is for sampler.c. */

struct journal;
struct rusage;
struct stack_feed;

/* `root` is about to exec `command` or, if that is NULL, is running already. `feed` may be NULL. */
struct tasks *tasks_create(struct journal *journal, struct stack_feed *feed, uint32_t root,
                           char **command, uint64_t time);
void tasks_destroy(struct tasks *tasks);
/* Costs are a counter's events, not time. So there are no waits, and no [kernel] without samples.
 */
void tasks_count_events(struct tasks *tasks);
/* All of those events, before tasks_finish(). What the samples leave of them is [not sampled]. */
void tasks_set_event_total(struct tasks *tasks, uint64_t total);
/* Costs count from `time` on. */
void tasks_start(struct tasks *tasks, uint64_t time);
/* Follows each tick's read of the source. `settles_all` reports all the time up to now. */
void tasks_tick(struct tasks *tasks, uint64_t now, bool settles_all);
/* Reports all that is left. `status` is the command's wait status, or NULL if it has not ended.
 * `usage` is the command's too, or NULL unless all of its run was recorded. */
void tasks_finish(struct tasks *tasks, uint64_t now, const int *status, const struct rusage *usage);
/* Whether the source has reported a gap for `root`, and has taken no sample to speak of. */
bool tasks_are_out_of_reach(const struct tasks *tasks);

#endif
