/* A profile and its side file while they are written: reserves extents in the one and memory in
 * the other. A thread reserves an extent's place before it fills it, so buffers may be written in
 * any order and by any thread, and each thread's events still stand in order in the file. */
#ifndef MMREC_STORE_STORE_H
#define MMREC_STORE_STORE_H

#include "counters/counter.h"
#include "recorder/mmrec.h"
#include "recorder/store/budget.h"
#include "recorder/store/control.h"
#include "recorder/store/file.h"
#include "recorder/store/head.h"
#include "recorder/store/service_protocol.h"

/* This process's way to a buffer in the side file. */
struct mmrec_buffer {
    struct mmrec_side_buffer *shared;
    unsigned char *bytes;
    uint32_t capacity;
    uint32_t size; /* of its extent. mmrec must not trust the process to leave these two alone. */
    uint64_t offset;
    struct mmrec_buffer *next; /* in the queue */
};

struct mmrec_store {
    struct mmrec_side_header *header;
    struct mmrec_control *control;
    bool is_served; /* mmrec has created the files, and is the flusher while it lasts */
    _Atomic uint64_t side_size;
    /* What is left of the latest padding in the side file, for extensions that fit there. */
    _Atomic uint64_t padding;
    uint64_t padding_end;
    _Atomic bool is_exempt;      /* from the budget, by now */
    struct mmrec_budget *budget; /* which each extent is charged to, or NULL */
    struct mmrec_head_facts head;
    int last_snapshot;
    struct mmrec_file profile;
    struct mmrec_file side;
};

/* The files that mmrec has created for this process. */
struct mmrec_grant {
    int files[MMREC_GRANTED_FILE_COUNT];
    bool keeps_files;     /* open, for the time after mmrec */
    uint64_t period_ring; /* if mmrec closes periods, the size of ring to have; otherwise 0 */
};

/* Sets up the files of `grant`, or without one creates both files or neither. */
int mmrec_store_init(struct mmrec_store *store, const char *path, const struct mmrec_grant *grant,
                     const struct mmrec_options *options, const struct mmrec_counter *counter);
/* The first half of that without a grant, which is all that mmrec does for a process that it
 * serves: creates both files or neither, and maps the side file's start. On success the caller must
 * close the two descriptors. */
int mmrec_store_create(struct mmrec_store *store, const char *path, bool replace, int *profile,
                       int *side);
void mmrec_store_remove(const struct mmrec_store *store);
void mmrec_store_finish(struct mmrec_store *store);

void mmrec_store_note_error(struct mmrec_store *store, int error);

static inline bool mmrec_store_has_stopped(const struct mmrec_store *store, enum mm_stream stream)
{
    return store->control->stopped_streams & 1U << stream;
}

/* Stops the recording if the disk is down to its reserve: first the events, and then their names.
 * Call it after writing. */
void mmrec_store_check_room(struct mmrec_store *store, int profile);

/* Has mmrec carry out an order. False means that it is gone or has stalled, and that the caller has
 * to do the work. One thread at a time may ask. */
bool mmrec_store_ask(struct mmrec_store *store, enum mmrec_order order, uint64_t operand,
                     int *result);

/* Allocates disk space for a range at the side file's end, unless that would touch the reserve. */
int mmrec_store_allocate(struct mmrec_store *store, uint64_t start, uint64_t end);

static inline void mmrec_store_add_lost(struct mmrec_store *store, uint64_t count)
{
    atomic_fetch_add_explicit(&store->header->lost, count, memory_order_relaxed);
}

/* Extends the side file by size bytes, with their disk space allocated so that no store to them
 * raises SIGBUS, and maps them. Their offset is a multiple of alignment, which must be 1 unless no
 * other thread can be extending. Returns NULL with errno set on failure. */
void *mmrec_store_extend(struct mmrec_store *store, size_t size, uint64_t alignment,
                         uint64_t *offset);

/* Takes a buffer, if it is free. */
bool mmrec_buffer_take(struct mmrec_buffer *buffer);
void mmrec_buffer_release(struct mmrec_buffer *buffer);

/* Gives a taken buffer the next size bytes of the profile, and stores where a string extent
 * starts in the string stream. Fails at the size limit. */
bool mmrec_store_reserve(struct mmrec_store *store, struct mmrec_buffer *buffer,
                         enum mm_stream stream, uint32_t size, uint64_t *string_offset);

/* Writes a sealed buffer and releases it. After a failure it stays in the side file for good. */
void mmrec_store_write(struct mmrec_store *store, struct mmrec_buffer *buffer, int profile);

#endif
