/* One process's weighted stacks in time, thread by thread. They are the recorded samples, or the
 * stretches in which a scope was the innermost, whose weights add up to its self cost:
 *
 *     scopes    |------- a -------|    |- c -|
 *                   |-- b --|
 *     samples   a   a;b      a    none c     none
 *
 * Viewers draw a sample until the next, so one with no stack and no weight ends each burst. */
#ifndef ANALYZERS_TIMELINE_TRACE_SAMPLES_H
#define ANALYZERS_TIMELINE_TRACE_SAMPLES_H

#include "decoder/model/model.h"

struct trace_sample {
    uint64_t time;
    uint64_t weight;
    uint32_t stack;
    bool is_wait;
    bool is_unseen; /* a cost that no sample saw, which arose before its time */
};

struct trace_samples {
    bool is_of_scopes;
    bool has_time_weights;
    uint64_t window; /* within which samples of one stack become one; 0 for none */
    GArray *lists;   /* by thread */
    GArray *places;  /* by stack: where in its list it was last put */
    /* Set by trace_samples_close(). */
    uint64_t offset;
    uint64_t period; /* the usual time between recorded samples, or else `piece` */
    uint64_t piece;  /* the longest part of a scope's stretch, or of a wait; 0 leaves waits whole */
};

/* `finest` is the length of the shortest events that are shown, or 0. Among shorter ones, samples
 * keep their weights but not their exact times. */
void trace_samples_init(struct trace_samples *set, const struct profile *profile, uint64_t finest);
void trace_samples_finish(struct trace_samples *set);

/* A cost that no sample saw moves back into the pause before its time, if there is one. A cost that
 * has no time gets that of its thread's last sample, and takes no room there. */
void trace_samples_add(struct trace_samples *set, const struct event *event, uint32_t stack);
/* Follows the walk back to `time`, and gives what it passes to `stack`. If the scope that starts or
 * ends there `is_shown`, no sample is moved across that time. */
void trace_samples_rewind(struct trace_samples *set, uint32_t thread, uint64_t time, uint32_t stack,
                          bool is_shown);

struct sample_placing {
    uint64_t offset;   /* moves the times */
    uint64_t start;    /* the time for a thread none of whose costs has one */
    unsigned profiles; /* the more there are, the fewer pieces each gets */
    bool cuts_waits;
};

void trace_samples_close(struct trace_samples *set, const struct sample_placing *placing);
/* Takes out the samples of some threads whose lifetimes do not overlap: an array of struct
 * trace_sample, by time, which the caller frees. Viewers count a sample wholly where it starts, so
 * long stretches and waits are cut at the multiples of `piece`. */
GArray *trace_samples_take(struct trace_samples *set, const GArray *threads);

#endif
