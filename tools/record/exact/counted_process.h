/* One program in one process, from its fork or exec to its end, and its profile. */
#ifndef TOOLS_RECORD_EXACT_COUNTED_PROCESS_H
#define TOOLS_RECORD_EXACT_COUNTED_PROCESS_H

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "recorder/offline/builder.h"

#define PROCESS_LIMITS \
    "Valgrind could not start it; it runs x86-64 programs and scripts that are not set-user-ID"

/* What all profiles of a run share. */
struct destination {
    const char *folder;
    const char *pinned;
    uint64_t max_size;
    atomic_bool has_failed; /* some profile is missing or cut short */
    atomic_bool has_told_of_arithmetic;
};

enum ending {
    ENDING_UNSEEN, /* by SIGKILL, or by a failure of Valgrind's */
    ENDING_EXIT,
    ENDING_SIGNAL,
    ENDING_EXEC,
    ENDING_OUTLIVED,  /* it was still running when mmrec had to stop */
    ENDING_UNCOUNTED, /* it never ran under the tool */
};

struct thread_total {
    uint32_t thread;
    uint64_t start;
    uint64_t end;
};

struct process {
    struct destination *destination;
    char *program; /* NULL until the tool has said */
    char **arguments;
    char *cpu_features;
    char *counter_version;
    uint32_t id;
    bool is_forked;
    uint64_t started; /* CLOCK_MONOTONIC */

    enum ending ending;
    int status;         /* of the exit, or the signal */
    char *next_program; /* of the exec */
    char *invalid;
    const char *warning;
    bool has_inexact_arithmetic;

    GArray *totals;   /* of struct thread_total */
    uint64_t startup; /* instructions before the program's entry */
    bool has_intervals;
    bool has_profile; /* it was opened, or could not be */
    struct builder *builder;
};

struct process *process_create(struct destination *destination);

/* Completes the profile, if there is one. */
void process_destroy(struct process *process);

/* The same, and deletes the profile. */
void process_discard(struct process *process);

/* Opens the profile on first use. NULL, which the builder accepts, if that failed. */
struct builder *process_builder(struct process *process);

/* Says why its counts cannot be trusted, here and in the profile. The first reason stays. */
void process_invalidate(struct process *process, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Records an interval for all that each thread did, named for the program. */
void process_record_totals(struct process *process);

#endif
