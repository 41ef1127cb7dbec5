/* The tables of a comparison. Unlike those of table.h, they have text in any column, cells that
 * relate two figures, and a colour for each row. */
#ifndef ANALYZERS_COMPARE_GRID_H
#define ANALYZERS_COMPARE_GRID_H

#include "analyzers/compare/comparison.h"
#include "analyzers/terminal.h"
#include "analyzers/writer.h"

/* A cell shows the uint64_t at `offset` in its row, unless it says otherwise. */
enum cell_type {
    CELL_TEXT, /* a const char *, which may be NULL */
    CELL_COUNT,
    CELL_COST,
    CELL_PERCENT,        /* a double */
    CELL_COUNT_CHANGE,   /* from the figure at `base` */
    CELL_COST_CHANGE,    /* likewise */
    CELL_PERCENT_CHANGE, /* likewise; "new" or "gone" in such a row */
};

struct grid_column {
    const char *key;     /* for programs; NULL leaves the column out for them */
    const char *heading; /* for people; likewise */
    enum cell_type type;
    size_t offset;
    size_t base;
    size_t spare; /* a narrow terminal loses the highest first, and never 0 */
};

/* Every row starts with this. */
struct grid_row {
    enum style style;
    enum presence presence;
    const char *remark; /* a line under the row on a terminal; or NULL */
};

enum {
    GRID_COLUMN_LIMIT = 20
};

struct grid {
    struct grid_column columns[GRID_COLUMN_LIMIT];
    size_t column_count;
    GArray *rows;
    size_t row_count; /* that are written, from the first */
    struct unit unit;
};

/* Of all the rows. `columns` end with one that has neither a key nor a heading. */
struct grid grid_of(const struct grid_column *columns, GArray *rows, const struct unit *unit);
/* Leaves a column out for people. */
void grid_hide(struct grid *grid, const char *key);

const struct grid_row *grid_row(const struct grid *grid, size_t row);
/* Rounded and grouped, and not escaped. */
void grid_add_readable(GString *out, const struct grid *grid, size_t row,
                       const struct grid_column *column);

/* These two write nothing if there are no rows, and otherwise end with an empty line. */
void grid_write_terminal(struct writer *writer, const struct grid *grid);
void grid_write_markdown(struct writer *writer, const struct grid *grid);
/* A comma, and then a member of an object. */
void grid_write_json(struct writer *writer, const struct grid *grid, const char *key);
void grid_write_csv(struct writer *writer, const struct grid *grid);

/* For people: "+1.20 ms", "-3,000". */
void text_add_cost_change(GString *out, uint64_t before, uint64_t after, const struct unit *unit);
/* For people: "+2.10%". A small change gets more digits, so that it never reads as none. */
void text_add_percent_change(GString *out, uint64_t before, uint64_t after);
/* "100 to 103 instructions, +3 (+3.00%)". */
void text_add_movement(GString *out, uint64_t before, uint64_t after, const struct unit *unit);

#endif
