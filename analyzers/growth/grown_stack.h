/* Finds the stack in which a function grew most: by comparing two recordings' stacks, or from the
 * totals of its callers where the costs before are a baseline's. */
#ifndef ANALYZERS_GROWTH_GROWN_STACK_H
#define ANALYZERS_GROWTH_GROWN_STACK_H

#include "analyzers/growth/growth.h"

/* For a function that grew. One of change->new_costs->stacks, or NO_STACK. */
uint32_t grown_stack_find(const struct function_change *change);

#endif
