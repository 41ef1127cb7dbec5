/* Turns one process's records into the events of its profile. */
#ifndef TOOLS_RECORD_EXACT_RECORD_DECODER_H
#define TOOLS_RECORD_EXACT_RECORD_DECODER_H

#include "counters/exact/records.h"
#include "tools/record/exact/function_filter.h"
#include "tools/record/exact/process_tree.h"

struct record_decoder;

/* `function_filter` is NULL without -f. */
struct record_decoder *record_decoder_create(struct counted_process *process,
                                             struct function_filter *function_filter);

/* Takes the records that are new. Returns the functions that the last record asks for, or NULL. */
const GArray *record_decoder_read(struct record_decoder *decoder, struct exact_memory *memory);

/* Ends what is still open at each thread's last count, and frees the decoder. */
void record_decoder_finish(struct record_decoder *decoder, const struct exact_memory *memory);

#endif
