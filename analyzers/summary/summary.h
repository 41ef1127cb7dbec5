/* Adds up costs by label, and the events that have none into series. */
#ifndef ANALYZERS_SUMMARY_SUMMARY_H
#define ANALYZERS_SUMMARY_SUMMARY_H

#include "analyzers/costs/walk.h"
#include "analyzers/summary/distribution.h"
#include "analyzers/summary/groups.h"
#include "analyzers/summary/series.h"
#include "analyzers/summary/wait_summary.h"
#include "decoder/input/inputs.h"

struct item {
    struct mmprof_item figures;
    uint64_t extras[EXTRA_COLUMN_LIMIT];
    uint64_t call_sum;       /* of the calls' durations. Deep recursion can take it past 64 bits, */
    uint32_t call_sum_carry; /* so this is its upper part. */
    union {
        unsigned tallied_in;  /* the last profile in which the label had a tally */
        unsigned part_totals; /* while a thread's exact counts are added: see stack_items.c */
    };
    uint32_t open_frames; /* while stacks are added: this item's frames on the current one */
    bool has_overhead;    /* see struct call_sum */
    bool is_used;
    struct distribution durations; /* of the calls; emptied once the percentiles are known */
};

/* A summary's labels belong to the inputs' catalog. */
struct summary {
    struct data_quality data_quality;
    struct walk_totals totals;
    struct wait_summary waiting;
    uint64_t unfinished;
    uint64_t negative_items; /* by their self cost, chosen or not */
    GArray *items;           /* of struct item: those that the options chose, in their order */
    unsigned omitted_items;
    struct series_set series;
    enum mmprof_sort sort;
    uint64_t group_by;   /* of enum mmprof_group */
    bool hides_labels;   /* the options name labels to keep or to exclude */
    GStringChunk *texts; /* of groups and of symbols */
};

/* The summary needs summary_finish() even if this fails. */
bool summary_init(struct summary *summary, struct inputs *inputs,
                  const struct mmprof_summary_options *options, GError **error);
void summary_finish(struct summary *summary);

#endif
