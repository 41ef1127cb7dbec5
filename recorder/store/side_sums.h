/* What version 2 adds to the side file: the sums of threads that add their scopes up, and the ring
 * of a flight recorder. Every number is a 64-bit word in the writer's byte order, and every link an
 * offset in the side file.
 *
 *     header -> table -> table ...       a table -> block -> block ..., of nodes and octaves
 *     header -> ring, and its chunks
 *     lane -> summing -> its thread's table
 *                     -> its newest chunk -> the chunk before ...
 *
 * Members called reported_* say how much earlier periods have taken. Only mmrec writes them. */
#ifndef MMREC_STORE_SIDE_SUMS_H
#define MMREC_STORE_SIDE_SUMS_H

#include "recorder/format/sums.h"
#include "recorder/store/side.h"

typedef _Atomic uint64_t mmrec_side_word;

enum {
    MMREC_OCTAVE_SIZE = 1 << MM_BUCKET_STEP_BITS,
    MMREC_OCTAVE_COUNT = MM_BUCKET_COUNT / MMREC_OCTAVE_SIZE,
    MMREC_MOST_NODES = 1 << 20,
    MMREC_SUMMING_SIZE = 32 << 10,
    MMREC_RING_HEADER_SIZE = 8 << 10,
    MMREC_SMALLEST_CHUNK = 8 << 10,
    MMREC_LARGEST_CHUNK = 64 << 10,
    MMREC_LONGEST_OPEN_TEXT = 1024,
};

/* The calls of one label from one stack, or all of a thread's instants or values of one label.
 * Nodes are numbered from 1, in the order of their table. */
struct mmrec_side_node {
    mmrec_side_word size; /* tells it from an octave */
    mmrec_side_word calls;
    mmrec_side_word total; /* for values, the bits of a double */
    mmrec_side_word least; /* for values, these two have their top bits flipped */
    mmrec_side_word most;
    mmrec_side_word id;
    mmrec_side_word parent; /* or 0 */
    mmrec_side_word type;   /* of enum mm_sum_type */
    mmrec_side_word unfinished;
    mmrec_side_word
        cut; /* the time of its children that are cut nodes; for values, the last's time */
    mmrec_side_word early; /* the part of `total` before the sums began; for values, the last */
    mmrec_side_word reported_calls;
    mmrec_side_word reported_total;
    mmrec_side_word reported_unfinished;
    mmrec_side_word reported_cut;
};

/* How many calls of a label fell into each of 64 buckets. With periods, 64 reported counts follow.
 */
struct mmrec_side_octave {
    mmrec_side_word size;
    mmrec_side_word id;
    mmrec_side_word first_bucket;
    mmrec_side_word counts[];
};

struct mmrec_side_block {
    mmrec_side_word next;
    mmrec_side_word filled; /* bytes of records, which follow */
};

struct mmrec_side_table {
    mmrec_side_word next;
    mmrec_side_word thread;
    mmrec_side_word name; /* a string id, or 0 */
    mmrec_side_word begin;
    mmrec_side_word end;          /* of the latest scope */
    mmrec_side_word earlier_span; /* of the threads before this one, in a table that they share */
    mmrec_side_word reported_span;
    mmrec_side_word node_count;
    mmrec_side_word owed; /* mmrec_owed_bucket() of one call that the octaves lack, or 0 */
    struct mmrec_side_block first_block;
};

static inline uint64_t mmrec_owed_bucket(uint64_t id, uint64_t bucket)
{
    return id * MM_BUCKET_COUNT + bucket;
}

/* An entry of `open`:
 *
 *     | 63  where its text starts  48 | 47  the text's length  32 | 31 ended | 30  node  0 |
 *
 * A scope is added to its node in several stores. So the results go to `redo_calls` and
 * `redo_total` first, and MMREC_OPEN_ENDED then says that they count. */
#define MMREC_OPEN_ENDED (UINT64_C(1) << 31)

struct mmrec_side_summing {
    mmrec_side_word table; /* or 0 between threads */
    mmrec_side_word redo_calls;
    mmrec_side_word redo_total;
    mmrec_side_word chunk;   /* or 0 without a ring */
    mmrec_side_word emitted; /* events in the lane's full chunks */
    mmrec_side_word reported_events;
    mmrec_side_word unused[2];
    mmrec_side_word open[MMREC_MOST_FRAMES];
    /* The labels and arguments of open scopes that got theirs at run time. */
    unsigned char texts[MMREC_SUMMING_SIZE - (8 + MMREC_MOST_FRAMES) * sizeof(uint64_t)];
};

static inline uint32_t mmrec_open_node(uint64_t entry)
{
    return (uint32_t)(entry & (MMREC_OPEN_ENDED - 1));
}

static inline uint32_t mmrec_open_text_start(uint64_t entry)
{
    return (uint32_t)(entry >> 48);
}

static inline uint32_t mmrec_open_text_length(uint64_t entry)
{
    return (uint16_t)(entry >> 32);
}

/* Events as the profile stores them, but with times that count from `epoch`. An id with
 * MMREC_CHUNK_TEXT has a length in its low bits: that much text follows the event, padded to the
 * size of events. */
#define MMREC_CHUNK_TEXT (UINT64_C(1) << 63)

struct mmrec_side_chunk {
    mmrec_side_word serial; /* among its lane's chunks, from 1; 0 while it changes hands */
    mmrec_side_word owner;  /* the lane's `summing` */
    mmrec_side_word previous;
    mmrec_side_word first; /* how many events the lane had before */
    mmrec_side_word epoch;
    mmrec_side_word filled;
    mmrec_side_word unused[2];
    unsigned char bytes[];
};

struct mmrec_side_ring {
    mmrec_side_word chunk_size;
    mmrec_side_word is_periodic;
    /* For a profile whose time 0 is later: the head's two starts, and the id of its fixed metadata
     * from after the start time on. */
    mmrec_side_word monotonic_start;
    mmrec_side_word start_time;
    mmrec_side_word later_metadata;
    mmrec_side_word reported_time;
    mmrec_side_word reported_lost;
    mmrec_side_word reported_counts[MMREC_MOST_COUNTS];
    /* For calls that mmrec replays with given times, and otherwise 0: the kinds that the sums have,
     * as in MM_FACT_SUMMED_BELOW; and in wall time, a moment that every thread has reached. */
    mmrec_side_word summed_below;
    mmrec_side_word replayed_until;
    mmrec_side_word overhead_kind; /* likewise: of the events that no chunk's `first` counts */
};

_Static_assert(sizeof(struct mmrec_side_node) == 120 && sizeof(struct mmrec_side_table) == 88 &&
                   sizeof(struct mmrec_side_summing) == MMREC_SUMMING_SIZE &&
                   sizeof(struct mmrec_side_chunk) == 64 &&
                   sizeof(struct mmrec_side_ring) <= MMREC_RING_HEADER_SIZE,
               "the side file's layout is fixed");

static inline uint64_t mmrec_side_read(const struct mmrec_side_view *view,
                                       const mmrec_side_word *word)
{
    uint64_t value = atomic_load_explicit(word, memory_order_acquire);
    return view->is_swapped ? __builtin_bswap64(value) : value;
}

/* The writer's own reads and writes. It is alone, so none needs to be a locked operation. */
static inline uint64_t mmrec_word_get(const mmrec_side_word *word)
{
    return atomic_load_explicit(word, memory_order_relaxed);
}

static inline void mmrec_word_set(mmrec_side_word *word, uint64_t value)
{
    /* Every earlier store, before this one: the process may die between any two. */
    atomic_store_explicit(word, value, memory_order_release);
}

static inline void mmrec_word_add(mmrec_side_word *word, uint64_t amount)
{
    mmrec_word_set(word, mmrec_word_get(word) + amount);
}

#endif
