/* The sizes of artifacts, or their changes, with which a summary and a diff both end. */
#ifndef ANALYZERS_MEASUREME_ARTIFACTS_H
#define ANALYZERS_MEASUREME_ARTIFACTS_H

#include <stdint.h>

#include "analyzers/text/writer.h"

struct artifact {
    const char *label;
    int64_t size;
};

void artifacts_write(const GArray *artifacts, const char *heading, struct writer *writer);
/* The member "artifact_sizes", with each size under `key`. */
void artifacts_write_json(const GArray *artifacts, const char *key, struct writer *writer);

#endif
