/* Adds up one integer argument of intervals and instants, such as the size that malloc is asked
 * for. Each label has rows of its own, since the arguments of two labels mean different things. */
#ifndef ANALYZERS_SUMMARY_ARGUMENT_SUMS_H
#define ANALYZERS_SUMMARY_ARGUMENT_SUMS_H

#include "analyzers/mmprof.h"
#include "analyzers/text/writer.h"
#include "decoder/input/inputs.h"

struct argument_sum_options {
    uint64_t position; /* of the argument, from 1; or 0 to find it by `name` */
    const char *name;
    bool is_by_caller;
    /* Its `sort` is by count, mean, min, max or label, or else by sum. `min_percent` is unused. */
    struct mmprof_summary_options summary;
};

struct argument_sum {
    struct mmprof_item keys; /* only its texts */
    const char *caller;      /* NULL unless the rows are by caller */
    uint64_t count;          /* of the events that have the argument as an integer */
    uint64_t without;        /* the other events */
    int64_t sum;
    int64_t min;
    int64_t max;
    double mean;
};

struct argument_sums {
    const struct argument_sum_options *options;
    struct data_quality data_quality;
    GArray *rows; /* of struct argument_sum: those that the options chose, in their order */
    unsigned omitted_rows;
    uint64_t without; /* in all rows of the labels that have the argument at all */
    GStringChunk *texts;
};

/* The sums need argument_sums_finish() even if this fails, and last no longer than the inputs. */
bool argument_sums_init(struct argument_sums *sums, struct inputs *inputs,
                        const struct argument_sum_options *options, GError **error);
void argument_sums_finish(struct argument_sums *sums);

/* "argument 2" or "the argument size". The caller frees it. */
char *argument_sums_subject(const struct argument_sum_options *options);

#endif
