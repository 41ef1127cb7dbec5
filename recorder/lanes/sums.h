/* A thread that adds its scopes up by stack: past the size budget, or always in a flight recorder.
 * The figures are in the side file (recorder/store/side_sums.h), and the way to them is here.
 *
 * Every function is for an entered lane, and those that take no `lane->sums` for granted say so. */
#ifndef MMREC_LANES_SUMS_H
#define MMREC_LANES_SUMS_H

#include "recorder/lanes/lane.h"
#include "recorder/store/side_sums.h"

enum {
    MMREC_ID_BITS = 38,
    MMREC_DEEPEST_PATH = 1 << 20,
    MMREC_MOST_MAPPINGS = 256,
};

/* What a thread's stacks with one innermost label share. */
struct mmrec_sum_label {
    uint64_t trigger; /* the duration that asks for a snapshot, or MMREC_NO_TRIGGER */
    mmrec_side_word *octaves[MMREC_OCTAVE_COUNT];
};

struct mmrec_sum_node {
    struct mmrec_side_node *side;
    struct mmrec_sum_label *label;
    uint64_t attention; /* a call this long ends slowly; 0 for a cut node */
    uint64_t number;
    struct mmrec_sum_node *last_child; /* that was looked up; at first, a node without an id */
    mmrec_string id;
};

/* An open-addressing table, at most half full. A key is a parent's number above an id. */
struct mmrec_sum_slot {
    uint64_t key;
    void *value;
};

/* Where the lane appends to its chunk of the ring. Without a ring, it is all zero. */
struct mmrec_ring_cursor {
    struct mmrec_ring_chunk chunk;
    uint32_t filled;
    uint32_t capacity;
    uint32_t uncounted; /* the bytes that are texts, or facts about events */
    uint64_t epoch;
};

/* Memory that is handed out in pieces, and taken back with the table. */
struct mmrec_arena {
    unsigned char *next;
    size_t room;
    size_t last_size;
};

struct mmrec_sums {
    struct mmrec_sum_slot *slots;
    unsigned slot_shift;
    uint32_t text_top;  /* in side->texts */
    uint64_t next_text; /* the high half of the next scope's entry in side->open */
    struct mmrec_side_summing *side;
    struct mmrec_side_table *table;
    struct mmrec_ring_cursor ring;
    mmrec_side_word *owed_count; /* that table->owed stands for, or else `no_count` */
    /* With function hooks, in picoseconds: the cost of a whole call, the part of that inside the
     * call, and the total so far. `hook_marks` has that total as it was when each open scope began.
     */
    uint32_t hook_cost, hook_inside;
    uint64_t hook_total;
    uint64_t *hook_marks;

    /* The thread's latest wait for a snapshot, which must not trigger the next. */
    uint64_t wait_start, wait_length;
    mmrec_side_word no_count;
    uint64_t side_offset;
    uint64_t table_offset;
    size_t slot_count;
    bool is_full; /* no more of the side file is to be had */
    struct mmrec_side_block *block;
    struct mmrec_arena side_arena, private_arena;
    size_t mapping_count;
    struct {
        void *bytes;
        size_t size;
    } mappings[MMREC_MOST_MAPPINGS];
    struct mmrec_sum_node root;
    struct mmrec_sum_node *others[2]; /* MM_LABEL_OTHER as a cut node: plain, and recursive */
    /* For a scope that was open without a frame when the sums began. */
    struct mmrec_sum_node unknown;
    struct mmrec_side_node unknown_side;
    mmrec_string other_label, summed_kind;
    struct mmrec_label_table *labels; /* see open_texts.c */
    struct mmrec_sum_node *path[];    /* the root, and the node of each open scope */
};

/* sums_table.c: the nodes */

/* Needs no `lane->sums`, and sets that if it can. Call it shielded. The open scopes go on in the
 * sums. */
void mmrec_sums_start(struct mmrec_lane *lane);
/* For a thread's end, once no scope is open. */
void mmrec_sums_stop(struct mmrec_lane *lane);
/* These two are for lane->sums_memory, and accept NULL. The second is for a forked child. */
void mmrec_sums_destroy(struct mmrec_sums *sums, const struct mmrec_profiler *profiler);
void mmrec_sums_fill_gaps(const struct mmrec_sums *sums, const struct mmrec_profiler *profiler);

/* The node for a scope inside the outermost `depth` of `path`. It never fails. */
struct mmrec_sum_node *mmrec_sums_find_slowly(struct mmrec_lane *lane, uint32_t depth,
                                              mmrec_string id);
/* The node for instants, values or counts, or NULL. */
struct mmrec_side_node *mmrec_sums_find_points(struct mmrec_lane *lane, enum mm_sum_type type,
                                               mmrec_string id);
/* Gives a node's label an octave, if there is room. */
void mmrec_sums_add_octave(struct mmrec_lane *lane, const struct mmrec_sum_node *node,
                           size_t octave);

static inline struct mmrec_sum_slot *mmrec_sums_slot(const struct mmrec_sums *sums, uint64_t key)
{
    size_t at = (size_t)(key * UINT64_C(0x9E3779B97F4A7C15) >> sums->slot_shift);
    while (MMREC_UNLIKELY(sums->slots[at].key != key) && sums->slots[at].value)
        at = (at + 1) & (size_t)(UINT64_MAX >> sums->slot_shift);
    return &sums->slots[at];
}

/* As mmrec_sums_find_slowly(), but NULL for a node that is new or cut. */
static inline struct mmrec_sum_node *mmrec_sums_find(const struct mmrec_sums *sums, uint32_t depth,
                                                     mmrec_string id)
{
    struct mmrec_sum_node *parent = sums->path[depth], *node = parent->last_child;
    if (MMREC_LIKELY(node->id == id))
        return node;
    if ((node = mmrec_sums_slot(sums, parent->number << MMREC_ID_BITS | id)->value))
        parent->last_child = node;
    return node;
}

/* For sums that start, or that were there before the hooks' cost was known. */
static inline void mmrec_sums_follow_hooks(struct mmrec_sums *sums,
                                           const struct mmrec_profiler *profiler)
{
    sums->hook_cost = profiler->hook_cost;
    sums->hook_inside = profiler->hook_inside;
}

/* sums.c: the scopes */

static inline void mmrec_sums_enter(struct mmrec_sums *sums, uint32_t depth,
                                    struct mmrec_sum_node *node)
{
    sums->path[depth + 1] = node;
    if (sums->hook_cost)
        sums->hook_marks[depth] = sums->hook_total += sums->hook_cost;
}

/* Comes before the scope's frame. */
static inline void mmrec_sums_begin(struct mmrec_sums *sums, uint32_t depth,
                                    struct mmrec_sum_node *node, uint64_t text)
{
    mmrec_sums_enter(sums, depth, node);
    mmrec_word_set(&sums->side->open[depth], node->number | text);
}

/* A call's duration without the cost of the hooks within it, for its extremes and its bucket.
 * Readers take that cost out of totals. */
static inline uint64_t mmrec_sums_net(const struct mmrec_sums *sums, uint32_t depth,
                                      uint64_t duration)
{
    if (!sums->hook_cost)
        return duration;
    uint64_t cost = (sums->hook_total - sums->hook_marks[depth] + sums->hook_inside) / 1000;
    return duration > cost ? duration - cost : 0;
}

/* The same for any scope, with the text that mmrec_open_texts_add() has left. */
void mmrec_sums_begin_slowly(struct mmrec_lane *lane, uint32_t depth, mmrec_string id);

/* Adds up and pops the innermost scope, which is at `depth`. */
void mmrec_sums_end_slowly(struct mmrec_lane *lane, uint32_t depth, mmrec_string id, uint64_t start,
                           uint64_t now, bool is_unfinished);

/* The innermost open scope, as far as it can be looked up before its end is known. */
struct mmrec_sum_call {
    struct mmrec_sums *sums;
    struct mmrec_side_summing *side;
    const struct mmrec_sum_node *node;
    uint32_t depth;
    uint64_t entry; /* in side->open, or 0 for a scope without a frame */
};

static inline struct mmrec_sum_call mmrec_sums_find_call(const struct mmrec_lane *lane,
                                                         uint32_t depth)
{
    struct mmrec_sums *sums = lane->sums;
    return (struct mmrec_sum_call){
        sums, sums->side, sums->path[depth + 1], depth,
        depth < MMREC_MOST_FRAMES ? mmrec_word_get(&sums->side->open[depth]) : 0};
}

/* Adds a call to its node, so that a death in between leaves all of it or none. */
static inline void mmrec_sums_add_call(struct mmrec_sum_call call, uint64_t duration, uint64_t net)
{
    struct mmrec_side_node *node = call.node->side;
    if (MMREC_UNLIKELY(net < mmrec_word_get(&node->least)))
        mmrec_word_set(&node->least, net);
    if (MMREC_UNLIKELY(net > mmrec_word_get(&node->most)))
        mmrec_word_set(&node->most, net);
    uint64_t calls = mmrec_word_get(&node->calls) + 1;
    uint64_t total = mmrec_word_get(&node->total) + duration;
    mmrec_word_set(&call.side->redo_calls, calls);
    mmrec_word_set(&call.side->redo_total, total);
    if (call.depth < MMREC_MOST_FRAMES)
        mmrec_word_set(&call.side->open[call.depth], call.entry | MMREC_OPEN_ENDED);
    mmrec_word_set(&node->total, total);
    mmrec_word_set(&node->calls, calls);
}

static inline void mmrec_ring_commit(struct mmrec_ring_cursor *ring, uint32_t filled)
{
    ring->filled = filled;
    mmrec_word_set(&ring->chunk.side->filled, filled);
}

/* In whole events' worth, for which side->texts has room after each text. */
static inline void mmrec_ring_copy_text(unsigned char *to, const unsigned char *text,
                                        uint32_t length)
{
    for (uint32_t done = 0; done < length; done += MMREC_EVENT_SIZE) {
        memcpy(to + done, text + done, MMREC_EVENT_SIZE);
        atomic_signal_fence(memory_order_seq_cst); /* keeps the loop from becoming a call */
    }
}

/* What a quick path may find, so that each is compiled without the others' work. */
enum mmrec_sums_trait {
    MMREC_WITH_RING = 1 << 0,
    MMREC_WITH_TEXT = 1 << 1,
    MMREC_WITH_HOOKS = 1 << 2,
};

static inline bool mmrec_ring_append_quickly(struct mmrec_lane *lane, struct mmrec_sum_call call,
                                             uint32_t text_length, uint64_t start, uint64_t now)
{
    struct mmrec_ring_cursor *ring = &call.sums->ring;

    uint32_t filled = ring->filled;
    uint32_t padded = (uint32_t)mmrec_round_up(text_length, MMREC_EVENT_SIZE);
    uint64_t epoch = ring->epoch;
    if (MMREC_UNLIKELY(filled + padded >= ring->capacity || start < epoch))
        return false;
    unsigned char *at = ring->chunk.side->bytes + filled;

    mmrec_event_encode(at, lane->scope_kind,
                       text_length ? MMREC_CHUNK_TEXT | text_length : call.node->id, lane->thread,
                       start - epoch, now - epoch);
    if (text_length) {
        mmrec_ring_copy_text(at + MMREC_EVENT_SIZE,
                             call.side->texts + mmrec_open_text_start(call.entry), text_length);
        ring->uncounted += padded;
    }
    mmrec_ring_commit(ring, filled + MMREC_EVENT_SIZE + padded);
    return true;
}

/* mmrec_sums_end_slowly() for a scope that has a frame. False means that nothing was done. `traits`
 * has MMREC_WITH_RING if and only if the lane has a ring. */
__attribute__((always_inline)) static inline bool
mmrec_sums_end_quickly(struct mmrec_lane *lane, struct mmrec_sum_call call, uint64_t start,
                       uint64_t now, unsigned traits)
{
    struct mmrec_sums *sums = call.sums;
    struct mmrec_side_lane *shared = lane->shared;
    uint32_t text_length = traits & MMREC_WITH_TEXT ? mmrec_open_text_length(call.entry) : 0;
    uint64_t duration = now - start;
    uint64_t net =
        traits & MMREC_WITH_HOOKS ? mmrec_sums_net(sums, call.depth, duration) : duration;
    size_t bucket = mm_bucket_of(net);
    mmrec_side_word *counts;
    if (MMREC_UNLIKELY(duration >= call.node->attention ||
                       !(counts = call.node->label->octaves[bucket / MMREC_OCTAVE_SIZE])))
        return false;
    atomic_store_explicit(&shared->last_time, now, memory_order_relaxed);
    if (traits & MMREC_WITH_RING && !mmrec_ring_append_quickly(lane, call, text_length, start, now))
        return false;
    struct mmrec_side_table *table = sums->table;
    mmrec_word_set(&table->end, now);
    mmrec_sums_add_call(call, duration, net);
    /* The call's bucket is left owed, and the one before is paid. rdtsc waits for the addresses of
     * earlier stores, so a store that the last rdtsc has aimed would cost a third of a scope. */
    mmrec_side_word *due = sums->owed_count;
    sums->owed_count = counts + bucket % MMREC_OCTAVE_SIZE;
    mmrec_word_set(&table->owed, mmrec_owed_bucket(call.node->id, bucket));
    mmrec_word_add(due, 1);
    if (text_length)
        sums->text_top = mmrec_open_text_start(call.entry);
    atomic_store_explicit(&shared->depth, call.depth, memory_order_release);
    return true;
}

/* These two are for events that are not the ends of scopes on the stack, with times from the lane's
 * epoch. The first adds up the scopes among them. The second then takes one group: it adds up a
 * point, and stores what is kept. It returns 0, or counts the group as lost. */
void mmrec_sums_add_scopes(struct mmrec_lane *lane, const unsigned char *groups, uint32_t size);
int mmrec_sums_store(struct mmrec_lane *lane, const unsigned char *group, uint32_t size);

/* Completes the end of a scope that a signal handler has jumped out of. */
void mmrec_sums_mend(struct mmrec_lane *lane);

/* Needs no `lane->sums`. What the times of the lane's groups count from. */
static inline uint64_t mmrec_lane_epoch(const struct mmrec_lane *lane)
{
    return lane->sums ? lane->sums->ring.epoch : 0;
}

#endif
