/* A table that is independent of its output format: columns that describe the members of an array
 * of structs. table_formats.h has the formats. */
#ifndef ANALYZERS_TEXT_TABLE_H
#define ANALYZERS_TEXT_TABLE_H

#include "analyzers/text/escape.h"
#include "analyzers/text/terminal.h"
#include "decoder/model/model.h"

enum quantity {
    QUANTITY_TEXT,           /* const char *, which may be NULL */
    QUANTITY_COUNT,          /* uint64_t */
    QUANTITY_COST,           /* uint64_t in the unit */
    QUANTITY_CALL_COST,      /* likewise, but people see none where the count at `base` is 0 */
    QUANTITY_SHARE,          /* a cost, shown as a percentage of the whole */
    QUANTITY_SIGNED,         /* int64_t */
    QUANTITY_REAL,           /* double */
    QUANTITY_PERCENT,        /* double */
    QUANTITY_COUNT_CHANGE,   /* from the count at `base` */
    QUANTITY_COST_CHANGE,    /* from the cost at `base` */
    QUANTITY_PERCENT_CHANGE, /* likewise */
};

struct column {
    const char *key;     /* for programs; NULL leaves the column out for them */
    const char *heading; /* for people; likewise */
    enum quantity quantity;
    unsigned spare; /* a narrow terminal loses the highest first, and among equals the last */
    size_t offset;
    size_t base;
};

/* How a row of a comparison looks to people. */
struct row_look {
    enum style style;
    const char *novelty; /* "new" or "gone", in place of a change in percent; or NULL */
    const char *remark;  /* a line under the row on a terminal; or NULL */
};

enum {
    COLUMN_LIMIT = 24
};

struct table {
    const char *key;     /* of the table, in JSON */
    const char *row_key; /* of one of its rows, in CSV; see table_set_write_csv() */
    GArray *rows;        /* borrowed */
    struct column columns[COLUMN_LIMIT];
    size_t column_count;
    struct unit unit;
    uint64_t whole;
    bool has_looks; /* each row starts with a struct row_look */
};

/* Several tables, and a paragraph of plain text about them. */
struct table_set {
    const struct table *tables;
    size_t table_count;
    const char *json_members; /* what JSON has in place of the paragraph */
    const char *paragraph;
};

void table_add_column(struct table *table, struct column column);
/* `columns` end with one that has neither a key nor a heading. */
void table_add_columns(struct table *table, const struct column *columns);
/* Adds a column of integers, unless that column is 0 in every row. */
void table_add_column_if_used(struct table *table, struct column column);
/* Makes a column the last that a narrow terminal loses. */
void table_keep(struct table *table, const char *key);
/* Leaves a column out for people. */
void table_hide(struct table *table, const char *key);
/* Leaves a column out for people and for programs. */
void table_remove(struct table *table, const char *key);

const struct row_look *table_look(const struct table *table, size_t row);

/* A cell in full, as JSON and CSV want it. Text goes through `escape`. False, with nothing added,
 * where the cell has no value. */
bool table_add_exact(GString *out, const struct table *table, size_t row,
                     const struct column *column, escape_function *escape);
/* A cell for people: rounded and grouped, with the unit of a time. The cell is not escaped. */
void table_add_readable(GString *out, const struct table *table, size_t row,
                        const struct column *column);

#endif
