/* Says where a label is called from. */
#ifndef ANALYZERS_COMPARE_CALL_PATHS_H
#define ANALYZERS_COMPARE_CALL_PATHS_H

#include "analyzers/costs/stacks.h"

/* "program > outer > inner". Of a deep stack, only the innermost frames follow an ellipsis. */
void text_add_call_path(GString *out, const struct stacks *stacks, uint32_t node);

/* For each of the stacks' labels, the node below a program in which it has the largest self cost,
 * or NO_NODE. The caller frees the array. */
uint32_t *stacks_find_heaviest(const struct stacks *stacks);

#endif
