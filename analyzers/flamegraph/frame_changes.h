/* What a flame graph adds when it is coloured by change. Unless said otherwise, it is SVG. */
#ifndef ANALYZERS_FLAMEGRAPH_FRAME_CHANGES_H
#define ANALYZERS_FLAMEGRAPH_FRAME_CHANGES_H

#include "analyzers/flamegraph/stack_changes.h"

/* Red where a frame's own cost grew and blue where it shrank, deepest for the largest change. */
void frame_add_change_colour(GString *out, const struct stack_changes *changes, uint32_t number);
/* Lines for its tooltip, each after a newline. */
void frame_add_change_lines(GString *out, const struct stack_changes *changes, uint32_t number);

/* How the total moved, as plain text. */
void stack_changes_add_movement(GString *out, const struct stack_changes *changes);
/* Of the earlier run, after a space. */
void stack_changes_add_caveats(GString *out, const struct stack_changes *changes);
void stack_changes_add_legend(GString *out, const struct stack_changes *changes, int y);

#endif
