/* The processes that the exact counter runs for one command, and their profiles. */
#ifndef TOOLS_RECORD_EXACT_PROCESS_TREE_H
#define TOOLS_RECORD_EXACT_PROCESS_TREE_H

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "recorder/offline/builder.h"
#include "tools/record/exact/function_filter.h"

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

/* One program in one process, from its fork or exec to its end. */
struct counted_process {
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
    bool has_profile; /* opening the profile has been tried */
    struct builder *builder;
};

struct counted_process *counted_process_create(struct destination *destination);

/* Completes the profile, if there is one. */
void counted_process_destroy(struct counted_process *process);

/* counted_process_destroy(), which also deletes the profile. */
void counted_process_discard(struct counted_process *process);

/* Opens the profile on first use. NULL, which the builder accepts, if that failed. */
struct builder *counted_process_builder(struct counted_process *process);

/* Says why the process's counts cannot be trusted, on stderr and in the profile. The first reason
 * stays. */
void counted_process_invalidate(struct counted_process *process, const char *format, ...)
    G_GNUC_PRINTF(2, 3);

/* Records an interval for all that each thread did, named for the program. */
void counted_process_record_totals(struct counted_process *process);

struct process_tree {
    struct destination destination;
    struct function_filter *function_filter; /* NULL without -f */
    uint32_t command_id;

    GMutex lock;
    GPtrArray *undecided;           /* processes that have ended, and wait for the end of the run */
    GHashTable *execs;              /* by pid */
    struct counted_process *marker; /* see mark_as_running() */
    bool has_intervals;
    bool has_unseen_ending;
    bool has_started; /* some process has reported */
};

/* The caller fills in `destination` and `function_filter`. */
void process_tree_init(struct process_tree *tree, uint32_t command_id);

/* Takes over a process that has ended. Any thread may call it. */
void process_tree_add(struct process_tree *tree, struct counted_process *process);

/* Writes the remaining profiles, given the command's wait status. */
void process_tree_finish(struct process_tree *tree, int status);

#endif
