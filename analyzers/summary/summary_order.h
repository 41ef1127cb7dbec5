/* Completes a summary's items, and keeps those that its options choose, in their order. */
#ifndef ANALYZERS_SUMMARY_SUMMARY_ORDER_H
#define ANALYZERS_SUMMARY_SUMMARY_ORDER_H

#include "analyzers/costs/label_filter.h"
#include "analyzers/summary/summary.h"

/* Until this, the items are indexed by group or, where `groups` is NULL, by the filter's labels. */
void summary_choose_items(struct summary *summary, const struct mmprof_summary_options *options,
                          struct label_filter *filter, const struct groups *groups);

bool summary_sort_needs_durations(enum mmprof_sort sort);

#endif
