/* Chrome's Trace Event JSON, written once with a given threshold for folding. */
#ifndef ANALYZERS_EXPORT_CHROME_H
#define ANALYZERS_EXPORT_CHROME_H

#include "analyzers/export/exports.h"
#include "decoder/timeline.h"

struct chrome_plan {
    const struct mmprof_export_options *options;
    struct timeline timeline;
    uint64_t fold_below; /* 0 for nothing */
};

bool chrome_write(struct inputs *inputs, const struct chrome_plan *plan, struct writer *writer,
                  GError **error);

#endif
