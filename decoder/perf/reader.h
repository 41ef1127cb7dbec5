/* The reader of the perf.data files that perf record writes. */
#ifndef DECODER_PERF_READER_H
#define DECODER_PERF_READER_H

#include "decoder/model/input_format.h"

extern const struct format perf_format;

#endif
