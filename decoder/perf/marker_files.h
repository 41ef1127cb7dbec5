/* Makes intervals of the lines of marker files. */
#ifndef DECODER_PERF_MARKER_FILES_H
#define DECODER_PERF_MARKER_FILES_H

#include "decoder/perf/sample_stacks.h"

struct perf_spans {
    struct perf_contents *contents;
    struct perf_processes *processes;
    struct resolver *resolver;
    GArray *files;
};

void perf_spans_init(struct perf_spans *spans, struct perf_processes *processes,
                     const struct perf_stacks *stacks);
void perf_spans_finish(struct perf_spans *spans);

/* For a mapping, which may be that of a marker file. */
void perf_spans_follow(struct perf_spans *spans, const struct perf_record *record);
/* After the last record, given the times of the first and the last. Returns whether it added any.
 */
bool perf_spans_add(struct perf_spans *spans, uint64_t earliest, uint64_t latest);

#endif
