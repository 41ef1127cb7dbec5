/* Adds up closed profiles of samples by thread and stack. The totals are samples with no times. */
#ifndef TOOLS_RECORD_SAMPLER_SAMPLE_FOLDING_H
#define TOOLS_RECORD_SAMPLER_SAMPLE_FOLDING_H

#include "decoder/base/error.h"
#include "recorder/offline/builder.h"

/* For struct replacement, with a bool. `paths` may have earlier totals among them. The builder also
 * gets their losses and doubts. Unless they are of one process, it gets none of their threads or
 * other facts. */
bool sample_folding_fill(void *is_one_process, const GPtrArray *paths, struct builder *builder,
                         GError **error);

#endif
