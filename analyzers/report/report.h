/* Writes one self-contained HTML page about a run, and what changed since another:
 * web/page.html, filled in with the payload, the styles and the scripts. */
#ifndef ANALYZERS_REPORT_REPORT_H
#define ANALYZERS_REPORT_REPORT_H

#include "analyzers/compare/run.h"
#include "analyzers/text/writer.h"

struct report_options {
    const char *name;         /* of the inputs, as the user gave it */
    const char *title;        /* NULL for what was recorded */
    const struct run *before; /* to compare with, or NULL */
    bool has_command_line;
};

/* Reads the inputs several times. */
bool report_write(struct inputs *inputs, const struct report_options *options,
                  struct writer *writer, GError **error);

#endif
