/* Decodes the event stream into the model's events, a batch at a time. mmrec's own records end
 * here: they name threads, or are folded into the events they qualify. */
#ifndef DECODER_MM_EVENTS_H
#define DECODER_MM_EVENTS_H

#include "decoder/mm/stacks.h"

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
    MM_ROLE_TIME, /* From here to MM_ROLE_SUMMED, qualifiers of the next event. */
    MM_ROLE_HIGH_BITS,
    MM_ROLE_UNFINISHED,
    MM_ROLE_CONTINUES,
    MM_ROLE_SAMPLE_COUNT,
    MM_ROLE_SUMMED,
    /* From here on, only the main thread decodes a record. */
    MM_ROLE_THREAD_TOTAL,
    MM_ROLE_EARLIER,
    MM_ROLE_DETAIL_START,
    /* From here on, a record's id leads to a stack. */
    MM_ROLE_SAMPLE,
    MM_ROLE_WAIT,
    /* From here on, exact counts. */
    MM_ROLE_CONTEXT,
    MM_ROLE_MERGED_COUNTS,
    MM_ROLE_MERGED_STACK,
    MM_ROLE_FUNCTION_TOTAL,
    MM_ROLE_COUNT
};

struct mm_recent_kind {
    uint64_t id;
    uint32_t kind;
    enum mm_role role;
};

/* The positions of at most MM_BATCH_SIZE records. */
struct mm_slice {
    uint64_t first;
    uint64_t end;
};

struct mm_batch {
    size_t count;
    bool lacks_labels; /* some are MM_NO_LABEL */
    struct event events[MM_BATCH_SIZE];
};

/* Room to read a slice into. */
struct mm_records {
    uint8_t bytes[(MM_QUALIFIER_LIMIT + MM_BATCH_SIZE) * MM_RECORD_SIZE_LIMIT];
};

struct mm_events {
    struct mm_file *file;
    struct mm_labels *labels;
    struct mm_stacks *stacks; /* see mm_events_stacks() */
    size_t record_size;
    uint64_t total;
    uint64_t summed_below;  /* see MM_FACT_SUMMED_BELOW */
    GArray *name_positions; /* by thread: the record that named it, plus 1 */

    struct mm_recent_kind recent_kinds[1 << MM_RECENT_KIND_BITS];
};

/* `events` must be all zero, which mm_events_finish() accepts too. */
void mm_events_init(struct mm_events *events, struct mm_file *file, struct mm_labels *labels);
void mm_events_finish(struct mm_events *events);
/* Creates them on first use. */
struct mm_stacks *mm_events_stacks(struct mm_events *events);

/* The records of exact counts are left for mm_counts_expand(). */
bool mm_events_decode(struct mm_events *events, struct mm_slice slice, struct mm_records *records,
                      struct mm_batch *batch);

/* mm_events_decode() for the prefetch thread, while the main thread is anywhere but in
 * mm_events_decode(). It changes nothing in `events` or the profile, and gives up at a failure, a
 * new kind, a new thread, a thread's name or total, or a stack. The main thread then has to add the
 * labels that the batch lacks. */
bool mm_events_try_decode(struct mm_events *events, struct mm_slice slice,
                          struct mm_records *records, struct mm_batch *batch);
void mm_events_add_labels(struct mm_events *events, struct mm_batch *batch);

#endif
