/* Reads the records of one program's translator: its code map, its threads and their intervals. */
#ifndef TOOLS_RECORD_EXACT_RECORD_DECODER_H
#define TOOLS_RECORD_EXACT_RECORD_DECODER_H

#include "tools/record/exact/counted_process.h"
#include "tools/record/exact/function_tables.h"
#include "tools/record/exact/ledgers.h"

struct record_decoder;

/* Makes the program's memory file. `parent` is NULL, or the decoder of the process that forks it.
 * NULL, with errno set, for a failure. */
struct record_decoder *record_decoder_create(struct destination *destination,
                                             struct function_tables *files,
                                             const struct record_decoder *parent);
/* Frees all but the process. */
void record_decoder_destroy(struct record_decoder *decoder);

int record_decoder_file(const struct record_decoder *decoder);
/* Its id is 0 until it has started. */
struct counted_process *record_decoder_process(const struct record_decoder *decoder);

/* Takes the records that are in the ring. */
void record_decoder_read(struct record_decoder *decoder);

/* A decoder for a checkpoint, which has the code map and the threads, and a process of its own. It
 * shares the memory file, and so must be destroyed first. */
struct record_decoder *record_decoder_copy(const struct record_decoder *decoder);

/* Reads the ledgers, and ends each thread and interval where it stands. The result must be
 * destroyed before the decoder. */
struct ledgers *record_decoder_finish(struct record_decoder *decoder);

/* The programs that the process or its children of vfork ran without the translator, as an array of
 * struct counted_process. `has_successor` says whether a translator has reported since. */
GPtrArray *record_decoder_list_uncounted(const struct record_decoder *decoder, bool has_successor);

#endif
