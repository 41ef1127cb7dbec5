/* Learns what a perf.data file says about itself. File mode has that in sections around the data,
 * and pipe mode in records, but the contents are the same. */
#ifndef DECODER_PERF_FILE_DESCRIPTION_H
#define DECODER_PERF_FILE_DESCRIPTION_H

#include "decoder/perf/file/header.h"

/* `attribute` is a perf_event_attr of any size. */
void perf_describe_event(struct perf_file *file, struct cursor attribute, struct words ids);

bool perf_feature_is_used(uint64_t feature);
void perf_describe_feature(struct perf_file *file, uint64_t feature, struct cursor content);

/* Ignores records that describe nothing. */
void perf_describe_from_record(struct perf_file *file, uint32_t type, uint16_t misc,
                               struct cursor body);

#endif
