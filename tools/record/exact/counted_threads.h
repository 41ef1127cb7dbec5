/* A process's threads, with their scopes and the calls that -f selects. The open intervals are kept
 * here, so that they outlast the process. */
#ifndef TOOLS_RECORD_EXACT_COUNTED_THREADS_H
#define TOOLS_RECORD_EXACT_COUNTED_THREADS_H

#include "tools/record/exact/counted_process.h"
#include "tools/record/exact/function_tables.h"
#include "tools/record/exact/ledgers.h"

struct counted_threads;

struct counted_threads *counted_threads_create(struct counted_process *process,
                                               struct function_tables *files);
/* The same threads without their open intervals, for a checkpoint's process. */
struct counted_threads *counted_threads_copy(const struct counted_threads *threads,
                                             struct counted_process *process);
void counted_threads_destroy(struct counted_threads *threads);

/* Takes an EXACT_LABEL, or a record about a thread. False for one that makes no sense. */
bool counted_threads_take(struct counted_threads *threads, enum exact_type type,
                          const struct exact_event *record, const char *text);

/* A struct shared_address for each ledger. */
const GArray *counted_threads_ledgers(const struct counted_threads *threads);

/* Ends each thread and interval where it stands. */
void counted_threads_finish(struct counted_threads *threads, struct ledgers *ledgers);

#endif
