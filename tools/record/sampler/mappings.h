/* Tells both resolvers what a process has mapped. A file is opened at once, since a build may
 * delete or replace it before the writer needs its symbols. */
#ifndef TOOLS_RECORD_SAMPLER_MAPPINGS_H
#define TOOLS_RECORD_SAMPLER_MAPPINGS_H

#include "tools/record/sampler/state.h"

void mappings_add(struct tasks *tasks, struct task_group *process, uint64_t time,
                  const struct mapping *mapping);
/* As tasks_map_listed(). */
bool mappings_add_listed(struct tasks *tasks, struct task_group *process, uint64_t time,
                         const char *text);

#endif
