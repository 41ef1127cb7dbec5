/* Follows a command's processes through the kernel's records of their forks, execs, mappings and
 * exits. It sees a process however briefly that lives. */
#ifndef TOOLS_RECORD_MISSING_MAPPING_EVENTS_H
#define TOOLS_RECORD_MISSING_MAPPING_EVENTS_H

#include "tools/record/missing/polling.h"

struct following;

/* Sets some locked memory aside, before the sampler takes what there is. `polling` gets the
 * processes that perf events lose sight of. */
struct following *following_create(struct expected_profiles *expected_profiles,
                                   struct polling *polling);
/* For a child that has yet to exec the command. False if the kernel refuses. */
bool following_start(struct following *following, pid_t command);
/* Ends the runs that are under way. Accepts NULL. */
void following_destroy(struct following *following);

/* Readable when there are new records. */
int following_descriptor(const struct following *following);
void following_read(struct following *following);

#endif
