/* The table of the processes and threads that are alive. */
#ifndef TOOLS_RECORD_SAMPLER_TASKS_TASK_TABLE_H
#define TOOLS_RECORD_SAMPLER_TASKS_TASK_TABLE_H

#include "tools/record/sampler/tasks/state.h"

/* NULL if there is none. */
struct task_group *task_table_look_up(const struct tasks *tasks, uint32_t id);
struct task_group *task_table_add_process(struct tasks *tasks, uint32_t id, uint64_t time);
/* Both add the process or thread if it is missing. */
struct task_group *task_table_find_process(struct tasks *tasks, struct task_moment at);
struct task *task_table_find_thread(struct tasks *tasks, struct task_moment at);

/* Reports a process's unsampled CPU time, and frees its threads that have ended. */
void task_table_settle(struct tasks *tasks, struct task_group *process, uint64_t time,
                       bool is_final);

void task_table_end_thread(struct tasks *tasks, struct task *thread, uint64_t time);
/* For an exec. The process is left with no threads. */
void task_table_end_program(struct tasks *tasks, struct task_group *process, uint64_t time);
/* Frees the process, unless it is the root. */
void task_table_end_process(struct tasks *tasks, struct task_group *process, uint64_t time);
/* Frees a process without a report. */
void task_table_destroy_process(void *pointer);

/* Tells the sampler's resolver and the writer's what a process has mapped. The file is opened at
 * once, since a build may delete or replace it before the writer needs its symbols. */
void task_table_map(struct tasks *tasks, struct task_group *process, uint64_t time,
                    const struct mapping *mapping);
/* As tasks_map_listed(). */
bool task_table_map_listed(struct tasks *tasks, struct task_group *process, uint64_t time,
                           const char *text);

#endif
