/* Turns one process's records into the events of its profile. */
#ifndef TOOLS_RECORD_EXACT_TRANSCRIPT_H
#define TOOLS_RECORD_EXACT_TRANSCRIPT_H

#include "counters/exact_events.h"
#include "tools/record/exact/chooser.h"
#include "tools/record/exact/process.h"

struct transcript;

/* chooser is NULL without -f. */
struct transcript *transcript_create(struct process *process, struct chooser *chooser);

/* Takes the records that are new. Returns the functions that the latest asks for, or NULL. */
const GArray *transcript_read(struct transcript *transcript, struct exact_memory *memory);

/* Ends what is still open at each thread's last count, and frees the transcript. */
void transcript_finish(struct transcript *transcript, const struct exact_memory *memory);

#endif
