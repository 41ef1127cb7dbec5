/* How measureme's `summarize` spells durations, and lays out its tables and its artifact sizes.
 * A cost that is not a time is spelled as a whole number with its unit. */
#ifndef ANALYZERS_MEASUREME_NOTATION_H
#define ANALYZERS_MEASUREME_NOTATION_H

#include <stdint.h>

#include "analyzers/text/writer.h"
#include "decoder/model/model.h"

/* "1.23ms" */
void notation_add_rounded(GString *out, uint64_t cost, const struct unit *unit);
/* "1.2345ms" */
void notation_add_exact(GString *out, uint64_t cost, const struct unit *unit);
/* {"secs":1,"nanos":2}, whatever the unit. */
void notation_add_json(GString *out, uint64_t cost);

/* How many bytes a label takes in a table. */
size_t notation_label_size(const char *label);
/* The label, a space, and dots as far as `size` bytes. */
void notation_add_dotted(GString *out, const char *label, size_t size);

/* A table in a frame of ASCII. Each cell is asked for twice, so that none is kept. */
struct grid {
    const char *const *headings; /* NULL leaves a column out */
    size_t column_count;
    size_t row_count;
    void (*add_cell)(GString *out, const void *context, size_t row, size_t column);
    const void *context;
};

void grid_write(const struct grid *grid, struct writer *writer);

struct artifact {
    const char *label;
    int64_t size;
};

void artifacts_write(const GArray *artifacts, const char *heading, struct writer *writer);
/* The member "artifact_sizes", with each size under `key`. */
void artifacts_write_json(const GArray *artifacts, const char *key, struct writer *writer);

#endif
