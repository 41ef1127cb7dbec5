/* GLib parses the options, but knows neither "-n10" nor "-n=10", and may leave a "--" among the
 * operands. So GLib is given only the words before "--", with short options split from their
 * values. */
#include "tools/mmprof/cli/options.h"

#include <inttypes.h>
#include <string.h>

#include "analyzers/gate/policy.h"
#include "analyzers/mmprof.h"
#include "recorder/lanes/options.h"

static bool takes_value(const char *word, const GOptionEntry *const *tables)
{
    if (word[0] != '-' || !word[1])
        return false;
    for (; *tables; tables++)
        for (const GOptionEntry *option = *tables; option->long_name; option++)
            if (word[1] == '-' ? strcmp(word + 2, option->long_name) == 0
                               : word[1] == option->short_name)
                return option->arg != G_OPTION_ARG_NONE;
    return false;
}

/* Returns the words after "--". */
static char **spell_out(GPtrArray *copies, char **words, const GOptionEntry *const *tables)
{
    for (; *words && strcmp(*words, "--") != 0; words++) {
        const char *word = *words;
        const bool has_value = takes_value(word, tables);
        if (has_value && word[1] != '-' && word[2]) {
            g_ptr_array_add(copies, g_strndup(word, 2));
            g_ptr_array_add(copies, g_strdup(word + 2 + (word[2] == '=')));
            continue;
        }
        g_ptr_array_add(copies, g_strdup(word));
        if (has_value && words[1])
            g_ptr_array_add(copies, g_strdup(*++words));
    }
    return *words ? words + 1 : words;
}

static char **end_list(GPtrArray *words)
{
    g_ptr_array_add(words, NULL);
    return (char **)g_ptr_array_free(words, false);
}

static void add_copies(GPtrArray *copies, char **words)
{
    for (; *words; words++)
        g_ptr_array_add(copies, g_strdup(*words));
}

bool options_parse(char ***words, const GOptionEntry *const *tables, const struct help *help,
                   GError **error)
{
    g_autofree char *examples = g_strconcat("Examples:\n", help->examples, NULL);
    g_autoptr(GOptionContext) context = g_option_context_new(help->operands);
    g_set_prgname(help->name);
    g_option_context_set_summary(context, help->summary);
    g_option_context_set_description(context, examples);
    for (const GOptionEntry *const *table = tables; *table; table++)
        g_option_context_add_main_entries(context, *table, NULL);

    GPtrArray *copies = g_ptr_array_new();
    char **after_dashes = spell_out(copies, *words, tables);
    g_auto(GStrv) before_dashes = end_list(copies);
    if (!g_option_context_parse_strv(context, &before_dashes, error))
        return false;
    copies = g_ptr_array_new();
    add_copies(copies, before_dashes);
    add_copies(copies, after_dashes);
    g_strfreev(*words);
    *words = end_list(copies);
    return true;
}

bool word_asks_for_help(const char *word)
{
    return word && g_strv_contains((const char *const[]){"--help", "-h", "help", NULL}, word);
}

const char *const table_formats[] = {
    [MMPROF_SUMMARY_TABLE] = "table",
    [MMPROF_SUMMARY_JSON] = "json",
    [MMPROF_SUMMARY_CSV] = "csv",
    [MMPROF_SUMMARY_MARKDOWN] = "markdown",
    NULL,
};

void label_options_finish(struct label_options *options)
{
    g_strfreev(options->kept);
    g_strfreev(options->excluded);
}

char *option_list_choices(const char *const *choices)
{
    GString *list = g_string_new(choices[0]);
    for (size_t i = 1; choices[i]; i++)
        g_string_append_printf(list, "%s%s", choices[i + 1] ? ", " : " or ", choices[i]);
    return g_string_free(list, false);
}

bool option_parse_choice(const char *option, const char *text, const char *const *choices,
                         unsigned *index, GError **error)
{
    for (*index = 0; choices[*index]; ++*index)
        if (!text || g_ascii_strcasecmp(text, choices[*index]) == 0)
            return true;
    g_autofree char *list = option_list_choices(choices);
    return FAIL_USAGE(error, "%s takes %s, not '%s'", option, list, text);
}

/* UINT64_MAX is refused, because a baseline cannot hold it. */
static bool read_number(const char *text, uint64_t least, uint64_t *number)
{
    guint64 parsed;
    if (!g_ascii_string_to_unsigned(text, 10, least, UINT64_MAX - 1, &parsed, NULL))
        return false;
    *number = parsed;
    return true;
}

bool option_parse_number(const char *option, const char *text, uint64_t least, uint64_t *number,
                         GError **error)
{
    return !text || read_number(text, least, number) ||
           FAIL_USAGE(error, "%s takes a whole number from %" PRIu64 ", not '%s'", option, least,
                      text);
}

bool option_parse_top(const char *text, size_t *top, GError **error)
{
    uint64_t number = *top;
    if (!option_parse_number("--top", text, 1, &number, error))
        return false;
    *top = (size_t)MIN(number, SIZE_MAX);
    return true;
}

bool option_parse_percent(const char *option, const char *text, double *percent, GError **error)
{
    struct limit limit;
    if (!text)
        return true;
    if (!limit_parse_threshold(&limit, text) || limit.threshold > 100 * THRESHOLD_PERCENT)
        return FAIL_USAGE(error, "%s takes %s, not '%s'", option, PERCENTAGE_FORM(100), text);
    *percent = (double)limit.threshold / THRESHOLD_PERCENT;
    return true;
}

bool option_parse_size(const char *option, const char *text, uint64_t *size, GError **error)
{
    return !text || mmrec_parse_size(text, size) ||
           FAIL_USAGE(error, "%s takes a size such as 500K or 20M, not '%s'", option, text);
}

static bool read_time(const char *text, uint64_t *nanoseconds)
{
    static const struct {
        const char *suffix;
        double scale;
    } units[] = {{"ns", 1}, {"us", 1e3}, {"µs", 1e3}, {"μs", 1e3}, {"ms", 1e6}, {"s", 1e9}};
    char *end;
    const double number = g_ascii_strtod(text, &end);
    if (end == text || end != text + strspn(text, "0123456789."))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        const double rounded = number * units[i].scale + 0.5;
        if (g_ascii_strcasecmp(end + (*end == ' '), units[i].suffix) == 0 && rounded < 0x1p63) {
            *nanoseconds = (uint64_t)rounded;
            return true;
        }
    }
    return false;
}

bool option_parse_time(const char *option, const char *text, uint64_t *time, GError **error)
{
    return !text || read_number(text, 0, time) || read_time(text, time) ||
           FAIL_USAGE(error,
                      "%s takes a time such as 250us, 1.5ms or 2s, or a whole number of "
                      "nanoseconds, not '%s'",
                      option, text);
}

bool option_parse_cost(const char *option, const char *text, struct inputs *inputs, uint64_t *cost,
                       GError **error)
{
    if (!text || read_number(text, 0, cost))
        return true;
    inputs->option_in_time = option;
    return read_time(text, cost) ||
           FAIL_USAGE(error,
                      "%s takes a time such as 250us, 1.5ms or 2s, or a whole number in the "
                      "profile's unit, not '%s'",
                      option, text);
}
