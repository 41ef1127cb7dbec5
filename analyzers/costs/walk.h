/* Works out how intervals nest. Every analysis and export gets that from here.
 *
 * An interval is stored when it ends, so reading backward meets each parent before its children,
 * and one stack for each thread is enough:
 *
 *   time    |--------- a ---------|      stored   b c d a
 *             |- b -| |--- d ---|        walked   enter a, enter d, enter c, leave c, leave d,
 *                       |- c -|                   enter b, leave b, leave a
 *
 * Faulty input is mended, with a warning, so that no figure is ever negative and each thread's
 * self costs and gaps add up to its total. mmprof-inputs(7) has the rules. */
#ifndef ANALYZERS_COSTS_WALK_H
#define ANALYZERS_COSTS_WALK_H

#include "decoder/model/sums.h"

struct frame {
    struct event event; /* after mending */
    uint64_t self;      /* final when the frame is left */
    uint32_t depth;     /* 1 at the top level; 0 for the thread itself, which has no event */
    uint32_t note;      /* the visitor's own; 0 for the thread itself */
    bool is_recursive;  /* an interval around it has the same label */

    /* Private to walk.c. */
    bool is_in_bucket;
    uint32_t next_in_bucket;
    uint64_t recorded_end;
    uint64_t free_until;     /* the start of the child that was entered last */
    uint64_t last_child_end; /* as recorded */
};

static inline const struct frame *frame_parent(const struct frame *frame)
{
    return frame - 1;
}

static inline uint64_t frame_duration(const struct frame *frame)
{
    return frame->event.end - frame->event.start;
}

/* The time that the interval had in earlier periods, which is none of this profile's costs. */
static inline uint64_t frame_earlier_part(const struct frame *frame, const struct profile *profile)
{
    return G_UNLIKELY(frame->event.began_earlier)
               ? profile_find_earlier_part(profile, &frame->event, frame->recorded_end)
               : 0;
}

/* What a frame stands for, where that is not one call. Its duration and `self` are those of all. */
struct call_sum {
    uint64_t calls;
    uint64_t unfinished;
    uint64_t least;
    uint64_t most;
    bool has_overhead; /* so those two are estimates, which the duration need not agree with */
    /* Those of all the thread's calls of the label. They come with one of its frames. */
    const struct duration_bucket *buckets;
    size_t bucket_count;
};

/* Any member may be NULL. Pointers last for the call. */
struct visitor {
    /* Before each batch, which may bring new labels, kinds and threads. False ends the walk. */
    bool (*prepare)(void *context, GError **error);
    void (*enter)(void *context, struct frame *frame);
    void (*leave)(void *context, const struct frame *frame);
    /* Instants and values. */
    void (*point)(void *context, const struct event *event);
    void (*sample)(void *context, const struct event *event);
    void (*figure)(void *context, const struct event *event);
    /* A wait that is no cost. Waits do not nest, so they never come as frames. */
    void (*wait)(void *context, const struct event *event);
    /* Before `prepare`. This callback may give events numbers of its own as labels; recursion goes
     * by them. */
    void (*relabel)(void *context, struct batch *batch);
    /* For a visitor that adds costs up, and has no use for times: in place of `leave`, for frames
     * that are sums or are made up. Only such a visitor gets what corrections.h describes. */
    void (*leave_sum)(void *context, const struct frame *frame, const struct call_sum *sum);
    void (*point_sum)(void *context, const struct point_sum *sum);
    /* Sums have no arguments, so the visitor takes a flight recorder's events in their place. */
    bool needs_arguments;
    /* The visitor takes the events with their recorded times, and of the corrections only the
     * frames for the time in which events are missing. */
    bool needs_times;
};

struct walk_totals {
    uint64_t total; /* the self costs of all intervals and the gaps, or the samples' weights */
    uint64_t gaps;  /* outside each thread's top-level intervals */
    uint64_t threads;
    uint64_t samples;
    uint64_t magnitude; /* the sum of each call_table.magnitude */
    enum cost_source source;
    bool has_source;
};

/* "intervals", "samples", "calls" or "functions". */
const char *cost_source_name(enum cost_source source);

/* Fails, naming the input, if the total no longer fits, or if the costs have different sources. */
bool walk_totals_add(struct walk_totals *totals, const struct walk_totals *more, const char *name,
                     GError **error);

/* As walk_totals_add(), for a profile of calls, which cannot be walked. */
bool walk_totals_add_calls(struct walk_totals *totals, const struct profile *profile,
                           GError **error);

/* Walks one profile, and adds to *totals. Fails as a profile_visitor does, and also if the profile
 * can have no events. A visitor with neither `enter` nor `leave` is spared the intervals of a
 * profile whose costs have stacks, and the warnings about them. */
bool walk_profile(struct profile *profile, const struct visitor *visitor, void *context,
                  struct walk_totals *totals, GError **error);

#endif
