/* What a record of a perf.data says, as named values. */
#ifndef DECODER_PERF_RECORD_DATA_H
#define DECODER_PERF_RECORD_DATA_H

#include "decoder/perf/fields/tracepoints.h"
#include "decoder/perf/file/record.h"

/* All but its time, CPU, task, event, call chain and payload. */
void perf_add_record_data(struct data *data, const struct perf_record *record);

/* The groups "eventheader" and "fields". `tracepoint` is NULL if the file has no format for it. */
bool perf_add_payload_data(struct data *data, const struct tracepoint *tracepoint,
                           const struct perf_sample *sample, GError **error);

#endif
