/* mmprof summarize: the cost of each label, as a table. */
#include "analyzers/summary_sheet.h"
#include "tools/mmprof/verbs.h"

static const char *const formats[] = {
    [MMPROF_SUMMARY_TABLE] = "table",
    [MMPROF_SUMMARY_JSON] = "json",
    [MMPROF_SUMMARY_CSV] = "csv",
    [MMPROF_SUMMARY_MARKDOWN] = "markdown",
    NULL,
};

static const char *const sort_keys[] = {
    [MMPROF_SORT_SELF] = "self",   [MMPROF_SORT_TOTAL] = "total",
    [MMPROF_SORT_COUNT] = "count", [MMPROF_SORT_MEAN] = "mean",
    [MMPROF_SORT_MIN] = "min",     [MMPROF_SORT_MAX] = "max",
    [MMPROF_SORT_LABEL] = "label", NULL,
};

static bool parse_top(const char *text, size_t *top, GError **error)
{
    guint64 number = 0;
    if (text && !g_ascii_string_to_unsigned(text, 10, 1, SIZE_MAX, &number, NULL))
        return FAIL_USAGE(error, "--top takes a whole number from 1, not '%s'", text);
    *top = (size_t)number;
    return true;
}

static bool parse_percent(const char *text, double *percent, GError **error)
{
    if (!text)
        return true;
    char *end;
    *percent = g_ascii_strtod(text, &end);
    if (end == text || (*end && strcmp(end, "%") != 0) || !(*percent >= 0 && *percent <= 100))
        return FAIL_USAGE(error, "--min-percent takes a number from 0 to 100, not '%s'", text);
    return true;
}

static bool parse_options(struct command *command, struct mmprof_summary_options *options,
                          GError **error)
{
    g_autofree char *sort = NULL;
    g_autofree char *top = NULL;
    g_autofree char *percent = NULL;
    const GOptionEntry entries[] = {
        {"sort", 's', 0, G_OPTION_ARG_FILENAME, &sort,
         "Sort by self (default), total, count, mean, min, max or label", "KEY"},
        {"top", 'n', 0, G_OPTION_ARG_FILENAME, &top, "Only the first N labels", "N"},
        {"min-percent", 'p', 0, G_OPTION_ARG_FILENAME, &percent,
         "Only labels whose self cost is at least P% of the total", "P"},
        {0},
    };
    unsigned sort_key;
    if (!command_parse(command, entries, error) ||
        !parse_choice("--sort", sort, sort_keys, &sort_key, error))
        return false;
    options->sort = (enum mmprof_sort)sort_key;
    return parse_top(top, &options->top, error) &&
           parse_percent(percent, &options->min_percent, error);
}

static bool run(struct command *command, GError **error)
{
    struct mmprof_summary_options options = {.size = sizeof options};
    if (!parse_options(command, &options, error) || !command_open(command, error))
        return false;
    struct summary summary;
    bool is_written = summary_init(&summary, &command->inputs, &options, error) &&
                      summary_write(&summary, (enum mmprof_summary_format)command->format,
                                    command->output.file, error);
    summary_finish(&summary);
    return is_written;
}

const struct verb summarize_verb = {
    .name = "summarize",
    .purpose = "Show the count, self cost and total cost of each label",
    .examples = "  mmprof summarize --top 10\n"
                "  mmprof summarize --sort total --thread 'worker*' --format csv -o run.csv run\n",
    .formats = formats,
    .run = run,
};
