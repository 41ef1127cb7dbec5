/* Combines a process's probed calls with what it has recorded through libmmrec. */
#ifndef TOOLS_RECORD_PROBES_SCOPE_MERGE_H
#define TOOLS_RECORD_PROBES_SCOPE_MERGE_H

#include "tools/record/base/engine.h"
#include "tools/record/base/spill.h"

/* A thread's clock stands still during each probe. These tell its time at some real moments, on
 * CLOCK_MONOTONIC. */
struct clock_reading {
    uint64_t real, own;
};

/* Replaces the closed profile at `scopes` by one with the events of both, and removes the one at
 * `calls`. `clocks` has a struct spill_array of struct clock_reading for some threads' ids. */
bool scope_merge(const struct session *session, const char *scopes, const char *calls,
                 GHashTable *clocks, GError **error);

#endif
