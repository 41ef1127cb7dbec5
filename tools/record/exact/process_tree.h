/* The processes of one command, and which of them get a profile. */
#ifndef TOOLS_RECORD_EXACT_PROCESS_TREE_H
#define TOOLS_RECORD_EXACT_PROCESS_TREE_H

#include "tools/record/exact/counted_process.h"
#include "tools/record/exact/function_filter.h"

struct run {
    struct destination destination;
    struct function_filter *function_filter; /* NULL without -f */
    uint32_t command_id;

    GMutex lock;
    GPtrArray *undecided;   /* processes that have ended, and wait for the end of the run */
    GHashTable *execs;      /* by pid */
    struct process *marker; /* see mark_as_running() */
    bool has_intervals;
    bool has_unseen_ending;
    bool has_started; /* some process has reported */
};

/* The first two members are the caller's to fill in. */
void run_init(struct run *run, uint32_t command_id);

/* Takes over a process that has ended. Any thread may call it. */
void run_add(struct run *run, struct process *process);

/* Writes the remaining profiles, given the command's wait status. */
void run_finish(struct run *run, int status);

#endif
