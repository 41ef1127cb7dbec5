/* The last pages of a profile: what the side file knows and no extent holds. That is the events
 * that signal handlers left, the scopes still open, the totals of counts, and final metadata. */
#ifndef MMREC_STORE_TRAILER_H
#define MMREC_STORE_TRAILER_H

#include "recorder/store/side.h"

/* Where the bytes of a profile go: the file itself, or patches over it in a reader's memory. */
struct mmrec_sink {
    int (*write)(void *context, const unsigned char *bytes, size_t size, uint64_t offset);
    void *context;
};

/* A trailer is written in two steps. Its events name strings, so where threads are still running,
 * the caller copies the string extents between the two. */
struct mmrec_trailer {
    const struct mmrec_side_view *view;
    struct mmrec_sink sink;
    uint64_t offset; /* of the next page */
    uint64_t lost;   /* events that the trailer had to leave out */
    uint64_t description;
};

/* Open scopes end at the last time known, or at time if that is later. */
int mmrec_trailer_write_events(struct mmrec_trailer *trailer, uint64_t time);

/* frontier is where the trailer starts in the profile. */
int mmrec_trailer_write_metadata(struct mmrec_trailer *trailer, mmrec_frontier frontier,
                                 bool complete);

#endif
