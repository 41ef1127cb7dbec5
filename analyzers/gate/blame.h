/* Explains a judgement: where its labels are, which functions grew, and why its runs differ. */
#ifndef ANALYZERS_GATE_BLAME_H
#define ANALYZERS_GATE_BLAME_H

#include "analyzers/gate/judgement.h"
#include "analyzers/growth/growth.h"

/* Sets the paths of the labels that moved, the first `top` functions, and the variation. */
bool blame_explain(struct judgement *judgement, size_t top, GError **error);

/* The function that answers for a regression, or NULL. */
static inline const struct function_change *blame_of(const struct judgement *judgement)
{
    return judgement->has_regressed && !judgement->updates
               ? function_changes_lead(judgement->functions)
               : NULL;
}

#endif
