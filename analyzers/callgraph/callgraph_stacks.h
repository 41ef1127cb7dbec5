/* Fills a call graph from stacks. */
#ifndef ANALYZERS_CALLGRAPH_CALLGRAPH_STACKS_H
#define ANALYZERS_CALLGRAPH_CALLGRAPH_STACKS_H

#include "analyzers/callgraph/callgraph.h"
#include "analyzers/costs/stacks.h"

/* Once for a graph. Programs are not functions, so what they call directly has no caller. */
void callgraph_add_stacks(struct callgraph *graph, const struct stacks *stacks);

#endif
