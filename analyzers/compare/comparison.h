/* Sets two runs side by side: programs pair by title, and within a pair, labels by their text. */
#ifndef ANALYZERS_COMPARE_COMPARISON_H
#define ANALYZERS_COMPARE_COMPARISON_H

#include "analyzers/compare/run.h"

enum presence {
    PRESENCE_BOTH,
    PRESENCE_NEW,
    PRESENCE_GONE,
};

/* "both", "new" or "gone". */
const char *presence_name(enum presence presence);

/* No side is ever NULL: where a label or a program is missing, its figures are all zero. */
struct change {
    const char *label;
    const char *program; /* NULL if the programs were merged */
    enum presence presence;
    const struct cost *before;
    const struct cost *after;
};

struct program_pair {
    const char *title; /* NULL if the programs were merged */
    enum presence presence;
    const struct program *before;
    const struct program *after;
};

enum pairing {
    PAIR_BY_TITLE,
    PAIR_MERGED,    /* each run's programs are added up by label */
    PAIR_AS_FITTING /* merged if each run is one program, or one is a saved summary */
};

/* A comparison points into its runs, which must outlive it. */
struct comparison {
    const struct run *before;
    const struct run *after;
    bool is_merged;
    GArray *programs;  /* of struct program_pair, by title */
    GArray *changes;   /* of struct change, by impact: the size of the change in self cost */
    GArray *artifacts; /* likewise */
    struct program *merged[2];
};

/* Refuses runs that count different things. Call comparison_finish() even after a failure. */
bool comparison_init(struct comparison *comparison, const struct run *before,
                     const struct run *after, enum pairing pairing, GError **error);
void comparison_finish(struct comparison *comparison);

static inline uint64_t distance(uint64_t before, uint64_t after)
{
    return after > before ? after - before : before - after;
}

#endif
