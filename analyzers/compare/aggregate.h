/* Several runs of one thing: each label's median and spread, and where the variance arises. */
#ifndef ANALYZERS_COMPARE_AGGREGATE_H
#define ANALYZERS_COMPARE_AGGREGATE_H

#include "analyzers/compare/run.h"
#include "analyzers/text/writer.h"

enum aggregate_sort {
    AGGREGATE_BY_MEDIAN,
    AGGREGATE_BY_DEVIATION,
    AGGREGATE_BY_LABEL,
};

struct aggregate_options {
    enum mmprof_summary_format format;
    enum aggregate_sort sort;
    size_t top;      /* labels */
    uint64_t places; /* stacks */
    bool merges;     /* programs are added up by label */
};

/* Reads the runs' profiles once more, to find the stacks whose self cost varies most. */
bool aggregate_write(struct writer *writer, struct run *runs, size_t count,
                     const struct aggregate_options *options, GError **error);

#endif
