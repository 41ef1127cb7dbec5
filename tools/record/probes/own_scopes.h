/* What a probed process has recorded through libmmrec, to be woven in with its probed calls. */
#ifndef TOOLS_RECORD_OWN_SCOPES_H
#define TOOLS_RECORD_OWN_SCOPES_H

#include "tools/record/probes/writer.h"

struct own_profile {
    char *path;
    uint32_t process;
    uint64_t start;    /* CLOCK_MONOTONIC */
    bool can_be_woven; /* it is finished, and in wall time */
};

/* The profiles in a folder, as an array of struct own_profile that frees its members. Those whose
 * processes died are completed first. */
GArray *own_scopes_find(const char *folder);

struct weave;

/* Reads a whole profile, and passes its losses and doubts on to the writer. NULL on failure. */
struct weave *weave_start(const char *path, struct writer *writer, GError **error);
/* Writes a probed event, after the own events of its thread that end before it. */
void weave_add(struct weave *weave, const struct timed_event *event);
/* Writes the own events that are left, and frees the weave. Returns whether their profile was
 * complete. */
bool weave_finish(struct weave *weave);

#endif
