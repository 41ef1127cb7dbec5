/* What a probed process has recorded through libmmrec, to be woven in with its probed calls. */
#ifndef TOOLS_RECORD_PROBES_SCOPE_MERGE_H
#define TOOLS_RECORD_PROBES_SCOPE_MERGE_H

#include "decoder/model/model.h"
#include "recorder/offline/builder.h"

/* Its times count from the start of the builder's profile. */
struct timed_event {
    struct builder_event event;
    uint64_t start;
    uint64_t end; /* the same, but for an interval */
    int64_t value;
    uint8_t type; /* of enum event_type */
    bool is_untimed, is_unfinished, is_scope;
};

void timed_event_write(const struct timed_event *timed, struct builder *builder);

struct scope_merge;

/* Reads a whole profile, and passes its losses and doubts on to the builder, whose time 0 is
 * `origin` on CLOCK_MONOTONIC. What does not fit in memory waits in `folder`. NULL on failure. */
struct scope_merge *scope_merge_start(const char *path, const char *folder, struct builder *builder,
                                      uint64_t origin);
/* Writes a probed event, after the own events of its thread that end before it. `ends_at_jump` is
 * as in struct paired_event. */
void scope_merge_add(struct scope_merge *scope_merge, const struct timed_event *event,
                     bool ends_at_jump);
/* Writes the own events that are left, and frees the weave. False if any were lost on the way. */
bool scope_merge_finish(struct scope_merge *scope_merge, GError **error);

#endif
