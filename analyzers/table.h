/* A table that is independent of its output format: columns that describe the members of an array
 * of structs. export/ has the formats. */
#ifndef ANALYZERS_TABLE_H
#define ANALYZERS_TABLE_H

#include "analyzers/escape.h"
#include "decoder/model.h"

enum quantity {
    QUANTITY_COUNT,  /* uint64_t */
    QUANTITY_COST,   /* uint64_t in the unit */
    QUANTITY_SHARE,  /* uint64_t, shown as a percentage of the whole */
    QUANTITY_SIGNED, /* int64_t */
    QUANTITY_REAL,   /* double */
    QUANTITY_TEXT,   /* const char *, which each format escapes as it does a label */
};

struct column {
    const char *key;     /* for programs */
    const char *heading; /* for people; NULL leaves the column out for them */
    enum quantity quantity;
    size_t offset;
};

enum {
    COLUMN_LIMIT = 24
};

struct table {
    const char *key;     /* of the table, for programs */
    const char *row_key; /* of one of its rows, likewise */
    const char *heading; /* of the labels */
    GArray *rows;        /* of structs whose first member is the label; borrowed */
    struct column columns[COLUMN_LIMIT];
    size_t column_count;
    struct unit unit;
    uint64_t whole;
    /* The keys of the columns that a narrow terminal loses first, ended by NULL; or NULL. After
     * them it loses columns from the right. */
    const char *const *spare_keys;
    bool has_whole_labels; /* only a terminal's width shortens them */
};

/* Several tables, and a paragraph of plain text about them. */
struct sheet {
    const struct table *tables;
    size_t table_count;
    const char *json_members; /* what JSON has in place of the paragraph */
    const char *paragraph;
};

void table_add_column(struct table *table, struct column column);
/* Only if the column, which holds integers, is not 0 in every row. */
void table_add_column_if_used(struct table *table, struct column column);

const char *table_label(const struct table *table, size_t row);
/* In full, as JSON and CSV want it. */
void table_add_exact(GString *out, const struct table *table, size_t row,
                     const struct column *column);
/* Rounded and grouped, with the unit of a time. */
void table_add_readable(GString *out, const struct table *table, size_t row,
                        const struct column *column);

typedef void number_format(GString *out, const struct table *table, size_t row,
                           const struct column *column);
/* Any cell: a number through one of the two above, which pass text over, or text through escape. */
void table_add_cell(GString *out, const struct table *table, size_t row,
                    const struct column *column, number_format *add_number,
                    escape_function *escape);

#endif
