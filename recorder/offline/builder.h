/* Writes one profile whose times are given, for every engine that runs in mmrec and for `edit`.
 * The builder owns the interning of text and stacks, and the spelling of the metadata. What it has
 * been given survives the death of the process, in the profile's side file.
 *
 * A builder serves one thread at a time. Every function but the constructors accepts NULL and then
 * does nothing. An event that cannot be stored is counted in the profile as lost. */
#ifndef RECORDER_OFFLINE_BUILDER_H
#define RECORDER_OFFLINE_BUILDER_H

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

#include "recorder/format/format.h"
#include "recorder/offline/location.h"

struct builder;

/* The process that a profile is of. What is not known is 0 or NULL, except for the program. */
struct builder_process {
    const char *program;
    const char *command;
    const char *counter; /* NULL is wall time */
    uint32_t id;
    uint64_t monotonic_start; /* CLOCK_MONOTONIC at time 0 */
    uint64_t start_time;      /* the same moment since the epoch; 0 derives it from the clocks */
    uint64_t max_size;
    /* If not NULL, what this profile shares with the others of its recording. Events past it are
     * lost. It must last as long as the builder. */
    struct mmrec_budget *budget;
    /* As in struct mmrec_options. NULL means this machine and MMREC_TAGS, but in a nameless profile
     * none. */
    const char *host;
    const char *tags;
};

/* Both constructors return 0 or a negative errno. builder_create() adds
 * FOLDER/PROGRAM-PID.mm_profdata, under a name that is not taken. builder_create_nameless()
 * makes a profile with no name in TMPDIR, so that nothing is left however the process ends, and
 * gives a stream from which to read it after builder_close(). */
int builder_create(struct builder **builder, const char *folder,
                   const struct builder_process *process);
int builder_create_nameless(struct builder **builder, const struct builder_process *process,
                            FILE **file);

/* Adds a tag to a list for builder_process.tags. */
void builder_list_tag(GString *list, const char *key, const char *value);

/* Completes the profile and frees the builder. Returns as builder_failure() does. */
int builder_close(struct builder *builder);

/* 0, or the first negative errno that cost an event. */
int builder_failure(const struct builder *builder);
/* Whether a failure is only that max_size or the disk's reserve was reached. The profile is then
 * sound, and counts the rest as lost. */
bool builder_is_full(int failure);
/* The cause of a failure, in words. */
const char *builder_explain(int failure);
/* Valid until builder_close(). */
const char *builder_path(const struct builder *builder);
/* For an engine that adds its events up in lanes of their own. Valid until builder_close(). */
struct mmrec_profiler *builder_profiler(const struct builder *builder);

/* Text */

/* Never 0. A text that could not be stored is MM_INVALID_ID, and its events count as lost. */
typedef uint64_t builder_text;

/* Stores a text, unless the builder remembers storing it. MM_ARGUMENT_SEPARATOR comes before
 * each argument. */
builder_text builder_intern(struct builder *builder, const char *text);
/* A label with arguments, which are `count` strings one after the other. It is stored anew. */
builder_text builder_add_arguments(struct builder *builder, builder_text label,
                                   const char *arguments, size_t count);

/* Threads */

/* The id to record a new thread under: `id`, unless an earlier thread of the profile had that. */
uint32_t builder_add_thread(struct builder *builder, uint32_t id);
void builder_name_thread(struct builder *builder, uint32_t thread, uint64_t time, const char *name);

/* Events. Times count from the profile's start, and each thread's intervals come in the order of
 * their ends. */

struct builder_event {
    builder_text kind;
    builder_text text;
    uint32_t thread;
};

#define BUILDER_NO_TIME UINT64_MAX

void builder_add_interval(struct builder *builder, const struct builder_event *event,
                          uint64_t start, uint64_t end, bool is_unfinished);
void builder_add_instant(struct builder *builder, const struct builder_event *event, uint64_t time);
/* An interval of MM_KIND_OVERHEAD. It is no event of the program's, so it never counts as lost. */
void builder_add_overhead(struct builder *builder, uint32_t thread, uint64_t start, uint64_t end);
/* `time` may be BUILDER_NO_TIME. */
void builder_add_value(struct builder *builder, const struct builder_event *event, int64_t value,
                       uint64_t time);

/* Says that the sums repeat the event that is added next. */
void builder_mark_summed(struct builder *builder, uint32_t thread);
/* Says that a thread's events before `time` were overwritten. */
void builder_mark_detail_start(struct builder *builder, uint32_t thread, uint64_t time);

/* Counted stacks */

/* 0 is the caller of the outermost frames. */
typedef uint64_t builder_stack;
typedef uint64_t builder_location;

/* Stores a location, unless the builder remembers storing one with that location.number. */
builder_location builder_intern_location(struct builder *builder, const struct location *location);
/* Stores a location anew, whatever its number. */
builder_location builder_add_location(struct builder *builder, const struct location *location);
/* A location of one frame with no module, such as MM_FRAME_KERNEL. */
builder_location builder_intern_frame(struct builder *builder, const char *name,
                                      enum code_origin origin);
/* For code whose name comes later: a new location that reads as `meanwhile` until it is settled. */
builder_location builder_defer_location(struct builder *builder, builder_location meanwhile);
void builder_settle_location(struct builder *builder, builder_location deferred,
                             builder_location final);

builder_stack builder_push(struct builder *builder, builder_stack caller,
                           builder_location location);

struct builder_sample {
    builder_stack stack;
    uint32_t thread;
    uint64_t time;  /* of the sample, or the start of a wait; or BUILDER_NO_TIME */
    uint64_t cost;  /* in the profile's unit */
    uint32_t count; /* of the samples that it stands for; 0 for a cost that no sample saw */
    bool is_wait;
};

void builder_add_sample(struct builder *builder, const struct builder_sample *sample);

/* Exact counts. Several calls may describe one stack or function; their figures add up.
 * A process without scopes or -f intervals also needs MM_FACT_COSTS set to MM_COSTS_FUNCTIONS. Set
 * that first, so that a killed recording has it, and replace it by any other value at a scope. */

struct builder_cost {
    builder_location location;
    uint64_t cost;
};

/* A calling context: the calls of one function from one stack, and their self costs. */
struct builder_counts {
    uint32_t thread;
    builder_stack caller;
    builder_location function; /* where it is entered; its outermost frame gets the calls */
    uint64_t calls;
    const struct builder_cost *costs;
    size_t cost_count;
    bool is_merged; /* the costs are those of merged stacks over again, and `caller` is unused */
};

void builder_add_counts(struct builder *builder, const struct builder_counts *counts);
/* The whole cost of calls that were not broken down further. `stack` ends in the callee. */
void builder_add_merged_stack(struct builder *builder, uint32_t thread, builder_stack stack,
                              uint64_t cost);
/* The inclusive cost of the outermost frame of `function`, with recursion counted once. Only a
 * thread with merged stacks needs it. */
void builder_add_function_total(struct builder *builder, uint32_t thread, builder_location function,
                                uint64_t total);
/* The thread's whole count, on the axis of its intervals. */
void builder_add_thread_total(struct builder *builder, uint32_t thread, uint64_t start,
                              uint64_t end);

/* Metadata */

enum builder_doubt {
    BUILDER_WARNING,    /* the figures may be off */
    BUILDER_INCOMPLETE, /* some are missing */
    BUILDER_INVALID,    /* they are wrong */
    BUILDER_DOUBT_COUNT
};

/* `reason` is a clause, or NULL for none. The profile keeps the first reason why it is incomplete
 * or invalid, and the first ten distinct warnings. */
void builder_add_doubt(struct builder *builder, enum builder_doubt doubt, const char *reason);
void builder_add_lost(struct builder *builder, uint64_t count);
/* Sets a member of the metadata, such as an MM_FACT_ of format.h. It passes over a NULL value, and
 * over the keys that the recorder writes for itself, such as `io`. */
void builder_describe(struct builder *builder, const char *key, const char *value);
/* The same for a number, such as MM_FACT_OVERWRITTEN. It passes over 0. */
void builder_describe_number(struct builder *builder, const char *key, uint64_t number);

#endif
