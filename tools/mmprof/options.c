/* The kinds of value that several verbs' options take. */
#include "tools/mmprof/options.h"

#include "recorder/options.h"

void label_options_finish(struct label_options *options)
{
    g_strfreev(options->kept);
    g_strfreev(options->excluded);
}

bool option_parse_count(const char *option, const char *text, uint64_t *count, GError **error)
{
    guint64 number = *count;
    if (text && !g_ascii_string_to_unsigned(text, 10, 1, UINT64_MAX, &number, NULL))
        return FAIL_USAGE(error, "%s takes a whole number from 1, not '%s'", option, text);
    *count = number;
    return true;
}

bool option_parse_percent(const char *option, const char *text, double *percent, GError **error)
{
    if (!text)
        return true;
    char *end;
    *percent = g_ascii_strtod(text, &end);
    if (end == text || (*end && strcmp(end, "%") != 0) || !(*percent >= 0 && *percent <= 100))
        return FAIL_USAGE(error, "%s takes a number from 0 to 100, not '%s'", option, text);
    return true;
}

bool option_parse_size(const char *option, const char *text, uint64_t *size, GError **error)
{
    return !text || mmrec_parse_size(text, size) ||
           FAIL_USAGE(error, "%s takes a size such as 500K or 20M, not '%s'", option, text);
}

bool option_parse_cost(const char *option, const char *text, struct inputs *inputs, uint64_t *cost,
                       GError **error)
{
    static const struct {
        const char *suffix;
        double scale;
    } units[] = {{"", 1},     {"ns", 1},   {"us", 1e3}, {"µs", 1e3},
                 {"μs", 1e3}, {"ms", 1e6}, {"s", 1e9}};
    if (!text)
        return true;
    char *end;
    const double number = g_ascii_strtod(text, &end);
    const char *suffix = end + (*end == ' ');
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        const double rounded = number * units[i].scale + 0.5;
        if (end == text || strcmp(suffix, units[i].suffix) != 0 || number < 0 ||
            !(rounded < 0x1p63))
            continue;
        *cost = (uint64_t)rounded;
        if (*suffix)
            inputs->option_in_time = option;
        return true;
    }
    return FAIL_USAGE(error,
                      "%s takes a time such as 250us, 1.5ms or 2s, or a number in the profile's "
                      "unit, not '%s'",
                      option, text);
}
