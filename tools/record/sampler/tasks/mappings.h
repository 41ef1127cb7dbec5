/* Tells both resolvers what a process has mapped. A file is opened at once, since a build may
 * delete or replace it before the writer needs its symbols. */
#ifndef TOOLS_RECORD_SAMPLER_TASKS_MAPPINGS_H
#define TOOLS_RECORD_SAMPLER_TASKS_MAPPINGS_H

#include "tools/record/sampler/tasks/state.h"

/* A descriptor of the file that a process mapped at `time`, or -1. */
int mappings_open_file(uint32_t process, uint64_t time, const struct mapping *mapping);
/* False unless the line of /proc/PID/maps is of code. The path points into the line. */
bool mappings_parse_executable(char *line, struct mapping *mapping);

void mappings_add(struct tasks *tasks, struct task_group *process, uint64_t time,
                  const struct mapping *mapping);
/* As tasks_map_listed(). */
bool mappings_add_listed(struct tasks *tasks, struct task_group *process, uint64_t time,
                         const char *text);

#endif
