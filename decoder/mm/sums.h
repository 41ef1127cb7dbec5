/* Reads the strings of recorder/format/sums.h into profile->sums. */
#ifndef DECODER_MM_SUMS_H
#define DECODER_MM_SUMS_H

#include "decoder/mm/labels.h"

/* `id` is that of the last string. Sums that are unreadable are left out, as damage to the file. */
void mm_sums_read(struct mm_labels *labels, uint64_t id, bool is_whole);

#endif
