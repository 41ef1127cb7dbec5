/* The last pages of a profile: what the side file knows and no extent holds. That is the events
 * that signal handlers left, the scopes still open, the totals of counts, a flight recorder's
 * events, the sums, and final metadata. */
#ifndef MMREC_STORE_TRAILER_H
#define MMREC_STORE_TRAILER_H

#include "recorder/store/head.h"

/* Where the bytes of a profile go: the file itself, or patches over it in a reader's memory. */
struct mmrec_sink {
    int (*write)(void *context, const unsigned char *bytes, size_t size, uint64_t offset);
    void *context;
};

enum mmrec_trailer_purpose {
    MMREC_FOR_END,      /* all that no period has taken */
    MMREC_FOR_SNAPSHOT, /* the events that the ring holds */
    MMREC_FOR_PERIOD,   /* as for the end, and notes that in the view, which must be writable */
};

/* What a flight recorder's ring held at one moment. */
struct mmrec_ring_copy {
    unsigned char *bytes;
    size_t size;
    size_t filled;
    size_t chunk_size;
    uint64_t time; /* the last that a lane had before the copy began, or a later one */
};

/* The view must have a ring. `now` may be 0. Call mmrec_ring_copy_finish() even if this fails. */
int mmrec_ring_copy_init(struct mmrec_ring_copy *copy, const struct mmrec_side_view *view,
                         uint64_t now);
void mmrec_ring_copy_finish(struct mmrec_ring_copy *copy);

/* A trailer is written in two steps. Its events name strings, so where threads are still running,
 * the caller copies the string extents between the two. */
struct mmrec_trailer {
    const struct mmrec_side_view *view;
    struct mmrec_sink sink;
    enum mmrec_trailer_purpose purpose;
    struct mmrec_ring_copy *ring_copy; /* or NULL, for the ring as it is */
    uint64_t offset;                   /* of the next page */
    uint64_t strings; /* the size of the string stream, which the trailer adds to */
    struct mmrec_verdict verdict;
    struct mmrec_undo_log *undo_log; /* of what a period has noted in the view */
};

/* Open scopes end at the last time known, or at time if that is later. */
int mmrec_trailer_write_events(struct mmrec_trailer *trailer, uint64_t time);

int mmrec_trailer_write_metadata(struct mmrec_trailer *trailer, bool complete);

/* Unless the period `is_kept`, gives all that it has taken back to the next. */
void mmrec_trailer_end_period(struct mmrec_trailer *trailer, bool is_kept);

/* `page` has room for a header before its payload. */
int mmrec_trailer_write_page(struct mmrec_trailer *trailer, enum mm_stream stream,
                             unsigned char *page, size_t payload);

#endif
