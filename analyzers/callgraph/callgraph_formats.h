/* The formats that a closed call graph can be written in. */
#ifndef ANALYZERS_CALLGRAPH_CALLGRAPH_FORMATS_H
#define ANALYZERS_CALLGRAPH_CALLGRAPH_FORMATS_H

#include "analyzers/callgraph/callgraph.h"
#include "analyzers/text/writer.h"

/* The fill of the functions whose total is at least `percent`, and below any higher step. */
struct colour_step {
    double percent;
    const char *colour; /* letters and digits, or #rrggbb */
};

void callgraph_write_text(struct writer *writer, const struct callgraph *graph);
void callgraph_write_json(struct writer *writer, const struct callgraph *graph);
void callgraph_write_blame(struct writer *writer, const struct callgraph *graph);
/* `colours` is of struct colour_step, in any order. */
void callgraph_write_dot(struct writer *writer, const struct callgraph *graph,
                         const GArray *colours);

#endif
