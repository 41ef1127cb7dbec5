/* Users' text stays text: one function for each output language. Each appends valid UTF-8 to out.
 * Characters that a terminal or a parser would act on are spelled out, as in \n and \x1b. */
#ifndef ANALYZERS_TEXT_ESCAPE_H
#define ANALYZERS_TEXT_ESCAPE_H

#include <stdbool.h>

#include "decoder/base/names.h"

typedef void escape_function(GString *out, const char *text);

void escape_terminal(GString *out, const char *text);
/* A JSON string with its quotes. A parser reads `text` back unchanged. */
void escape_json(GString *out, const char *text);
/* For content, and for attributes in double quotes. */
void escape_xml(GString *out, const char *text);
/* One field. A leading apostrophe keeps spreadsheets from taking it for a formula. */
void escape_csv(GString *out, const char *text);
/* Inline text, also within a table. */
void escape_markdown(GString *out, const char *text);
/* One frame. The format has no escapes, so a semicolon becomes U+FF1B, its full-width form, and a
 * space before a final number U+2423. */
void escape_folded(GString *out, const char *text);

/* Defuses what a CI service would obey in text that is escaped already. A writer does so itself. */
void escape_ci_commands(GString *text, bool is_line_start);

/* A table of names in escaped form, for outputs that repeat them for every event. */
struct escaped_names {
    const struct names *names;
    escape_function *escape;
    GString *texts;
    GArray *ends; /* of size_t; a name starts where the one before it ends */
};

void escaped_names_init(struct escaped_names *escaped, const struct names *names,
                        escape_function *escape_name);
void escaped_names_finish(struct escaped_names *escaped);
void escaped_names_add_to(struct escaped_names *escaped, GString *out, uint32_t number);

#endif
