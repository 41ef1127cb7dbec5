/* Sorts events into groups by any of their label, process, thread, kind and arguments. */
#ifndef ANALYZERS_GROUPS_H
#define ANALYZERS_GROUPS_H

#include "analyzers/mmprof.h"
#include "decoder/model.h"

enum {
    GROUP_KEY_COUNT = 5,
    NO_GROUP = 0, /* for the events that a caller leaves out */
    RECENT_GROUP_BITS = 12,
};

struct group_key {
    const char *name;
    const char *heading;
    size_t offset; /* of its text in struct mmprof_item */
};

/* In the order of the bits of enum mmprof_group. */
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
    /* A group's name is the texts of its keys, each ended by a byte that UTF-8 does not have. So
     * it is not for showing, but it means the same in every profile. */
    struct names names;
    struct profile *profile;
    GString *name;
    struct recent_group recent[1 << RECENT_GROUP_BITS];
};

/* `keys` is of enum mmprof_group. */
struct groups *groups_create(uint64_t keys);
/* Accepts NULL. */
void groups_destroy(struct groups *groups);

/* May read the profile, so it comes before a pass over that. */
void groups_begin_profile(struct groups *groups, struct profile *profile);
uint32_t groups_find(struct groups *groups, const struct event *event);
/* The group of a label and of a group of `others`, whose keys are the same but for the label. */
uint32_t groups_find_labelled(struct groups *groups, const char *label, const struct groups *others,
                              uint32_t other);

/* Sets the item's label and the texts of its keys, which are kept in `texts`. */
void groups_name_item(const struct groups *groups, uint32_t group, GStringChunk *texts,
                      struct mmprof_item *item);
/* Orders two items by those texts. */
int groups_compare(const struct mmprof_item *left, const struct mmprof_item *right);

#endif
