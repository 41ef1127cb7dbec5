/* Loads a perf.data file, in one pass over its records. */
#ifndef DECODER_PERF_LOAD_H
#define DECODER_PERF_LOAD_H

#include "decoder/model/input_format.h"
#include "decoder/model/source.h"

/* The bundle is the start of a struct perf_contents. */
struct bundle *perf_load(struct source *source, const struct cost_choice *choice,
                         struct progress_share *progress, GError **error);

#endif
