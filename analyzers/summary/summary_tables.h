/* Lays a summary out as tables, and writes them. */
#ifndef ANALYZERS_SUMMARY_SUMMARY_TABLES_H
#define ANALYZERS_SUMMARY_SUMMARY_TABLES_H

#include "analyzers/summary/summary.h"
#include "analyzers/text/table.h"
#include "analyzers/text/writer.h"

/* `type` is of enum mmprof_series_type. The table borrows its rows. */
struct table summary_lay_out_series(const struct summary *summary, int type);

bool summary_write(const struct summary *summary, enum mmprof_summary_format format,
                   struct writer *writer, GError **error);

#endif
