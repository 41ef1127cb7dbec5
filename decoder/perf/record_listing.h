/* A perf.data as raw records: the `records` function of its format. */
#ifndef DECODER_PERF_RECORD_LISTING_H
#define DECODER_PERF_RECORD_LISTING_H

#include "decoder/model/raw_record.h"

bool perf_list_records(struct record_pass *pass, GError **error);

#endif
