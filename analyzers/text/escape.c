#include "analyzers/text/escape.h"

#include "analyzers/text/text.h"
#include "recorder/os/ci_commands.h"

enum language {
    TERMINAL = 0,
    JSON = 1,
    XML = 2,
    CSV = 4,
    MARKDOWN = 8,
    FOLDED = 16
};

/* The languages in which a printable ASCII character means something. */
static const uint8_t meanings[0x80] = {
    ['"'] = JSON | XML | CSV, ['\\'] = JSON | MARKDOWN, ['<'] = XML | MARKDOWN,
    ['>'] = XML | MARKDOWN,   ['&'] = XML | MARKDOWN,   ['`'] = MARKDOWN,
    ['*'] = MARKDOWN,         ['_'] = MARKDOWN,         ['['] = MARKDOWN,
    [']'] = MARKDOWN,         ['|'] = MARKDOWN,         ['~'] = MARKDOWN,
    ['$'] = MARKDOWN,         [';'] = FOLDED,           ['#'] = JSON | XML,
};

/* Controls, line separators, changes of direction, and the two characters that XML forbids. */
static bool is_hidden(gunichar character)
{
    return character < 0x20 || (character >= 0x7F && character < 0xA0) ||
           (character >= 0x2028 && character <= 0x202E) ||
           (character >= 0x2066 && character <= 0x2069) || character == 0xFFFE ||
           character == 0xFFFF;
}

static void spell_hidden(GString *out, gunichar character, enum language language)
{
    if (language == CSV && character == '\n')
        text_add(out, "\n");
    else if (character == '\n')
        text_add(out, "\\n");
    else if (character == '\r')
        text_add(out, "\\r");
    else if (character == '\t')
        text_add(out, "\\t");
    else if (language == JSON || character > 0xFF)
        g_string_append_printf(out, "\\u%04x", character);
    else
        g_string_append_printf(out, "\\x%02x", character);
}

static const char *entity_of(char character)
{
    switch (character) {
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '&':
        return "&amp;";
    default:
        return "&quot;";
    }
}

static void spell_meaningful(GString *out, const char *text, const char *at, enum language language)
{
    bool is_inside_word = at > text && g_ascii_isalnum(at[-1]) && g_ascii_isalnum(at[1]);
    if (*at == '#') {
        /* struct writer would defuse a CI command's marker with a backslash, which changes the
         * value. */
        const bool is_marker =
            mmrec_ci_marker_length(at, at + strnlen(at, MMREC_CI_LONGEST_MARKER));
        text_add(out, !is_marker ? "#" : language == JSON ? "\\u0023" : "&#35;");
    } else if (language == FOLDED) {
        text_add(out, "；");
    } else if (language == CSV) {
        text_add(out, "\"\"");
    } else if (language != JSON && meanings[(unsigned char)*at] & XML) {
        text_add(out, entity_of(*at));
    } else {
        if (*at != '_' || !is_inside_word)
            text_add(out, "\\");
        text_add_bytes(out, at, 1);
    }
}

static inline bool is_plain(char byte, enum language language)
{
    return byte >= ' ' && byte <= '~' && !(meanings[(unsigned char)byte] & language);
}

static void escape(GString *out, const char *text, enum language language)
{
    for (const char *at = text;;) {
        const char *run = at;
        while (is_plain(*at, language))
            at++;
        text_add_bytes(out, run, (size_t)(at - run));
        if (!*at)
            return;
        gunichar character = g_utf8_get_char(at);
        const char *next = g_utf8_find_next_char(at, NULL);
        if (is_hidden(character))
            spell_hidden(out, character, language);
        else if (character < 0x80)
            spell_meaningful(out, text, at, language);
        else
            text_add_bytes(out, at, (size_t)(next - at));
        at = next;
    }
}

void escape_terminal(GString *out, const char *text)
{
    escape(out, text, TERMINAL);
}

static void add_piece(void *out, const char *text, size_t size)
{
    text_add_bytes(out, text, size);
}

void escape_ci_commands(GString *text, bool is_line_start)
{
    g_autofree char *given = g_strdup(text->str);
    mmrec_ci_defuse(given, strlen(given), is_line_start, add_piece, g_string_truncate(text, 0));
}

/* Signed, so that the bytes beyond ASCII are below a space. */
typedef signed char chunk __attribute__((vector_size(16)));

static inline bool copy_if_plain_in_json(char *to, const char *from)
{
    chunk bytes;
    uint64_t halves[2];
    memcpy(&bytes, from, sizeof bytes);
    const chunk marks =
        (bytes < ' ') | (bytes == 0x7F) | (bytes == '"') | (bytes == '\\') | (bytes == '#');
    memcpy(halves, &marks, sizeof halves);
    if (halves[0] | halves[1])
        return false;
    memcpy(to, &bytes, sizeof bytes);
    return true;
}

/* Traces and dumps come here for every argument, and nearly all need no escape. */
void escape_json(GString *out, const char *text)
{
    const size_t length = strlen(text);
    char *copy = text_reserve(out, 1 + length);
    *copy++ = '"';
    size_t plain = 0;
    while (plain + sizeof(chunk) <= length && copy_if_plain_in_json(copy + plain, text + plain))
        plain += sizeof(chunk);
    const size_t last = length - sizeof(chunk);
    if (plain && plain > last && copy_if_plain_in_json(copy + last, text + last))
        plain = length;
    text_commit(out, 1 + plain);
    if (plain < length)
        escape(out, text + plain, JSON);
    text_add(out, "\"");
}

void escape_xml(GString *out, const char *text)
{
    escape(out, text, XML);
}

void escape_csv(GString *out, const char *text)
{
    const char *quote = strpbrk(text, "\",;\n") ? "\"" : "";
    text_add(out, quote);
    if (strspn(text + strspn(text, " \n"), "=+-@"))
        text_add(out, "'");
    escape(out, text, CSV);
    text_add(out, quote);
}

void escape_markdown(GString *out, const char *text)
{
    escape(out, text, MARKDOWN);
}

void escape_folded(GString *out, const char *text)
{
    escape(out, text, FOLDED);
    /* flamegraph.pl would take a number after the last space for the cost in an earlier run. */
    const char *space = strrchr(text, ' ');
    if (space && g_ascii_isdigit(space[1]) && !space[1 + strspn(space + 1, "0123456789.")]) {
        g_string_truncate(out, out->len - strlen(space));
        text_add(out, "␣");
        text_add(out, space + 1);
    }
}

void escaped_names_init(struct escaped_names *escaped, const struct names *names,
                        escape_function *escape_name)
{
    *escaped = (struct escaped_names){names, escape_name, g_string_new(NULL),
                                      g_array_new(false, true, sizeof(size_t))};
    g_array_set_size(escaped->ends, 1);
}

void escaped_names_finish(struct escaped_names *escaped)
{
    g_string_free(escaped->texts, true);
    g_array_unref(escaped->ends);
}

void escaped_names_add_to(struct escaped_names *escaped, GString *out, uint32_t number)
{
    while (G_UNLIKELY(escaped->ends->len <= number + 1)) {
        escaped->escape(escaped->texts, names_text(escaped->names, escaped->ends->len - 1));
        g_array_append_val(escaped->ends, escaped->texts->len);
    }
    const size_t *bounds = &g_array_index(escaped->ends, size_t, number);
    text_add_bytes(out, escaped->texts->str + bounds[0], bounds[1] - bounds[0]);
}
