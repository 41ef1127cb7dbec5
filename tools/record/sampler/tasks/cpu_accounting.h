/* Makes a process's costs add up to its CPU time. What the samples leave of that time goes to the
 * rows [kernel] and [not sampled]. */
#ifndef TOOLS_RECORD_SAMPLER_TASKS_CPU_ACCOUNTING_H
#define TOOLS_RECORD_SAMPLER_TASKS_CPU_ACCOUNTING_H

#include "tools/record/sampler/tasks/state.h"

/* Leaves out all that a process has done so far. */
void cpu_accounting_restart(struct task_group *process);

void cpu_accounting_add_time(struct tasks *tasks, struct task *thread, int64_t cpu_time);
/* Brings a running thread's time up to date, if its context switches are known. */
void cpu_accounting_advance(struct tasks *tasks, struct task *thread, uint64_t time);
/* The cost of a sample: its period, as far as the process has run for that long. */
int64_t cpu_accounting_charge(struct tasks *tasks, struct task *thread, int64_t period,
                              bool is_in_kernel);
void cpu_accounting_end_thread(struct tasks *tasks, struct task *thread);

/* Corrects process->accounting by the kernel's own figures. The threads have been advanced to
 * `now`. False if the process has gone. */
bool cpu_accounting_audit(struct task_group *process, uint64_t now);
void cpu_accounting_set_usage(struct task_group *process, uint64_t user_time, uint64_t system_time);

/* Reports the time that no sample saw. Unless `is_final`, some time is kept back for the samples
 * that are due. */
void cpu_accounting_settle(struct tasks *tasks, struct task_group *process, uint64_t time,
                           bool is_final);
/* Reports the rest of the command's time, which has its descendants' in it. */
void cpu_accounting_reconcile(struct tasks *tasks, struct task_group *command, uint64_t time,
                              const struct rusage *usage);
/* Likewise for a counter, of which only the total of all the processes is known. */
void cpu_accounting_reconcile_events(struct tasks *tasks, struct task_group *command,
                                     uint64_t time);

#endif
