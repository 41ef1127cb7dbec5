/* One pass over the event stream, a batch at a time and in either direction. In a long pass, the
 * prefetch thread decodes the next batches meanwhile. */
#ifndef DECODER_MM_PASS_H
#define DECODER_MM_PASS_H

#include "decoder/mm/events.h"

/* All zero is ready for mm_pass_begin() and mm_pass_end(). */
struct mm_pass {
    struct mm_events *events;
    enum direction direction;
    uint64_t next_batch; /* counted in that direction */
    struct mm_records records;
    struct mm_batch batch;

    struct prefetch *prefetch; /* or NULL */
    struct mm_prefetch_buffers *prefetch_buffers;
};

/* Ends the previous pass, if there is one. */
void mm_pass_begin(struct mm_pass *pass, struct mm_events *events, enum direction direction);
void mm_pass_end(struct mm_pass *pass);

bool mm_pass_read(struct mm_pass *pass, struct batch *batch);

#endif
