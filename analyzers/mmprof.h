/* libmmprof reads profiles: it summarizes them, converts them, and hands their events to you.
 *
 * Errors. Functions that can fail return 0 or a negative errno value, and leave a message for
 * mmprof_inputs_error(). Besides the system's own values there are:
 *   -ENOEXEC    not a profile
 *   -ENOTSUP    a format or options for a newer library, or a format that lacks what is asked
 *   -EBADMSG    damaged beyond use
 *   -ENODATA    an empty file or folder, no matching thread, or nothing to show
 *   -EDOM       the inputs' units differ
 *   -EOVERFLOW  the total does not fit in 64 bits
 *   -EFBIG      a trace cannot be folded to max_size
 *   -ERANGE     profiles that are too far apart in time to merge
 *   -EINVAL     options that make no sense
 * Running out of memory aborts the process.
 *
 * Threads. Handles share no state. An inputs handle, with everything made from it, is for one
 * thread at a time. A call that reads may use threads of its own, which take no
 * signals and end before it returns. No function is async-signal-safe.
 *
 * Structs grow only at their end. Options start with their size, so set it to sizeof the struct
 * and zero the rest; NULL gives the defaults. The others are only ever handed out by pointer.
 *
 * Text that comes from a profile is valid UTF-8. Costs are in the unit of the profile's counter. */
#ifndef MMPROF_H
#define MMPROF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MMPROF_API __attribute__((visibility("default")))

/* Inputs */

struct mmprof_inputs;

/* What the latest read of the inputs found out about them as a whole. */
struct mmprof_status {
    const char *counter;       /* "wall-time", "instructions:u" */
    const char *unit;          /* "ns", "instructions" */
    uint64_t lost;             /* events that the recorder had to drop */
    bool incomplete;           /* a recording was not closed, or a file is cut short */
    bool invalid;              /* a counter failed, so the costs are wrong */
    uint64_t ticks_per_second; /* if the unit is "ticks", and the input tells; otherwise 0 */
    uint64_t samples;
    uint64_t cut_samples; /* whose outer frames are unknown */
    /* Chance moves an item's cost by less than this, 19 times in 20. 0 if no cost is an estimate.
     */
    uint64_t margin;
    uint64_t dropped_functions; /* too hot to probe, so their cost counts as their callers' own */
    const char *sampler;        /* mmrec's: "perf_event" or "timers"; or NULL */
    uint64_t merged;      /* the part of the exact counts whose stacks end in [merged stacks] */
    uint64_t overwritten; /* events that a flight recorder let go; they are not among `lost` */
    uint64_t summed;      /* events that the recorder only added up, past its size budget */
    /* The costs leave out some events that were overwritten or added up, as those of a snapshot or
     * of a range may, or the periods that were removed. */
    bool only_kept_events;
};

/* An empty set, which the caller destroys. Never NULL. */
MMPROF_API struct mmprof_inputs *mmprof_inputs_create(void);

/* Accepts NULL. Destroy the summaries that were made from inputs first. */
MMPROF_API void mmprof_inputs_destroy(struct mmprof_inputs *inputs);

/* Adds a file (gzip too), a file named without its extension, a folder of profiles, or "-" for
 * standard input. Fails if there is no such thing; content is checked when it is read. */
MMPROF_API int mmprof_inputs_add(struct mmprof_inputs *inputs, const char *path);

/* Restricts later reads to the threads with this decimal id, or with a name that this glob
 * matches. Calls add up. A read fails with -ENODATA if a pattern matches nothing. */
MMPROF_API void mmprof_inputs_select_thread(struct mmprof_inputs *inputs, const char *pattern);

/* Restricts later reads to the nanoseconds from `from` up to, but without, `to`, which may be
 * UINT64_MAX. 0 is the start of the earliest input. An interval or a wait counts for its part
 * inside. A call replaces the one before. Fails with -EINVAL unless `from` is below `to`. A read
 * fails with -ENOTSUP if an input has no times on a clock. */
MMPROF_API int mmprof_inputs_select_range(struct mmprof_inputs *inputs, uint64_t from, uint64_t to);

/* What the costs are. A read fails with -ENODATA if the inputs lack what is chosen. */
enum mmprof_weighing {
    /* The default: the intervals of a recording that has some, or else its exact counts, or else as
     * MMPROF_WEIGH_CPU. */
    MMPROF_WEIGH_PERIODS,
    MMPROF_WEIGH_SAMPLES,   /* each sample weighs 1 */
    MMPROF_WEIGH_INTERVALS, /* samples are left out, and intervals or spans have the costs */
    MMPROF_WEIGH_CPU,       /* each sample weighs its period, and intervals are left out */
    MMPROF_WEIGH_WALL,      /* likewise, and each wait weighs its length */
    MMPROF_WEIGH_FUNCTIONS, /* the exact counter's counts of every function */
};

/* `event` names the one of a perf.data that supplies the samples; NULL is the first that has some.
 * It comes before the first read, and fails with -EINVAL after that. */
MMPROF_API int mmprof_inputs_choose_costs(struct mmprof_inputs *inputs, const char *event,
                                          enum mmprof_weighing weighing);

/* Gives the cost of each inlined function to its caller. It comes before the first read, and fails
 * with -EINVAL after that. */
MMPROF_API int mmprof_inputs_hide_inlined(struct mmprof_inputs *inputs);

/* Why the latest call that could fail did, or NULL. Valid until the next such call. */
MMPROF_API const char *mmprof_inputs_error(const struct mmprof_inputs *inputs);

/* The latest read's warnings, one by one, then NULL. Valid until the next read. Show them: they
 * say where figures are less than whole. */
MMPROF_API const char *mmprof_inputs_warning(const struct mmprof_inputs *inputs, size_t index);

/* NULL unless the latest read succeeded. Valid until the next read. */
MMPROF_API const struct mmprof_status *mmprof_inputs_status(const struct mmprof_inputs *inputs);

/* Summaries */

struct mmprof_summary;

/* Figures sort from the largest, labels by their bytes. Labels break ties. */
enum mmprof_sort {
    MMPROF_SORT_SELF,
    MMPROF_SORT_TOTAL,
    MMPROF_SORT_COUNT,
    MMPROF_SORT_MEAN,
    MMPROF_SORT_MIN,
    MMPROF_SORT_MAX,
    MMPROF_SORT_LABEL,
    MMPROF_SORT_P50,
    MMPROF_SORT_P90,
    MMPROF_SORT_P99,
};

/* What tells one item from another. They combine. */
enum mmprof_group {
    MMPROF_BY_LABEL = 1 << 0,
    MMPROF_BY_PROCESS = 1 << 1,
    MMPROF_BY_THREAD = 1 << 2,
    MMPROF_BY_KIND = 1 << 3,
    MMPROF_BY_ARGUMENT = 1 << 4,
    /* Of each frame of a sample. Inputs without samples or exact counts fail with -ENOTSUP. */
    MMPROF_BY_LINE = 1 << 5,
    MMPROF_BY_FILE = 1 << 6,
    MMPROF_BY_MODULE = 1 << 7,
};

/* What the costs come from. Only intervals tell how long one call took: for the others, an item's
 * mean, min, max and percentiles are 0, and sorting by them fails with -EINVAL. */
enum mmprof_costs {
    MMPROF_COSTS_OF_INTERVALS,
    /* An item's count and self are of the samples with it as the innermost frame, and its total is
     * of those with it anywhere on the stack. */
    MMPROF_COSTS_OF_SAMPLES,
    /* The totals of functions, as in D's trace.log. They group by label only, and have no events to
     * walk or export (-ENOTSUP). An item's self can be below 0: cast it to int64_t. */
    MMPROF_COSTS_OF_CALLS,
    /* Exact counts. An item's count is of calls, which an inlined function has none of. A walk
     * gives each stack's self cost as a sample that has no time and stands for 0 samples. */
    MMPROF_COSTS_OF_FUNCTIONS,
};

/* None of these changes the total, which is that of all costs. */
struct mmprof_summary_options {
    size_t size;
    size_t top;         /* keep the first so many; 0 keeps all */
    double min_percent; /* keep those whose self cost is at least this share of the total */
    enum mmprof_sort sort;
    uint64_t group_by; /* of enum mmprof_group; 0 is by label */
    /* Globs with * and ?, ended by NULL; or NULL. They choose among the series too. */
    const char *const *labels;          /* keep only labels that match one */
    const char *const *excluded_labels; /* and none of these */
};

/* The costs of one label, or of one group. */
struct mmprof_item {
    const char *label; /* if the items are not by label, the first of the texts of its keys */
    uint64_t count;
    uint64_t self;  /* outside the intervals nested in them */
    uint64_t total; /* with those; where the label nests in itself, only the outermost counts */
    uint64_t mean;  /* of one call, with what it nests; rounded down */
    uint64_t min;
    uint64_t max;
    uint64_t unfinished; /* how many the program never ended */
    /* Of one call, by nearest rank. Exact up to 1,000 calls, and within 0.8% beyond. */
    uint64_t p50;
    uint64_t p90;
    uint64_t p99;
    /* NULL unless the items are grouped by it. */
    const char *process;
    const char *thread;
    const char *kind;
    const char *argument;
    uint64_t samples;    /* with it anywhere on the stack, each once */
    const char *mangled; /* the symbol, for MMPROF_COSTS_OF_CALLS; otherwise NULL */
    /* NULL unless the items are grouped by it. As the label, these come before `process`. */
    const char *line; /* FILE:LINE */
    const char *file;
    const char *module;
};

/* The events of one label that are not intervals. */
enum mmprof_series_type {
    MMPROF_SERIES_INSTANTS,  /* count */
    MMPROF_SERIES_VALUES,    /* count, last, min, max, mean */
    MMPROF_SERIES_COUNTS,    /* sum */
    MMPROF_SERIES_ARTIFACTS, /* sum of the sizes */
};

struct mmprof_series {
    const char *label;
    uint64_t count;
    int64_t sum;
    int64_t last;
    int64_t min;
    int64_t max;
    double mean;
};

enum mmprof_summary_format {
    MMPROF_SUMMARY_TABLE,
    MMPROF_SUMMARY_JSON,
    MMPROF_SUMMARY_CSV,
    MMPROF_SUMMARY_MARKDOWN,
};

/* Reads the inputs. Sets *summary to a handle that the caller destroys, or to NULL on failure. */
MMPROF_API int mmprof_summary_create(struct mmprof_inputs *inputs,
                                     const struct mmprof_summary_options *options,
                                     struct mmprof_summary **summary);

/* Accepts NULL. */
MMPROF_API void mmprof_summary_destroy(struct mmprof_summary *summary);

MMPROF_API enum mmprof_costs mmprof_summary_costs(const struct mmprof_summary *summary);

/* The sum, over threads, of the span from the first interval's start to the last one's end, or
 * under the exact counter of all that the thread ran. Without intervals, the sum of the self costs.
 */
MMPROF_API uint64_t mmprof_summary_total(const struct mmprof_summary *summary);

/* The items one by one, then NULL. They belong to the summary. */
MMPROF_API const struct mmprof_item *mmprof_summary_item(const struct mmprof_summary *summary,
                                                         size_t index);

/* The series of one type, sorted by label, then NULL. They belong to the summary. */
MMPROF_API const struct mmprof_series *mmprof_summary_series(const struct mmprof_summary *summary,
                                                             enum mmprof_series_type type,
                                                             size_t index);

/* Writes to file, which is flushed and stays the caller's. Fails as write() does. */
MMPROF_API int mmprof_summary_write(const struct mmprof_summary *summary,
                                    enum mmprof_summary_format format, FILE *file);

/* Exports */

enum mmprof_export_format {
    MMPROF_EXPORT_CHROME,     /* Trace Event JSON */
    MMPROF_EXPORT_FOLDED,     /* one line for each stack */
    MMPROF_EXPORT_FLAMEGRAPH, /* interactive SVG; -ENODATA if no interval has a cost */
    MMPROF_EXPORT_PPROF,      /* profile.proto, always in gzip */
    MMPROF_EXPORT_MM,         /* one merged .mm_profdata, which is first written to TMPDIR */
    MMPROF_EXPORT_FIREFOX,    /* the Firefox Profiler's processed format */
    MMPROF_EXPORT_STACKS,     /* CSV with a row for each stack of each process */
};

struct mmprof_export_options {
    size_t size;
    const char *title; /* of a flame graph; by default, what was recorded */
    /* For a Chrome trace or a Firefox profile. */
    uint64_t min_duration; /* leave out shorter intervals */
    uint64_t max_size;     /* fold the shortest events until it fits these bytes, or fail: -EFBIG */
    bool collapse_threads; /* put threads whose lifetimes do not overlap on one track */
    bool gzip;             /* for any format */
    /* Unless this is 0, the export has the command line, passwords included. Folded stacks and rows
     * of stacks have no place for it. */
    uint64_t command_line;
};

/* Reads the inputs and writes to file, which is flushed and stays the caller's. After a failure,
 * file may hold the start of the output. */
MMPROF_API int mmprof_export(struct mmprof_inputs *inputs, enum mmprof_export_format format,
                             const struct mmprof_export_options *options, FILE *file);

/* Events */

enum mmprof_event_type {
    MMPROF_EVENT_INTERVAL,
    MMPROF_EVENT_INSTANT,
    MMPROF_EVENT_VALUE,
    MMPROF_EVENT_SAMPLE, /* its label is that of the innermost frame, and `self` is its weight */
};

/* Where a frame of a stack is in the code. */
struct mmprof_frame {
    const char *function;
    const char *module; /* the path of the file that holds the code, or NULL */
    const char *file;   /* of the source, or NULL */
    uint32_t line;      /* or 0 */
    bool inlined;       /* into the next frame */
};

struct mmprof_event {
    enum mmprof_event_type type;
    const char *label;
    const char *kind;
    const char *const *arguments; /* ends with NULL; empty unless the options ask for them */
    const char *program;
    uint32_t process_id;
    uint32_t thread_id;
    uint64_t start; /* from the start of its profile; also the time of an instant or a value */
    uint64_t end;
    uint64_t self;      /* of an interval, where no samples have the costs; or of a sample */
    const char *parent; /* of an interval: the label of the one around it, or NULL */
    uint32_t depth;     /* of an interval: how many are around it */
    int64_t value;
    bool untimed;    /* a value, sample or wait that was recorded without a time */
    bool unfinished; /* an interval that the program never ended */
    /* The labels of the frames, from the innermost, ended by NULL. Empty unless the options ask for
     * them, and the event was recorded with a stack. */
    const char *const *stack;
    const struct mmprof_frame *const *frames; /* the same frames, ended by NULL */
    uint32_t samples; /* that a sample stands for; 0 for a cost that was measured instead */
    /* Time off a CPU, from `start` to `end`. It is a sample under MMPROF_WEIGH_WALL, and otherwise
     * an interval with no cost. */
    bool wait;
};

struct mmprof_walk_options {
    size_t size;
    bool arguments; /* reading them takes longer than all the rest */
    bool stacks;
};

/* The event and its text last until the callback returns. It must not use the inputs. */
typedef int mmprof_event_callback(const struct mmprof_event *event, void *context);

/* Reads the inputs, and calls callback for each event. A thread's intervals come from the last to
 * the first, each after those nested in it. If callback returns anything but 0, the walk ends
 * and returns that. */
MMPROF_API int mmprof_walk(struct mmprof_inputs *inputs, const struct mmprof_walk_options *options,
                           mmprof_event_callback *callback, void *context);

#ifdef __cplusplus
}
#endif

#endif
