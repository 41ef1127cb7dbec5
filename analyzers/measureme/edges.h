/* The starts, ends and instants of each thread of a run, in sequence. Two threads did the same if
 * their edges differ only in time. */
#ifndef ANALYZERS_MEASUREME_EDGES_H
#define ANALYZERS_MEASUREME_EDGES_H

#include "decoder/model/model.h"

enum edge_type {
    EDGE_START,
    EDGE_END,
    EDGE_INSTANT
};

enum {
    NO_PARENT = 0
};

struct edge {
    uint64_t time;
    uint32_t event;  /* its kind, label and arguments, in the descriptions */
    uint32_t parent; /* likewise, plus 1; or NO_PARENT */
    enum edge_type type;
};

/* Gives an array of struct edge, last edge first, for each thread that has any. Threads that did
 * the same are neighbours, in the order in which they began. Fails as a profile_visitor does. */
GPtrArray *edges_collect(struct profile *profile, struct names *descriptions, GError **error);

/* The order of those arrays: 0 if two threads did the same. */
int edges_compare(const GArray *left, const GArray *right);

static inline const struct edge *edge_at(const GArray *edges, unsigned index)
{
    return &g_array_index(edges, struct edge, index);
}

#endif
