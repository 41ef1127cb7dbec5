/* Decodes the event stream into the model's events, a batch at a time and in either direction.
 * mmrec's own records end here: they name threads, or are folded into the events they qualify. */
#ifndef DECODER_MM_EVENTS_H
#define DECODER_MM_EVENTS_H

#include "decoder/ahead.h"
#include "decoder/mm/labels.h"

enum {
    MM_BATCH_SIZE = 2048,
    MM_QUALIFIER_LIMIT = 3, /* before one event */
    MM_RECORD_TAIL_SIZE = 16,
    MM_RECORD_SIZE_LIMIT = 2 * sizeof(uint64_t) + MM_RECORD_TAIL_SIZE,
    MM_RECENT_KIND_BITS = 8,
};

enum mm_role {
    MM_ROLE_UNRESOLVED,
    MM_ROLE_ORDINARY,
    MM_ROLE_IGNORED,
    MM_ROLE_THREAD_NAME,
    MM_ROLE_TIME,
    MM_ROLE_HIGH_BITS,
    MM_ROLE_UNFINISHED,
};

struct mm_recent_kind {
    uint64_t id;
    uint32_t kind;
    enum mm_role role;
};

struct mm_batch {
    size_t count;
    bool lacks_labels; /* some are MM_NO_LABEL */
    struct event events[MM_BATCH_SIZE];
};

struct mm_records {
    uint8_t bytes[(MM_QUALIFIER_LIMIT + MM_BATCH_SIZE) * MM_RECORD_SIZE_LIMIT];
};

struct mm_events {
    struct mm_file *file;
    struct mm_labels *labels;
    size_t record_size;
    uint64_t total;

    enum direction direction;
    uint64_t next_batch;    /* counted in that direction */
    GArray *name_positions; /* by thread: the record that named it, plus 1 */

    struct mm_recent_kind recent_kinds[1 << MM_RECENT_KIND_BITS];
    struct mm_records records;
    struct mm_batch batch;

    struct ahead *ahead; /* NULL unless a second thread decodes this pass */
    struct mm_ahead_buffers *ahead_buffers;
};

/* `events` must be all zero, which mm_events_finish() accepts too. */
void mm_events_init(struct mm_events *events, struct mm_file *file, struct mm_labels *labels);
void mm_events_finish(struct mm_events *events);

void mm_events_rewind(struct mm_events *events, enum direction direction);
bool mm_events_read(struct mm_events *events, struct batch *batch);

#endif
