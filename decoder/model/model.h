/* The one model that every input format becomes. A profile is one process: facts about it, its
 * threads, and a stream of events that is read in batches and never held whole. */
#ifndef DECODER_MODEL_MODEL_H
#define DECODER_MODEL_MODEL_H

#include <stdint.h>
#include <string.h>

#include "decoder/base/error.h"
#include "decoder/base/names.h"
#include "decoder/model/kind.h"
#include "recorder/offline/location.h"

/* What says where the cost went, in an input that offers a choice. All zero is the default. */
struct cost_choice {
    const char *event;          /* the one that supplies samples */
    bool counts_samples;        /* each weighs 1, not its period */
    bool uses_intervals;        /* in place of samples */
    bool hides_inlined;         /* an inlined function's cost is its caller's */
    bool uses_cpu;              /* samples, in place of intervals */
    bool uses_waits;            /* samples and waits, in place of intervals */
    bool uses_debuginfod;       /* to name the code of a perf.data */
    bool uses_functions;        /* exact counts, in place of intervals */
    bool prefers_intervals;     /* by default, also where they are only one for each thread */
    bool ignores_thread_totals; /* as measureme's tools do */
    bool copies_counts; /* profiles with exact counts are all read, and those are their costs */
};

/* An input that holds several processes. It is parsed once, and each member opens as a profile.
 * This struct is the start of what a format's `load` returns, and holds no number of any catalog's.
 */
struct bundle {
    unsigned member_count; /* at least 1 */
    unsigned extra_count;  /* of further members, which are only for timelines */
    void (*destroy)(struct bundle *bundle);
};

/* The samples that a pass has read, to tell how far their figures can be trusted. The sums stop at
 * their limits. */
struct sample_tally {
    uint64_t count;
    uint64_t cut;         /* samples whose outer frames are unknown */
    uint64_t cost;        /* of the samples, and of the costs that were measured beside them */
    uint64_t waited;      /* the part of `cost` that is waits */
    uint64_t not_sampled; /* the part that ends in MM_FRAME_NOT_SAMPLED */
    uint64_t merged;      /* the part that ends in MM_FRAME_MERGED */
    uint64_t heaviest;    /* the greatest weight of one sample */
    /* The sum of the squares of the samples' weights. A label with the share p of the samples has a
     * cost whose variance is about p (1 - p) times this. */
    double squares;
};

void sample_tally_merge(struct sample_tally *tally, const struct sample_tally *more);

enum event_type {
    EVENT_INTERVAL,
    EVENT_INSTANT,
    EVENT_VALUE,
    EVENT_SAMPLE, /* a counted stack; its label is that of the innermost frame */
    EVENT_FIGURE, /* exact counts' further facts about a stack, which add nothing to the total */
    EVENT_TYPE_COUNT
};

/* Exact counts are samples with no time and a `count` of 0, and these figures. Past the recorder's
 * bound on stacks, a sample has the whole cost of some calls and ends in MM_FRAME_MERGED. The
 * merged figures then have the same cost again, with one location as their stack. */
enum figure {
    FIGURE_NONE,
    FIGURE_CALLS, /* of the stack's innermost function, from the rest of the stack */
    FIGURE_MERGED_CALLS,
    FIGURE_MERGED_COST,
    FIGURE_FUNCTION_TOTAL, /* over the whole thread */
};

/* Times count from the profile's start, in its unit. On each thread, intervals are stored in the
 * order of their ends; in a faulty input they may not be, and may end before they start. */
struct event {
    uint64_t start; /* also the time of any other event */
    union {
        uint64_t end;
        int64_t value;
        uint64_t weight; /* in profile.cost_unit, or a number of calls */
    };
    union {
        uint64_t detail; /* the reader's handle, for profile_arguments() and profile_stack() */
        struct {         /* of a sample, a figure or a wait, which have no arguments */
            uint32_t stack;
            union {
                uint32_t count; /* of the samples that it stands for; 0 for a cost that none saw */
                uint32_t figure;
            };
        };
    };
    uint32_t label;  /* in catalog.labels */
    uint32_t kind;   /* in catalog.kinds */
    uint32_t thread; /* in profile.threads */
    uint8_t type;
    bool is_untimed; /* a value, sample or wait that was recorded without a time; `start` is 0 */
    union {
        struct {
            bool is_unfinished : 1; /* an interval that the program never ended */
            bool is_summed : 1;     /* profile.sums have it too */
            bool continues : 1;     /* an interval that goes on in the next period */
            bool began_earlier : 1; /* see profile_find_earlier_part() */
        };
        uint8_t marks; /* to clear them all */
    };
    /* Time off a CPU, from `start` on. Where waits are costs (cost_choice.uses_waits) a wait is an
     * EVENT_SAMPLE; otherwise it is an EVENT_INTERVAL with a stack, to mark on the timeline. */
    bool is_wait;
};

#define NO_DETAIL UINT64_MAX /* of an event that an analysis makes up */

/* Recorded stacks form a tree, and a stack is the number of its innermost entry. An entry comes
 * after its caller. Entry 0 stands for no stack, and is the caller of the outermost frames. A
 * location has an entry for each of its frames, one after the other, so many entries may have one
 * caller and label. */
enum {
    NO_STACK = 0
};

struct stack_entry {
    uint32_t caller;
    uint32_t label; /* of the frame's function */
    const struct location *location;
    const struct source_frame *frame; /* one of the location's */
};

/* That of every MM_FRAME_MERGED. */
extern const struct location merged_stacks_location;

static inline bool stack_entry_is_inlined(const struct stack_entry *entry)
{
    return entry->frame != &entry->location->frames[entry->location->frame_count - 1];
}

/* What says where the cost went. Only one of them does, so that nothing counts twice. */
enum cost_source {
    COSTS_OF_INTERVALS,
    COSTS_OF_SAMPLES,   /* any intervals are then just marks on the timeline */
    COSTS_OF_CALLS,     /* the input is a finished call graph: no events, so no timeline */
    COSTS_OF_FUNCTIONS, /* exact counts; see enum figure. Any intervals are just marks. */
};

/* Whether the costs come as events of type EVENT_SAMPLE. */
static inline bool costs_have_stacks(enum cost_source source)
{
    return source == COSTS_OF_SAMPLES || source == COSTS_OF_FUNCTIONS;
}

/* What a profile has to offer, where a recording has profiles of both sorts. decoder/input/choice.c
 * chooses. */
enum cost_offer {
    OFFER_OTHER, /* it was not recorded by mmrec or measureme */
    OFFER_INTERVALS,
    OFFER_SAMPLES,
    OFFER_PHASES,    /* intervals from the probes that the samples chose, which came late */
    OFFER_FUNCTIONS, /* exact counts, and only an interval for each whole thread */
    OFFER_MISSING,   /* it only says that a process's intervals were not recorded */
    OFFER_NOTHING,   /* it is too damaged to tell */
};

/* The labels and kinds of all the profiles that are read together. It grows as they are read. */
struct catalog {
    struct names labels;
    struct names kind_names;
    GArray *kinds; /* of struct kind, numbered like kind_names */
};

#define COUNTER_CPU_TIME "cpu-time" /* of mmrec's samples, without the waits */

struct unit {
    const char *counter; /* "wall-time", "instructions:u" */
    const char *name;    /* "ns", "instructions" */
};

struct thread {
    uint32_t id;
    const char *name; /* or NULL. Known for sure only once every event has been read. */
    bool is_excluded; /* profile_read() leaves its events out */
    /* Intervals that overlap without nesting go on further tracks, with made-up ids. */
    uint32_t owner; /* the number of the thread whose track this is; usually its own */
    /* All that the thread counted, within intervals or not. Known when the name is. */
    bool has_total;
    uint64_t start;
    uint64_t end;
    uint64_t detail_start; /* its earlier events were overwritten. Known when the name is. */
    uint64_t detail_end;   /* in a profile with profile_detail_end(): when its own sums began */
};

struct process {
    uint32_t id;
    const char *program;
    const char *title; /* the program, or what it worked on where that tells more */
    /* What pairs this process with a process of another run: the program, or the crate that rustc
     * compiled. */
    const char *pairing_name;
    const char *command;
    const char *host;    /* the machine's name, or NULL */
    uint64_t start_time; /* of time 0, in ns since the epoch; 0 if unknown */
    bool has_monotonic_start;
    uint64_t monotonic_start;  /* CLOCK_MONOTONIC at time 0 */
    bool is_on_private_clock;  /* its times compare only with those of its own file */
    uint64_t start_in_file;    /* how long after the earliest of its file's members time 0 is */
    uint64_t start_in_records; /* time 0 on the clock of its file's raw records */
    uint64_t lifetime;         /* in ns, where no waits tell it; otherwise 0 */
};

/* Something that only one format has to say, for `info` to show. */
struct fact {
    const char *key;
    const char *text;
    bool is_literal; /* a number, true or false */
};

#define FACT_EXIT_STATUS "exit_status"
#define FACT_PROBES "probes"
#define FACT_WHY_INCOMPLETE "why_incomplete"
#define FACT_WHY_INVALID "why_invalid"
#define FACT_RECORDED_WITH "recorded_with" /* perf's command line, which has the program's */

/* What the function hooks add to a call and to its caller, in picoseconds. */
struct hook_cost {
    uint32_t inside;
    uint32_t outside;
};

enum direction {
    FORWARD,
    BACKWARD
};

struct profile {
    const char *name; /* of the input */
    unsigned member;  /* which of the input's processes, from 0 */
    struct process process;
    struct unit unit; /* of the events' times */
    enum cost_source cost_source;
    enum cost_offer offer;
    bool has_counts;       /* exact ones, whether or not they are the costs */
    bool skips_counts;     /* set for a pass that needs no exact counts, which are slow to read */
    bool has_waits;        /* the recorder looked for waits */
    bool lacks_times;      /* some events were given a time only to have a place */
    bool has_every_event;  /* each event of the counter is a sample, so none is a guess */
    struct unit cost_unit; /* the same as `unit`, where the costs are those of intervals */
    GArray *stack_entries; /* whole for the events that have been read so far */
    const struct call_table *calls; /* for COSTS_OF_CALLS; the reader's */
    GArray *threads;                /* of struct thread, in the order that reading met them */
    GArray *facts;
    GArray *tags;              /* of struct fact: what the user tagged the recording with */
    struct profile_sums *sums; /* or NULL; see sums.h */
    struct hook_cost hook_cost;
    struct hook_cost summed_hook_cost;
    uint64_t lost;
    uint64_t overwritten;      /* events that a flight recorder has let go */
    bool lacks_totals;         /* the costs leave out what was overwritten or added up */
    uint64_t dropped;          /* functions that were too hot to probe */
    struct sample_tally tally; /* of the latest pass */
    bool is_incomplete;
    bool is_invalid; /* its counter failed, so its costs are wrong */
    bool has_events; /* profile_read() has returned some */
    GPtrArray *warnings;
    GError *error; /* the first failure to read; every later read returns nothing */

    struct cost_choice choice;
    struct catalog *catalog;
    struct source *source;
    const struct input_format *format;
    void *reader;
    GHashTable *thread_numbers;
    GHashTable *earlier_parts; /* or NULL */
    GStringChunk *texts;
    GByteArray *stack_marks;     /* by stack, for `tally` */
    struct batch_filter *filter; /* or NULL */
    bool has_excluded_threads;
    bool has_met_threads;
    double pass_fraction;            /* how much of this pass is done; the reader's to set */
    struct progress_share *progress; /* or NULL */
};

/* A batch is in stored order, whichever way the batches run. It lasts until the next read. */
struct batch {
    struct event *events;
    size_t count;
};

/* Changes what profile_read() gives, before anything counts it. */
struct batch_filter {
    void (*begin_pass)(struct batch_filter *filter);
    void (*apply)(struct batch_filter *filter, struct batch *batch);
    void (*end_pass)(struct batch_filter *filter, struct profile *profile);
};

/* An event's arguments: `count` strings, one after the other, each valid UTF-8 ended by NUL. */
struct arguments {
    const char *first;
    size_t count;
};

void catalog_init(struct catalog *catalog);
void catalog_finish(struct catalog *catalog);

static inline const struct kind *catalog_kind(const struct catalog *catalog, uint32_t kind)
{
    return &((const struct kind *)(void *)catalog->kinds->data)[kind];
}

static inline struct thread *profile_thread(const struct profile *profile, uint32_t thread)
{
    return &((struct thread *)(void *)profile->threads->data)[thread];
}

static inline const struct stack_entry *profile_stack_entry(const struct profile *profile,
                                                            uint32_t stack)
{
    return &((const struct stack_entry *)(void *)profile->stack_entries->data)[stack];
}

static inline uint64_t sum_or_most(uint64_t first, uint64_t second)
{
    return first + MIN(second, UINT64_MAX - first);
}

/* Takes the first argument off, or returns NULL. */
static inline const char *arguments_next(struct arguments *arguments)
{
    if (arguments->count == 0)
        return NULL;
    const char *argument = arguments->first;
    if (--arguments->count)
        arguments->first += strlen(argument) + 1;
    return argument;
}

/* Whether the event has a `stack`, and a `count` or a `figure`. */
static inline bool event_is_counted_stack(const struct event *event)
{
    return event->type == EVENT_SAMPLE || event->type == EVENT_FIGURE || event->is_wait;
}

static inline bool event_is_merged_stack(const struct profile *profile, const struct event *event)
{
    return event->type == EVENT_SAMPLE &&
           profile_stack_entry(profile, event->stack)->location == &merged_stacks_location;
}

static inline bool event_is_calls(const struct event *event)
{
    return event->type == EVENT_FIGURE &&
           (event->figure == FIGURE_CALLS || event->figure == FIGURE_MERGED_CALLS);
}

/* The weight of a sample or a figure, or the length of a wait of either type. */
static inline uint64_t event_stack_cost(const struct event *event)
{
    return event->type == EVENT_INTERVAL ? event->end - event->start : event->weight;
}

static inline uint64_t event_last_time(const struct event *event)
{
    return event->type == EVENT_INTERVAL ? event->end : event->start;
}

/* Whether costs are nanoseconds. That does not make them a clock: see below. */
bool unit_is_time(const struct unit *unit);
/* Whether the times of different threads and profiles compare. Every other counter, also one in
 * nanoseconds such as task-clock, counts each thread's own events from an arbitrary base. */
bool unit_is_clock(const struct unit *unit);
bool unit_is_cpu_time(const struct unit *unit);

/* Opens source with the reader of `format`. The source and the catalog must outlive it. If the
 * format has a `load`, that has been done; otherwise `member` is 0. */
struct profile *profile_open(const struct input_format *format, struct source *source,
                             unsigned member, struct catalog *catalog,
                             const struct cost_choice *choice, GError **error);
/* The same for a format with a `peek`, but only to look at its facts: it has no events to read. */
struct profile *profile_peek(const struct input_format *format, struct source *source,
                             struct catalog *catalog, GError **error);
void profile_close(struct profile *profile);

/* Starts a pass over the events, from the first batch or from the last. */
void profile_rewind(struct profile *profile, enum direction direction);
/* False at the end of the pass, and on failure, which sets profile->error. */
bool profile_read(struct profile *profile, struct batch *batch);
/* Valid until the next call. Failure gives none, and sets profile->error. */
struct arguments profile_arguments(struct profile *profile, const struct event *event);
/* The stack of a sample, or that on which another event happened, or NO_STACK. */
uint32_t profile_stack(const struct profile *profile, const struct event *event);

/* A thread's name can be anywhere among the events, so knowing them all takes a pass. */
void profile_meet_threads(struct profile *profile);
/* The numbers of the threads that are not excluded, by rising id. The caller frees the array. */
GArray *profile_list_threads(const struct profile *profile);

void profile_warn(struct profile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* For a reader: an interval had lasted that long before the profile's time 0, in earlier periods.
 */
void profile_note_earlier_part(struct profile *profile, struct event *interval, uint64_t length);
/* That length, for an interval with `began_earlier`, given the end that it was read with. */
uint64_t profile_find_earlier_part(const struct profile *profile, const struct event *interval,
                                   uint64_t end);

bool profile_is_period(const struct profile *profile);

/* A process may have a profile for each period, or for each part of a flight recorder. Returns a
 * text that is the same for all of those, which the caller frees; or NULL for any other profile. */
char *profile_identify_whole(const struct profile *profile);

/* The text of a fact, or NULL. */
const char *profile_find_fact(const struct profile *profile, const char *key);

/* For readers. */
uint32_t catalog_intern_kind(struct catalog *catalog, const struct kind *kind);
bool profile_find_thread(const struct profile *profile, uint32_t id, uint32_t *number);
uint32_t profile_intern_thread(struct profile *profile, uint32_t id);
/* Adds the entries of a location below a stack, and returns the innermost. The location must last
 * as long as the profile, and `labels` are those of its frames' functions. */
uint32_t profile_push_location(struct profile *profile, uint32_t caller,
                               const struct location *location, const uint32_t *labels);
/* A copy of text, made valid UTF-8, that lives as long as the profile. */
const char *profile_keep(struct profile *profile, const char *text);
void profile_add_fact(struct profile *profile, const char *key, const char *text, bool is_literal);

#endif
