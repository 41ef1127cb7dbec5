/* Several grids and what is said about their runs, in each of a summary's formats. */
#ifndef ANALYZERS_COMPARE_GRID_SHEET_H
#define ANALYZERS_COMPARE_GRID_SHEET_H

#include "analyzers/compare/grid.h"

struct grid_sheet {
    const struct grid *grids; /* CSV has only the first */
    const char *const *keys;  /* of the grids, in JSON */
    size_t count;
    const char *json_members; /* what JSON has in place of the paragraph */
    const char *paragraph;
};

void grid_sheet_write(struct writer *writer, const struct grid_sheet *sheet,
                      enum mmprof_summary_format format);

/* An object with the run's name, total and coverage. */
void run_add_json(GString *out, const struct run *run);
/* If its figures are not whole, sentences that name the run and say so, after a space. */
void run_add_caveats(GString *out, const struct run *run);

#endif
