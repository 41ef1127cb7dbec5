/* The list of input formats, and how a file's content tells which it has. */
#ifndef DECODER_INPUT_FORMATS_H
#define DECODER_INPUT_FORMATS_H

#include "decoder/model/input_format.h"

/* Ends with NULL. */
extern const struct input_format *const formats[];

/* The source_limit for source_open(): the size limit of the format that `head` starts, or 0 if
 * there is no such format. */
uint64_t format_size_limit(const uint8_t *head, size_t size);
const struct input_format *format_of_source(struct source *source, GError **error);

#endif
