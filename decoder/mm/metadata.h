/* Reads the JSON that says which process a profile is of, what it counts, and how it was made. */
#ifndef DECODER_MM_METADATA_H
#define DECODER_MM_METADATA_H

#include "decoder/model.h"

/* Fills in the profile from text, which is valid UTF-8. False if that is not a JSON object. */
bool mm_metadata_parse(struct profile *profile, const char *text);

#endif
