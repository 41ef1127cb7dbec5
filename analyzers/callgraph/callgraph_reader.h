/* Reads a call graph from any input. */
#ifndef ANALYZERS_CALLGRAPH_CALLGRAPH_READER_H
#define ANALYZERS_CALLGRAPH_CALLGRAPH_READER_H

#include "analyzers/callgraph/callgraph.h"

/* The graph is empty. */
bool callgraph_read(struct callgraph *graph, struct inputs *inputs, GError **error);

#endif
