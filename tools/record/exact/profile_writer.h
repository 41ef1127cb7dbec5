/* The thread that names code and writes counts, so that no counted process waits for that. It does
 * its jobs in the order in which they are given. Any thread may give one. */
#ifndef TOOLS_RECORD_EXACT_PROFILE_WRITER_H
#define TOOLS_RECORD_EXACT_PROFILE_WRITER_H

#include "tools/record/exact/record_decoder.h"

struct profile_writer;

struct profile_writer *profile_writer_create(struct destination *destination, uint32_t command_id);

/* Takes over a descriptor: a module's, or with EXACT_ANONYMOUS another file that a process maps. */
void profile_writer_add_file(struct profile_writer *writer, int descriptor, uint32_t module,
                             uint32_t process);

/* Saves a running process's counts so far, where they outlast mmrec. False if the writer has no
 * time for that now. */
bool profile_writer_checkpoint(struct profile_writer *writer, const struct record_decoder *decoder);

/* Takes over the decoder of a program that has ended. `has_successor` is as for
 * record_decoder_list_uncounted(). */
void profile_writer_add(struct profile_writer *writer, struct record_decoder *decoder,
                        bool has_successor);

/* Completes the profiles, given the command's wait status, and frees the writer. Returns whether
 * any process has reported. */
bool profile_writer_finish(struct profile_writer *writer, int status);

#endif
