/* The reader of the perf.data files that perf record writes. */
#ifndef DECODER_PERF_READER_H
#define DECODER_PERF_READER_H

#include "decoder/model/input_format.h"
#include "decoder/model/raw_record.h"
#include "decoder/model/source.h"

extern const struct input_format perf_format;

/* The `load` of perf_format. The bundle is the start of a struct perf_contents. */
struct bundle *perf_load(struct source *source, const struct cost_choice *choice,
                         struct progress_share *progress, GError **error);

/* The `records` of perf_format. */
bool perf_list_records(struct record_pass *pass, GError **error);

#endif
