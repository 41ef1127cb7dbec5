/* Sorts events into groups by any of their label, process, thread, kind and arguments, and the
 * frames of samples also by line, file and module. */
#ifndef ANALYZERS_SUMMARY_GROUPS_H
#define ANALYZERS_SUMMARY_GROUPS_H

#include "analyzers/costs/label_filter.h"
#include "analyzers/mmprof.h"
#include "decoder/model/model.h"

enum {
    GROUP_KEY_COUNT = 8,
    LOCATION_KEYS = MMPROF_BY_LINE | MMPROF_BY_FILE | MMPROF_BY_MODULE,
    FRAME_KEYS = MMPROF_BY_LABEL | LOCATION_KEYS, /* those in which a sample's frames differ */
    NO_GROUP = 0,                                 /* for the events that a caller leaves out */
    RECENT_GROUP_BITS = 12,
};

struct group_key {
    enum mmprof_group bit;
    const char *name;
    const char *heading;
    size_t offset; /* of its text in struct mmprof_item */
};

/* In the order of their columns, which starts with FRAME_KEYS. */
extern const struct group_key grouping_keys[GROUP_KEY_COUNT];

struct recent_group {
    uint64_t detail;
    uint32_t label;
    uint32_t kind;
    uint32_t thread;
    uint32_t group;
};

struct groups {
    uint64_t keys;
    /* A group's name is the texts of its keys, each ended by a byte that UTF-8 does not have. So a
     * name is not for showing, but means the same in every profile. */
    struct names names;
    struct profile *profile;
    GString *name;
    struct recent_group recent[1 << RECENT_GROUP_BITS];
};

/* `keys` is of enum mmprof_group. */
struct groups *groups_create(uint64_t keys);
/* Accepts NULL. */
void groups_destroy(struct groups *groups);

/* May read the profile, so call this function before a pass over the profile. */
void groups_begin_profile(struct groups *groups, struct profile *profile);
uint32_t groups_find(struct groups *groups, const struct event *event);
/* For groups by FRAME_KEYS alone. The filter sees the frame's label and the text of each key, and
 * a frame that it refuses is in NO_GROUP. */
uint32_t groups_find_frame(struct groups *groups, const struct stack_entry *entry,
                           const struct label_filter *filter);
/* The group that combines one of `frames`, by FRAME_KEYS, and one of `others`, by the other keys.
 */
uint32_t groups_join(struct groups *groups, const struct groups *frames, uint32_t frame,
                     const struct groups *others, uint32_t other);

/* Sets the item's label and the texts of its keys, which are kept in `texts`. */
void groups_name_item(const struct groups *groups, uint32_t group, GStringChunk *texts,
                      struct mmprof_item *item);
/* Orders two items by those texts. */
int groups_compare(const struct mmprof_item *left, const struct mmprof_item *right);

#endif
