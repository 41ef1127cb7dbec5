/* Puts threads whose lifetimes do not overlap on one track, so that a program with thousands of
 * short threads fits on a screen. */
#ifndef ANALYZERS_TIMELINE_TRACKS_H
#define ANALYZERS_TIMELINE_TRACKS_H

#include "decoder/model/model.h"

/* Reads the profile once, and gives each thread's track: an array of uint32_t that is numbered like
 * profile->threads, and that the caller frees. Tracks count from 0 in the order of their starts. A
 * thread lives from its first time to its last, and takes over the track that fell free first.
 *
 * Threads share no track unless the unit is a clock, since their times do not compare. A thread
 * with no timed event gets a track of its own, after the others. Failure sets profile->error. */
GArray *tracks_assign(struct profile *profile);

static inline uint32_t track_of(const GArray *tracks, uint32_t thread)
{
    return g_array_index(tracks, uint32_t, thread);
}

#endif
