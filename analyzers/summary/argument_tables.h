/* The sums of an argument as a table, JSON, CSV or Markdown. */
#ifndef ANALYZERS_SUMMARY_ARGUMENT_TABLES_H
#define ANALYZERS_SUMMARY_ARGUMENT_TABLES_H

#include "analyzers/summary/argument_sums.h"

void argument_sums_write(const struct argument_sums *sums, enum mmprof_summary_format format,
                         struct writer *writer);

#endif
