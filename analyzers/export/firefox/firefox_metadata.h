/* What a Firefox profile says about the inputs as a whole. */
#ifndef ANALYZERS_EXPORT_FIREFOX_FIREFOX_METADATA_H
#define ANALYZERS_EXPORT_FIREFOX_FIREFOX_METADATA_H

#include "analyzers/export/firefox/firefox_markers.h"

struct metadata {
    struct names titles;
    struct names weights; /* what samples count, where the viewer cannot tell */
    uint64_t start_date;  /* of time 0, in ns since the epoch */
    uint64_t first_time;
    uint64_t last_time;
    uint64_t period;
};

void metadata_init(struct metadata *metadata);
void metadata_finish(struct metadata *metadata);

/* Once the profile that is being written has been read. */
void metadata_add_process(struct metadata *metadata, const struct trace *trace);
/* The member `meta`. It needs at least one process. */
void metadata_write(const struct metadata *metadata, const struct markers *markers);

#endif
