/* Writes the inputs again as one .mm_profdata file, with what an edit leaves of them. */
#ifndef ANALYZERS_EDIT_EDIT_H
#define ANALYZERS_EDIT_EDIT_H

#include "analyzers/text/writer.h"
#include "decoder/input/inputs.h"

/* What to change. An edit that is all zero changes nothing. Threads and times are chosen on the
 * inputs. */
struct edit {
    uint64_t event_limit; /* keeps the first so many of each profile */
    const char *const *labels;
    const char *const *excluded_labels;
    bool drops_arguments; /* and the command line */
    bool drops_command_line;
    const char *command_line; /* in place of the one that is dropped, or NULL */
    bool is_in_place;         /* so the input must be in the output's format, and keep an event */
};

/* Fails for a finished call graph, whose costs the format cannot hold. */
bool edit_write(struct inputs *inputs, const struct edit *edit, struct writer *writer,
                GError **error);

/* Copies one profile as its side file completes it. Any other inputs are written again unedited,
 * which leaves out whatever was damaged. */
bool edit_recover(struct inputs *inputs, struct writer *writer, GError **error);

#endif
