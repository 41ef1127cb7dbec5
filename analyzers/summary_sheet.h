/* Lays a summary out as tables, and writes them. */
#ifndef ANALYZERS_SUMMARY_SHEET_H
#define ANALYZERS_SUMMARY_SHEET_H

#include "analyzers/summary.h"
#include "analyzers/table.h"
#include "analyzers/writer.h"

/* `type` is of enum mmprof_series_type. The table borrows its rows. */
struct table summary_lay_out_series(const struct summary *summary, int type);

bool summary_write(const struct summary *summary, enum mmprof_summary_format format,
                   struct writer *writer, GError **error);

#endif
