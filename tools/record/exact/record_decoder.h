/* Turns one process's records into the events of its profile. */
#ifndef TOOLS_RECORD_EXACT_RECORD_DECODER_H
#define TOOLS_RECORD_EXACT_RECORD_DECODER_H

#include "counters/exact/records.h"
#include "tools/record/exact/counted_process.h"
#include "tools/record/exact/function_filter.h"

struct transcript;

/* chooser is NULL without -f. */
struct transcript *transcript_create(struct process *process, struct chooser *chooser);

/* Takes the records that are new. Returns the functions that the latest asks for, or NULL. */
const GArray *transcript_read(struct transcript *transcript, struct exact_memory *memory);

/* Ends what is still open at each thread's last count, and frees the transcript. */
void transcript_finish(struct transcript *transcript, const struct exact_memory *memory);

#endif
