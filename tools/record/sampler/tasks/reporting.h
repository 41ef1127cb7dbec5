/* Puts a process's costs into the journal, and opens its profile when the first of them comes. */
#ifndef TOOLS_RECORD_SAMPLER_TASKS_REPORTING_H
#define TOOLS_RECORD_SAMPLER_TASKS_REPORTING_H

#include "recorder/offline/builder.h"
#include "tools/record/sampler/tasks/state.h"

/* `arguments` are each ended by NUL. */
void reporting_set_command(struct task_group *process, const char *arguments, size_t size);
/* Tries to read the arguments of a process, while it still runs the program. */
void reporting_read_command(struct task_group *process);
void reporting_open(struct tasks *tasks, struct task_group *process);
void reporting_doubt(struct tasks *tasks, struct task_group *process, enum builder_doubt doubt,
                     const char *reason);
void reporting_name_thread(struct tasks *tasks, struct task *thread, const char *name);

/* An ENTRY_COST with the user's stack and the kernel's, or NULL if the process is still in exec. */
struct journal_entry *reporting_unwind(struct tasks *tasks, struct task *thread,
                                       const struct task_sample *sample);
/* Gives the feed, if there is one, the sample that reporting_unwind() has just made. */
void reporting_feed(struct tasks *tasks, struct task *thread, const struct journal_entry *entry,
                    uint64_t time);
/* An ENTRY_COST with no addresses. */
struct journal_entry *reporting_make_row(const char *root, const char *leaf);

/* Takes over an ENTRY_COST. */
void reporting_add(struct tasks *tasks, struct task *thread, struct journal_entry *entry,
                   uint64_t time, int64_t cost);
/* Passes on what a forked child holds, to the profile of `owner`. */
void reporting_release(struct tasks *tasks, struct task_group *process, struct task_group *owner);

#endif
