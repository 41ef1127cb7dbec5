/* Intervals that the recorder added up by stack: past its size budget, or all of a flight
 * recorder's. They have no times. An event that the sums repeat has `is_summed`. */
#ifndef DECODER_MODEL_SUMS_H
#define DECODER_MODEL_SUMS_H

#include "decoder/model/model.h"
#include "recorder/format/sums.h"

/* The kind of the summed calls, in a copy that may no longer say how they were recorded. */
#define FACT_SUMMED_KIND "summed_kind"

struct stack_sum {
    enum mm_sum_type type;
    uint32_t label;
    uint32_t parent; /* the place of an earlier one, from 1; or 0 */
    uint64_t calls;  /* that ended, or were left unfinished */
    uint64_t unfinished;
    uint64_t total; /* also of a call that was open at the end of a period */
    uint64_t cut;   /* the part of `total` that is in cut stacks */
    uint64_t least;
    uint64_t most;
    uint64_t early; /* how long a call had been open when the sums began; not in `total` */
};

/* How many calls of a label took about that long. */
struct duration_bucket {
    uint32_t label;
    uint64_t duration;
    uint64_t calls;
};

struct point_sum {
    enum mm_sum_type type;
    uint32_t label;
    uint32_t kind;
    uint64_t count;
    int64_t amount;   /* of counts */
    double level_sum; /* of values, as are the rest */
    int64_t least;
    int64_t most;
    int64_t last;
    uint64_t last_time;
};

struct thread_sums {
    uint32_t thread;
    uint64_t begin;
    uint64_t span;   /* from `begin` to the end of the last interval */
    GArray *stacks;  /* of struct stack_sum */
    GArray *buckets; /* of struct duration_bucket, by label */
    GArray *points;  /* of struct point_sum */
};

struct profile_sums {
    GArray *threads; /* of struct thread_sums; a thread may have several */
    uint32_t kind;   /* of the stacks */
    bool is_whole;   /* they cover the profile from its start */
    bool has_cut_stacks;
    uint64_t calls;
    uint64_t points; /* instants and values */
    uint64_t begin;  /* the earliest of the threads' */
};

struct profile_sums *profile_sums_create(void);
/* Accepts NULL. */
void profile_sums_destroy(struct profile_sums *sums);
struct thread_sums *profile_sums_add_thread(struct profile_sums *sums, uint32_t thread);

static inline struct thread_sums *profile_sums_thread(const struct profile_sums *sums,
                                                      unsigned index)
{
    return &g_array_index(sums->threads, struct thread_sums, index);
}

/* The time after which a profile has only its slow intervals, or UINT64_MAX. */
static inline uint64_t profile_detail_end(const struct profile *profile)
{
    const struct profile_sums *sums = profile->sums;
    return sums && !sums->is_whole && (sums->calls || sums->points) ? sums->begin : UINT64_MAX;
}

struct gap {
    uint64_t start;
    uint64_t end;
};

/* The part of an interval in which the events of its children are missing: before its thread's
 * first held event, or after its sums began. */
static inline struct gap profile_find_gap(const struct profile *profile, const struct event *event)
{
    const struct thread *thread = profile_thread(profile, event->thread);
    if (event->is_summed && profile->sums && !profile->sums->is_whole)
        return (struct gap){CLAMP(thread->detail_end, event->start, event->end), event->end};
    return (struct gap){event->start, CLAMP(thread->detail_start, event->start, event->end)};
}

/* The label of the frame that has the time in such a gap. */
static inline const char *profile_name_gaps(const struct profile *profile)
{
    return profile_detail_end(profile) == UINT64_MAX ? MM_FRAME_OVERWRITTEN : MM_FRAME_SUMMED;
}

#endif
