/* What the threads that record to one profile share. */
#ifndef MMREC_LANES_PROFILER_H
#define MMREC_LANES_PROFILER_H

#include "recorder/format/triggers.h"
#include "recorder/lanes/flush_lock.h"
#include "recorder/store/flusher.h"

enum {
    MMREC_SHARED_LANES = 32,
    MMREC_THREAD_ID_BUCKETS = 256,
    MMREC_MOST_WATCHED = 1 << 16,
    MMREC_LAST_SERIAL = (1 << 24) - 1,
};

struct mmrec_lane;

struct mmrec_ring_chunk {
    struct mmrec_side_chunk *side;
    uint64_t offset;
};

struct mmrec_ring_triggers {
    struct mmrec_triggers rules;
    struct mmrec_trigger_limit limit;
    _Atomic uint32_t count;
    struct {
        _Atomic uint64_t id;
        _Atomic uint64_t threshold;
    } watched[MMREC_MOST_WATCHED]; /* the literal labels and functions that the rules match */
};

/* All zero, unless the profiler is a flight recorder. See ring.h. */
struct mmrec_ring {
    struct mmrec_side_ring *side;
    uint32_t chunk_size;
    uint32_t chunk_count;
    struct mmrec_ring_slot {
        _Atomic uint32_t lock;
        struct mmrec_ring_chunk chunk;
    } * slots;
    _Atomic uint64_t trades;      /* of a full chunk for the oldest */
    _Atomic uint64_t pinned_from; /* the trade that has to wait for a snapshot's copy */
    _Atomic uint32_t lock;        /* held to ask for a snapshot */
    uint32_t stalled_ticket;
    uint64_t asked_at;
    struct mmrec_ring_triggers *triggers;
};

struct mmrec_profiler {
    uint32_t process;              /* the identity of the process that opened it */
    uint32_t serial;               /* tells it from earlier profilers, in the caches of sites */
    _Atomic uint32_t summed_names; /* that threads were given while they added up */
    bool drops_when_full;
    _Atomic bool is_watched; /* by live trees, which only the slow paths feed */
    struct mmrec_vocabulary words;
    struct mmrec_counter counter;
    char program_thread_name[16];

    /* The handle holds a reference, and so does each thread with a lane: such a thread may be
     * storing an event while the profile is closed, and lets go of the memory when it next
     * looks. */
    _Atomic uint32_t references;
    _Atomic uint32_t control_lock; /* held to flush, close or retire the flusher */
    struct mmrec_profiler *next_open;

    struct mmrec_flush_lock flush_lock;
    _Atomic(struct mmrec_lane *) lanes;
    /* For explicit thread ids, by their remainder. */
    _Atomic(struct mmrec_lane *) shared_lanes[MMREC_SHARED_LANES];
    /* Where ended threads left off, by the remainders of their ids. The system reuses ids, and the
     * events of one must not go back in the file or in time. */
    struct {
        _Atomic uint64_t extent;
        _Atomic uint64_t time;
    } endings[MMREC_THREAD_ID_BUCKETS];
    _Atomic uint32_t descriptions;

    uint64_t budget_size; /* or 0 for a profiler that has none */
    bool adds_up;         /* past the budget, or always with a ring: it is the macros' */
    bool has_default_budget;
    struct mmrec_budget own_budget;
    _Atomic uint64_t sums_size; /* in the side file */
    _Atomic uint32_t table_count;
    _Atomic uint32_t hook_cost, hook_inside; /* for struct mmrec_sums */
    uint64_t period_ring;                    /* as in struct mmrec_grant */
    struct mmrec_ring ring;

    struct mmrec_flusher flusher;
    struct mmrec_store store;
    struct mmrec_pool pool;
};

/* Extends the side file for a thread that is outside the flush lock. Returns NULL with errno set on
 * failure. */
void *mmrec_profiler_extend(struct mmrec_profiler *profiler, size_t size, uint64_t *offset);

/* Gives a profiler that has no lane yet a budget of `size`: a share of `shared`, or with NULL its
 * own.
 */
void mmrec_profiler_set_budget(struct mmrec_profiler *profiler, struct mmrec_budget *shared,
                               uint64_t size);

/* Whether the disk, and not the budget, is what ends the detail. A budget that was lifted asks for
 * every event up to the reserve. */
static inline bool mmrec_profiler_lacks_room(const struct mmrec_profiler *profiler)
{
    return profiler->adds_up && profiler->budget_size != UINT64_MAX &&
           profiler->store.control->is_near_reserve;
}

/* As mmrec_profiler_describe(), for the recorder's own members that are numbers. */
int mmrec_profiler_describe_number(struct mmrec_profiler *profiler, const char *name,
                                   uint64_t number);

/* mmrec_profiler_open(), on files that mmrec has created if there is a grant. */
int mmrec_profiler_open_granted(struct mmrec_profiler **profiler, const char *path,
                                const struct mmrec_grant *grant,
                                const struct mmrec_options *options);

#endif
