/* What a new profile says of where it came from. No doubt about the inputs may get lost on the way,
 * or a copy would pass where they would not. */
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

/* Other facts than the doubts and the conditions are about one process, and may name its files.
 * They are dropped unless it `keeps_all_facts`. */
void provenance_add_profile(struct provenance *provenance, const struct profile *profile,
                            bool keeps_all_facts, struct builder *builder);

/* `edits` are what was done this time, or NULL. */
void provenance_write(struct provenance *provenance, const struct data_quality *data_quality,
                      bool is_truncated, const char *edits, struct builder *builder);

/* Says that the new profile's costs are what this profile's are. */
void provenance_write_costs(const struct profile *profile, struct builder *builder);

/* All of the above, for a builder that takes the place of one profile which has been read. */
void provenance_copy(const struct profile *profile, struct builder *builder);

#endif
