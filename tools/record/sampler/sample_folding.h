/* Bounds a profile of samples. A copy has the newest samples as they are, and the others added up
 * by thread and stack, with no times:
 *
 *     | totals | older samples | newer samples |   becomes   | totals | newer samples |
 */
#ifndef TOOLS_RECORD_SAMPLER_SAMPLE_FOLDING_H
#define TOOLS_RECORD_SAMPLER_SAMPLE_FOLDING_H

#include "decoder/base/error.h"
#include "recorder/offline/builder.h"

enum folding_purpose {
    FOLD_OLDER_HALF,
    FOLD_NOTHING,
    FOLD_FOR_SNAPSHOT /* leaves the totals out */
};

/* Copies the closed profile at `path`, with its metadata, to a builder whose time 0 is `origin` on
 * CLOCK_MONOTONIC. Samples before that are added up too. `total_count` is how many of the profile's
 * first events are totals, and becomes the same for the copy. */
bool sample_folding_copy(const char *path, struct builder *builder, uint64_t origin,
                         enum folding_purpose purpose, uint64_t *total_count, GError **error);

#endif
