/* The formats that tables can be written in. */
#ifndef ANALYZERS_TEXT_TABLE_FORMATS_H
#define ANALYZERS_TEXT_TABLE_FORMATS_H

#include "analyzers/mmprof.h"
#include "analyzers/text/table.h"
#include "analyzers/text/writer.h"

/* These two write nothing if there are no rows, and otherwise end with an empty line. */
void table_write_terminal(struct writer *writer, const struct table *table);
void table_write_markdown(struct writer *writer, const struct table *table);
/* A comma, and then a member of an object. */
void table_write_json(struct writer *writer, const struct table *table);
/* CSV holds one table only. Tables with a row_key are merged: the CSV gets the columns of them all,
 * and a last column with that key. Otherwise the CSV gets the first table. */
void table_set_write_csv(struct writer *writer, const struct table_set *table_set);

void table_set_write(struct writer *writer, const struct table_set *table_set,
                     enum mmprof_summary_format format);
/* A further paragraph, in the formats for people. */
void table_set_write_postscript(struct writer *writer, const char *paragraph,
                                enum mmprof_summary_format format);

#endif
