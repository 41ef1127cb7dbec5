/* The reader of .mm_profdata files, versions 7 to 9. */
#ifndef DECODER_MM_READER_H
#define DECODER_MM_READER_H

#include "decoder/model/input_format.h"

extern const struct input_format mm_format;

#endif
