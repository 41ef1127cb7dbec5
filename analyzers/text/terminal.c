#include "analyzers/text/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"

enum {
    USUAL_WIDTH = 80
};

static size_t find_width(int descriptor)
{
    const char *columns = g_getenv("COLUMNS");
    guint64 asked;
    if (columns && g_ascii_string_to_unsigned(columns, 10, 1, UINT16_MAX, &asked, NULL))
        return (size_t)asked;
    struct winsize window = {0};
    return ioctl(descriptor, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col
                                                                        : USUAL_WIDTH;
}

struct terminal terminal_of(FILE *file)
{
    int descriptor = file ? fileno(file) : -1;
    if (descriptor < 0 || !isatty(descriptor))
        return (struct terminal){0};
    const char *no_colour = g_getenv("NO_COLOR");
    return (struct terminal){
        .width = find_width(descriptor),
        .has_colour = !(no_colour && *no_colour) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
    };
}

void terminal_add_styled(GString *out, const struct terminal *terminal, enum style style,
                         const char *text)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "\033[1m",   [STYLE_FAINT] = "\033[2m",   [STYLE_RED] = "\033[31m",
        [STYLE_GREEN] = "\033[32m", [STYLE_YELLOW] = "\033[33m",
    };
    bool is_styled = terminal->has_colour && style != STYLE_PLAIN;
    text_add(out, is_styled ? codes[style] : "");
    text_add(out, text);
    text_add(out, is_styled ? "\033[0m" : "");
}

void terminal_add_paragraph(GString *out, const struct terminal *terminal, const char *text)
{
    g_autoptr(GString) escaped = g_string_new(NULL);
    escape_terminal(escaped, text);
    g_auto(GStrv) words = g_strsplit(escaped->str, " ", -1);
    size_t column = 0;
    for (char **word = words; *word; word++) {
        size_t width = text_width(*word);
        if (word > words) {
            bool is_full = terminal->width && column + 1 + width > terminal->width;
            text_add(out, is_full ? "\n" : " ");
            column = is_full ? 0 : column + 1;
        }
        text_add(out, *word);
        column += width;
    }
    text_add(out, "\n");
}
