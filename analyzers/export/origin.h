/* Where a profile's costs came from, for the exports that merge the recordings of many machines. */
#ifndef ANALYZERS_EXPORT_ORIGIN_H
#define ANALYZERS_EXPORT_ORIGIN_H

#include "analyzers/costs/stacks.h"

/* What is not known is empty. */
struct origin {
    const char *program;
    const char *host;
    const char *build_id; /* of the program's executable */
    const char *start;    /* in seconds since the epoch */
    const char *pid;
    char **tags; /* a key and then its value, by rising key; ended by NULL */
    char **texts;
};

/* Each packs an origin into one name, by which stacks stay apart. The first leaves `start` and
 * `pid` empty, so that the processes of one build on one machine add up. */
program_namer origin_name_build;
program_namer origin_name_process;

void origin_init(struct origin *origin, const char *name);
/* Accepts an origin that is all zero. */
void origin_finish(struct origin *origin);

#endif
