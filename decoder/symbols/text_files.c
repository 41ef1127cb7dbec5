/* Reads perf maps, marker files and kallsyms, whose lines are all numbers and then a name. */
#include "decoder/symbols/text_files.h"

#include "decoder/base/lines.h"
#include "decoder/symbols/recording.h"

#define BLANKS " \t"

enum {
    MOST_LINES_REPORTED = 5
};

struct line_reader {
    struct lines lines;
    const char *path;
    const char *form; /* of a good line */
    struct names *warnings;
    size_t malformed;
};

/* Takes a number and the blanks around it. Something must follow. */
static bool take_number(char **at, unsigned base, uint64_t *number)
{
    char *start = *at + strspn(*at, BLANKS), *end;
    if (!g_ascii_isxdigit(*start))
        return false;
    errno = 0;
    *number = g_ascii_strtoull(start, &end, base);
    *at = end + strspn(end, BLANKS);
    return errno == 0 && *at > end && **at;
}

static void reject_line(struct line_reader *reading)
{
    if (++reading->malformed <= MOST_LINES_REPORTED)
        warnings_add(reading->warnings, "%s: line %zu is left out, since it is not %s, in UTF-8",
                     reading->path, reading->lines.number, reading->form);
}

/* The name on the next line that starts with two numbers, or NULL at the end. */
static const char *next_entry(struct line_reader *reading, unsigned base, uint64_t *first,
                              uint64_t *second)
{
    for (char *at; (at = lines_next(&reading->lines)); reject_line(reading))
        if (take_number(&at, base, first) && take_number(&at, base, second))
            return at;
    if (reading->malformed > MOST_LINES_REPORTED)
        warnings_add(reading->warnings, "%s: %zu malformed lines are left out in all",
                     reading->path, reading->malformed);
    return NULL;
}

GArray *perf_map_parse(char *text, size_t size, const char *path, struct names *warnings)
{
    struct line_reader reading = {
        .path = path, .form = "ADDRESS SIZE NAME with hexadecimal numbers", .warnings = warnings};
    lines_init(&reading.lines, text, size);
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct listed_code));
    struct listed_code code = {.module = path};
    while ((code.name = next_entry(&reading, 16, &code.start, &code.size)))
        g_array_append_val(list, code);
    return list;
}

GArray *marker_file_parse(char *text, size_t size, const char *path, struct names *warnings)
{
    struct line_reader reading = {
        .path = path, .form = "START END NAME with rising nanoseconds", .warnings = warnings};
    lines_init(&reading.lines, text, size);
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(struct marker_span));
    for (struct marker_span span; (span.name = next_entry(&reading, 10, &span.start, &span.end));) {
        if (span.start <= span.end)
            g_array_append_val(spans, span);
        else
            reject_line(&reading);
    }
    return spans;
}

/* These only mark where code ends. */
static bool is_end_of_text(const char *name)
{
    return strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0;
}

GArray *kallsyms_parse(char *text, size_t size)
{
    struct lines lines;
    lines_init(&lines, text, size);
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct listed_code));
    for (char *at; (at = lines_next(&lines));) {
        struct listed_code code = {0};
        /* To those who may not see them, all addresses are 0. Names with $ are Arm's markers. */
        if (!take_number(&at, 16, &code.start) || !code.start || at[1] != ' ' || at[2] == '$')
            continue;
        char *module = strchr(at, '\t');
        if (module) {
            *module = '\0';
            code.module = module + 1;
        }
        if (strchr("TtWw", at[0]) && at[2] && !is_end_of_text(at + 2))
            code.name = at + 2;
        g_array_append_val(list, code);
    }
    listed_code_sort(list);

    /* Of several symbols at one address all but the last are empty, as they are to perf. */
    struct listed_code *items = (void *)list->data;
    guint kept = 0;
    for (guint i = 0; i < list->len; i++) {
        const bool has_next =
            i + 1 < list->len && g_strcmp0(items[i].module, items[i + 1].module) == 0;
        items[i].size = has_next ? items[i + 1].start - items[i].start : 0;
        if (items[i].name)
            items[kept++] = items[i];
    }
    return g_array_set_size(list, kept);
}
