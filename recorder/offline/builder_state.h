/* What the builder's two files share. Nobody else includes it. */
#ifndef RECORDER_OFFLINE_BUILDER_STATE_H
#define RECORDER_OFFLINE_BUILDER_STATE_H

#include "recorder/offline/builder.h"

enum {
    /* Texts and stacks may never come again, so each table is emptied when it has this many. What
     * does come again is then stored a second time, and readers merge the two. */
    MOST_REMEMBERED = 1 << 18,
};

/* A hash table from a pair of numbers to a string id, at most half full. It is not GLib's,
 * because every frame of every sample is looked up in two such tables. */
struct id_table {
    struct id_slot {
        uint64_t first, second, id;
    } * slots;
    unsigned bits;
    size_t count;
};

struct builder {
    struct mmrec_profiler *profiler;
    struct mmrec_lane *lane;
    int failure;
    GHashTable *texts;
    GHashTable *threads;
    uint32_t spare_threads;
    struct id_table locations; /* by number */
    struct id_table stacks;    /* by caller and location */
    uint64_t deferred_count;
    builder_text sample_kind, wait_kind, count_kind;
    bool has_counts;
    bool has_doubt[BUILDER_DOUBT_COUNT];
    GPtrArray *warnings;
    GString *scratch;
};

/* Stores a text anew. */
builder_text builder_store_text(struct builder *builder, const char *bytes);
/* `time` may be BUILDER_NO_TIME. `count` is that of a sample, and otherwise 1. */
void builder_add_integer(struct builder *builder, const struct builder_event *event, uint64_t value,
                         uint64_t time, uint32_t count);

#endif
