/* The last pages of a profile: what the side file knows and no extent holds. That is the events
 * that signal handlers left, the scopes still open, the totals of counts, and final metadata. */
#ifndef MMREC_TRAILER_H
#define MMREC_TRAILER_H

#include "recorder/side.h"

/* Where the bytes of a profile go: the file itself, or patches over it in a reader's memory. */
struct mmrec_sink {
    int (*write)(void *context, const unsigned char *bytes, size_t size, uint64_t offset);
    void *context;
};

struct mmrec_ending {
    mmrec_frontier frontier; /* where the trailer starts */
    uint64_t time;           /* of the close, where all threads share a clock; or 0 */
    bool complete;
};

/* Returns the size of the profile with its trailer, or a negative errno. */
int64_t mmrec_trailer_write(const struct mmrec_side_view *view, const struct mmrec_ending *ending,
                            const struct mmrec_sink *sink);

#endif
