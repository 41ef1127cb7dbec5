/* What a new profile says of where it came from. No doubt about the inputs may get lost on the way,
 * or a copy would pass where they would not. */
#ifndef ANALYZERS_EDIT_PROVENANCE_H
#define ANALYZERS_EDIT_PROVENANCE_H

#include "analyzers/compare/conditions.h"
#include "analyzers/edit/draft.h"

/* Each text is NULL until an input has it. */
struct provenance {
    bool has_folder;
    char *failure; /* the exit status of the command */
    char *earlier_edits;
    char *why_incomplete;
    char *why_invalid;
    char *conditions[CONDITION_COUNT];
    struct names warnings;
};

void provenance_init(struct provenance *provenance, const struct inputs *inputs);
void provenance_finish(struct provenance *provenance);

/* Any other facts are about one process, and may name its files. They go straight to `draft`, or
 * are dropped if that is NULL. */
void provenance_add_profile(struct provenance *provenance, const struct profile *profile,
                            struct draft *draft);

/* `edits` are what was done this time, or NULL. */
void provenance_write(struct provenance *provenance, const struct coverage *coverage,
                      bool is_truncated, const char *edits, struct draft *draft);

#endif
