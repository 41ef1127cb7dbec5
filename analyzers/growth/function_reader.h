/* Adds up a profile's exact counts or samples by the function that answers for them. */
#ifndef ANALYZERS_GROWTH_FUNCTION_READER_H
#define ANALYZERS_GROWTH_FUNCTION_READER_H

#include "analyzers/growth/function_costs.h"

/* Names the library functions that keep their own cost, which is otherwise their caller's. */
struct function_choice {
    bool (*keeps)(void *context, const char *name); /* or NULL */
    void *context;
    bool needs_totals; /* for run_read_functions(), since those take one more pass */
};

/* The profile's costs have stacks. Fails as a profile_visitor does. */
bool function_costs_add_profile(struct function_costs *costs, struct profile *profile,
                                const struct function_choice *choice, GError **error);

#endif
