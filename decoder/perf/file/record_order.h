/* One pass over the records of a perf.data file, in file order or in time order. */
#ifndef DECODER_PERF_FILE_RECORD_ORDER_H
#define DECODER_PERF_FILE_RECORD_ORDER_H

#include "decoder/model/progress.h"
#include "decoder/perf/file/perf_record.h"

enum perf_order {
    PERF_FILE_ORDER,
    PERF_TIME_ORDER, /* ties keep file order; a record without a time comes as soon as it is read */
};

struct perf_record_order;

struct perf_record_order *perf_record_order_open(struct perf_file *file, enum perf_order order,
                                                 struct progress_share *progress);
/* False if the file could not be read. Damage only ends the pass: see file.why_incomplete. */
bool perf_record_order_close(struct perf_record_order *records, GError **error);

/* NULL at the end. The record lasts until the next call. Compressed records come unpacked. */
const struct perf_record *perf_record_order_next(struct perf_record_order *records);

/* How many events the records so far say were lost. */
uint64_t perf_record_order_lost(const struct perf_record_order *records);

#endif
