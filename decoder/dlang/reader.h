/* The reader of trace.log, which D programs write when they are built for profiling. */
#ifndef DECODER_DLANG_READER_H
#define DECODER_DLANG_READER_H

#include "decoder/model/input_format.h"

extern const struct input_format dlang_format;

#endif
