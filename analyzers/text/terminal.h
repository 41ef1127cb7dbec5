/* What the terminal behind an output can show: how many columns, and whether colour. */
#ifndef ANALYZERS_TEXT_TERMINAL_H
#define ANALYZERS_TEXT_TERMINAL_H

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

/* All zero for a file or a pipe. */
struct terminal {
    size_t width;    /* COLUMNS, or else the window's */
    bool has_colour; /* unless NO_COLOR is set, or TERM is dumb */
};

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_FAINT,
    STYLE_RED,
    STYLE_GREEN,
    STYLE_YELLOW,
};

struct terminal terminal_of(FILE *file);

/* Appends text, which is escaped already, in a style if there is colour. */
void terminal_add_styled(GString *out, const struct terminal *terminal, enum style style,
                         const char *text);

/* Escapes plain text and appends it with a final newline, broken at spaces to fit the width. */
void terminal_add_paragraph(GString *out, const struct terminal *terminal, const char *text);

#endif
