/* What the exports with a timeline share: which events the options leave, where each process and
 * thread goes, and the search for a size that fits. A format only spells out what it is handed. */
#ifndef ANALYZERS_TIMELINE_TRACE_H
#define ANALYZERS_TIMELINE_TRACE_H

#include "analyzers/costs/walk.h"
#include "analyzers/export/exports.h"
#include "analyzers/summary/series.h"
#include "analyzers/timeline/folding.h"
#include "analyzers/timeline/trace_samples.h"
#include "analyzers/timeline/tracks.h"
#include "decoder/input/timeline.h"

/* The process of a trace that a profile becomes. Viewers would merge two processes with one pid,
 * which exec and pid reuse bring about. But the samples and the scopes of one program are one
 * process, as two recorders saw it:
 *
 *     samples of pid 7   |-- sh --|------ app ------|         7.1   7
 *     scopes of pid 7               |---- app ----|                 7
 */
struct trace_place {
    uint32_t pid;    /* the real one, or a spare one if `repeat` is not 0 */
    unsigned repeat; /* how many other processes come before it in having its real pid */
    bool is_shared;  /* with another profile */
    bool is_guest;   /* the other profile is written first */
};

struct trace;

/* Events come in no promised order, except that a scope comes before those nested in it. */
struct trace_format {
    /* The least bytes that the format writes for each event that it holds until end_profile(). */
    unsigned least_held_size;
    /* Writes the head of the file, and returns the `context` of the other callbacks. */
    void *(*create)(struct trace *trace);
    void (*destroy)(void *context);
    void (*begin_profile)(void *context);
    void (*scope)(void *context, const struct event *event);
    /* An interval among samples. Spans need not nest. */
    void (*span)(void *context, const struct event *event);
    void (*instant)(void *context, const struct event *event);
    void (*level)(void *context, const struct event *event);
    run_writer *run;
    /* The total of an amount, which belongs at last_time. */
    void (*sum)(void *context, const char *label, int64_t sum);
    /* The number of a scope's stack, given that of its caller. If the format has this, scopes
     * become samples too, samples are merged where events are folded, and each keeps its weight. */
    uint32_t (*stack_of_scope)(void *context, uint32_t caller, const struct event *event);
    bool (*end_profile)(void *context, GError **error);
    bool (*end)(void *context, GError **error);
};

struct trace_plan {
    const struct trace_format *format;
    const struct mmprof_export_options *options;
    struct timeline timeline;
    GArray *places;
    char *command_line;  /* or NULL */
    uint64_t fold_below; /* 0 for nothing */
};

struct trace {
    const struct trace_plan *plan;
    struct inputs *inputs;
    struct writer *writer;
    void *context; /* the format's */
    struct folding folding;
    uint64_t too_short; /* intervals below the minimum duration */
    uint64_t sampled_cost;
    uint64_t untimed_cost; /* the part of that which the format has no place for */
    bool has_flames;       /* exact counts were laid out as intervals */
    unsigned profiles;     /* so far */

    /* Of the profile that is being written. */
    struct profile *profile;
    struct trace_place place;
    uint64_t offset; /* to add to its times */
    GArray *tracks;  /* NULL unless threads are collapsed */
    GArray *homes;   /* by thread: the one that gets its events. Empty if each keeps its own. */
    uint64_t first_time;
    uint64_t last_time;
    uint64_t held_events;
    uint64_t untimed_levels;
    struct series_set sums;
    struct trace_samples samples;
};

/* A row of the viewer: one thread, or several that were collapsed. */
struct trace_track {
    uint32_t number; /* as trace_track_of() gives it */
    GArray *threads; /* their numbers, by rising id */
    char *name;
};

static inline uint32_t trace_home_of(const struct trace *trace, uint32_t thread)
{
    return thread < trace->homes->len ? g_array_index(trace->homes, uint32_t, thread) : thread;
}

/* Whether the current profile's scopes are shown beside the samples of the same threads. */
static inline bool trace_is_beside_samples(const struct trace *trace)
{
    return trace->place.is_shared && trace->profile->cost_source != COSTS_OF_SAMPLES;
}

/* Notes that the current profile has something from `start` to `end`. */
static inline void trace_reach(struct trace *trace, uint64_t start, uint64_t end)
{
    trace->first_time = MIN(trace->first_time, start);
    trace->last_time = MAX(trace->last_time, end);
}

static inline uint32_t trace_track_of(const struct trace *trace, uint32_t thread)
{
    return trace->tracks ? track_of(trace->tracks, thread) : thread;
}

static inline uint32_t track_first_thread(const struct trace_track *track)
{
    return g_array_index(track->threads, uint32_t, 0);
}

/* For end_profile(): an array of struct trace_track, which the caller frees. */
GArray *trace_list_tracks(const struct trace *trace);

/* The field that an argument of this kind fills, or NULL if it has no name. */
const struct argument_field *trace_find_field(const struct kind *kind, size_t index);
/* As a member of a JSON object, under the key of its field or else arg0, arg1 and so on. */
void trace_add_argument(GString *out, const struct kind *kind, size_t index, const char *argument);

/* Hands the current profile's exact counts to the format, laid out as a flame graph. */
bool trace_add_flames(struct trace *trace, GError **error);

/* Writes the inputs once, as planned. */
bool trace_write(struct inputs *inputs, const struct trace_plan *plan, struct writer *writer,
                 GError **error);
/* Makes the plan, and writes. */
bool trace_export(const struct trace_format *format, struct inputs *inputs,
                  const struct mmprof_export_options *options, struct writer *writer,
                  GError **error);

/* Appends a sentence on what was folded, without its full stop. */
void trace_describe_folding(const struct trace *trace, GString *text);

#endif
