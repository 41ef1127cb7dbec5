/* Decides which process of a trace each profile becomes. Viewers would merge two with one pid,
 * which exec and pid reuse bring about. But the samples and the scopes of one program are one
 * process, as two recorders saw it:
 *
 *     samples of pid 7   |-- sh --|------ app ------|         7.1   7
 *     scopes of pid 7               |---- app ----|                 7
 */
#ifndef ANALYZERS_TIMELINE_TRACE_PLACES_H
#define ANALYZERS_TIMELINE_TRACE_PLACES_H

#include "decoder/input/timeline.h"

struct place {
    uint32_t pid;    /* the real one, or a spare one if `repeat` is not 0 */
    unsigned repeat; /* how many other processes come before it in having its real pid */
    bool is_shared;  /* with another profile */
    bool is_guest;   /* which is written first */
};

/* An array of struct place, in the order of the visit, which the caller frees; NULL on failure. It
 * is empty if there is only one profile. */
GArray *places_assign(struct inputs *inputs, const struct timeline *timeline, GError **error);

#endif
