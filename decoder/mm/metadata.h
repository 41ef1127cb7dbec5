/* Reads the JSON that says which process a profile is of, what it counts, and how it was made. */
#ifndef DECODER_MM_METADATA_H
#define DECODER_MM_METADATA_H

#include "decoder/model/model.h"

enum mm_metadata {
    MM_METADATA_UNREADABLE,
    MM_METADATA_PLAIN,
    MM_METADATA_OF_MMREC, /* also says whether the profile was closed */
};

/* Fills in the profile from text, which is valid UTF-8. */
enum mm_metadata mm_metadata_parse(struct profile *profile, const char *text);

#endif
