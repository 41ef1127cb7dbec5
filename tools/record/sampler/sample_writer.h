/* The thread that reads the journal, names the addresses in it and writes the profiles. */
#ifndef TOOLS_RECORD_SAMPLER_SAMPLE_WRITER_H
#define TOOLS_RECORD_SAMPLER_SAMPLE_WRITER_H

#include "tools/record/sampler/sampled_outputs.h"

struct sample_writer;

/* `sampler` is the name of the source. The arguments must outlive the writer. */
struct sample_writer *sample_writer_start(struct journal *journal, const struct session *session,
                                          const char *sampler, GError **error);
/* Waits until the writer has read all of a closed journal, and frees the writer. Returns an array
 * of struct sampled_profile, and sets `error` too if some profile is missing or cut short. */
GArray *sample_writer_finish(struct sample_writer *writer, GError **error);

#endif
