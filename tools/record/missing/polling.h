/* Follows processes through /proc, where perf events cannot. A process that starts and ends between
 * two polls is not seen. */
#ifndef TOOLS_RECORD_MISSING_POLLING_H
#define TOOLS_RECORD_MISSING_POLLING_H

#include "tools/record/missing/expected_profiles.h"

struct polling;

struct polling *polling_create(struct expected_profiles *expected);
/* Ends the runs that are under way. */
void polling_destroy(struct polling *polling);

/* Follows a process and its descendants from now on. */
void polling_follow(struct polling *polling, uint32_t process);
/* Always for the same thread. Returns the nanoseconds until the next poll is due, or UINT64_MAX if
 * nothing is followed. */
uint64_t polling_poll(struct polling *polling);

#endif
