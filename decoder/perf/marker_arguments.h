/* The kinds of a perf.data file's events, and the arguments that each kind has. */
#ifndef DECODER_PERF_MARKER_ARGUMENTS_H
#define DECODER_PERF_MARKER_ARGUMENTS_H

#include "decoder/perf/contents.h"

struct perf_kind_facts {
    enum event_type type;
    struct kind kind;
};

extern const struct perf_kind_facts perf_kinds[KIND_COUNT];

struct perf_arguments {
    struct data data;
    GString *text;
};

void perf_arguments_init(struct perf_arguments *arguments);
void perf_arguments_finish(struct perf_arguments *arguments);

/* They last until the next call. A faulty payload gives those before the fault, and a problem. */
struct arguments perf_arguments_of(struct perf_arguments *arguments,
                                   const struct perf_contents *contents,
                                   const struct perf_item *moment, GError **problem);

#endif
