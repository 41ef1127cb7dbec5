/* One program in one process, from its fork or exec to its end, and its profile. */
#ifndef TOOLS_RECORD_EXACT_COUNTED_PROCESS_H
#define TOOLS_RECORD_EXACT_COUNTED_PROCESS_H

#include <glib.h>
#include <stdatomic.h>

#include "recorder/offline/builder.h"

#define PROCESS_LIMITS                                                                      \
    "the exact counter runs x86-64 programs and scripts that it can read and that are not " \
    "set-user-ID"

/* What all profiles of a run share. */
struct destination {
    const char *folder;
    const char *pinned;
    GPtrArray *facts; /* on how the command was started: each key, and then its text */
    uint64_t max_size;
    atomic_bool has_failed; /* some profile is missing or cut short */
};

enum ending {
    ENDING_UNSEEN, /* as by SIGKILL */
    ENDING_EXIT,
    ENDING_SIGNAL,
    ENDING_EXEC,
    ENDING_OUTLIVED,  /* it was still running when mmrec had to stop */
    ENDING_UNCOUNTED, /* it never ran under the translator */
};

struct thread_total {
    uint32_t thread;
    uint64_t start;
    uint64_t end;
    bool has_ended; /* before its process */
};

struct counted_process {
    struct destination *destination;
    char *program; /* NULL until the translator has said */
    char *command;
    char *cpu_features;
    char kernel_name[16]; /* that its threads have until they take others */
    uint32_t id;
    uint64_t started; /* CLOCK_MONOTONIC */

    enum ending ending;
    int status; /* of the exit, or the signal */
    bool is_command;
    bool is_invalid;
    unsigned inputs; /* a bit for each enum exact_input */

    GArray *totals;   /* of struct thread_total */
    uint64_t startup; /* instructions before the program's entry */
    bool has_intervals;
    bool has_profile; /* opening the profile has been tried */
    struct builder *builder;
};

/* `like` is NULL, or a process whose program and processor the new one has. */
struct counted_process *counted_process_create(struct destination *destination,
                                               const struct counted_process *like);

/* Completes the profile, if there is one. */
void counted_process_destroy(struct counted_process *process);

/* counted_process_destroy(), which also deletes the profile. */
void counted_process_discard(struct counted_process *process);

/* Opens the profile on first use. NULL, which the builder accepts, if that failed. */
struct builder *counted_process_builder(struct counted_process *process);

/* Opens the profile without a name. counted_process_publish() then completes it, gives it a path
 * in place of any file there, and destroys the process. */
FILE *counted_process_open_draft(struct counted_process *process);
void counted_process_publish(struct counted_process *process, FILE *draft, const char *path);

/* For the first scope or selected function. */
void counted_process_begin_intervals(struct counted_process *process);

/* Says why the counts cannot be trusted or are not all there, on stderr and in the profile.
 * `clause` is about the program. */
void counted_process_doubt(struct counted_process *process, enum builder_doubt doubt,
                           const char *clause);

#endif
