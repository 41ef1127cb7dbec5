/* Lays a summary out as tables, and writes them. */
#ifndef ANALYZERS_SUMMARY_SHEET_H
#define ANALYZERS_SUMMARY_SHEET_H

#include "analyzers/summary.h"
#include "analyzers/writer.h"

bool summary_write(const struct summary *summary, enum mmprof_summary_format format,
                   struct writer *writer, GError **error);

#endif
