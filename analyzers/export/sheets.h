/* The formats that tables can be written in. */
#ifndef ANALYZERS_EXPORT_SHEETS_H
#define ANALYZERS_EXPORT_SHEETS_H

#include "analyzers/table.h"
#include "analyzers/writer.h"

typedef void sheet_format(struct writer *writer, const struct sheet *sheet);

sheet_format sheet_write_csv;
sheet_format sheet_write_json;
sheet_format sheet_write_markdown;
sheet_format sheet_write_terminal;

#endif
