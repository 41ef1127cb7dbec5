/* The metadata that a copied profile takes from its inputs. Every mark of an incomplete or
 * invalid input is carried over, or the gate would accept a copy of a run that it refuses. */
#ifndef ANALYZERS_EDIT_PROVENANCE_H
#define ANALYZERS_EDIT_PROVENANCE_H

#include "analyzers/compare/conditions.h"
#include "recorder/offline/builder.h"

/* Each text is NULL until an input has it. */
struct provenance {
    bool drops_command_line;
    bool has_folder;
    char *failure; /* the exit status of the command */
    char *earlier_edits;
    char *conditions[CONDITION_COUNT];
};

void provenance_init(struct provenance *provenance, const struct inputs *inputs);
void provenance_finish(struct provenance *provenance);

/* Facts other than the doubts and the conditions are about one process, and may name its files.
 * They are copied only with `keeps_all_facts`. */
void provenance_add_profile(struct provenance *provenance, const struct profile *profile,
                            bool keeps_all_facts, struct builder *builder);

/* `edits` are what was done this time, or NULL. */
void provenance_write(struct provenance *provenance, const struct data_quality *data_quality,
                      bool is_truncated, const char *edits, struct builder *builder);

/* Gives the new profile the unit and the cost source of `profile`. */
void provenance_write_costs(const struct profile *profile, struct builder *builder);

/* Copies all the metadata of `profile`, which has been read, to a builder that replaces it. */
void provenance_copy(const struct profile *profile, struct builder *builder);

#endif
