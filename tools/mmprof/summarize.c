/* mmprof summarize: the cost of each label, as a table. */
#include "analyzers/summary/summary_tables.h"
#include "tools/mmprof/verbs.h"

static const char *const sort_keys[] = {
    [MMPROF_SORT_SELF] = "self",
    [MMPROF_SORT_TOTAL] = "total",
    [MMPROF_SORT_COUNT] = "count",
    [MMPROF_SORT_MEAN] = "mean",
    [MMPROF_SORT_MIN] = "min",
    [MMPROF_SORT_MAX] = "max",
    [MMPROF_SORT_LABEL] = "label",
    [MMPROF_SORT_P50] = "p50",
    [MMPROF_SORT_P90] = "p90",
    [MMPROF_SORT_P99] = "p99",
    NULL,
};

/* What parsing leaves for the run to free. */
struct summarize_request {
    struct mmprof_summary_options options;
    struct label_options labels;
};

static bool parse_groups(const char *text, uint64_t *group_by, GError **error)
{
    const char *names[GROUP_KEY_COUNT + 1] = {0};
    for (size_t i = 0; i < GROUP_KEY_COUNT; i++)
        names[i] = grouping_keys[i].name;
    g_auto(GStrv) words = g_strsplit(text ? text : names[0], ",", -1);
    if (!*words)
        return FAIL_USAGE(error, "--by needs a key, such as label");
    for (char **word = words; *word; word++) {
        unsigned key;
        if (!option_parse_choice("--by", g_strstrip(*word), names, &key, error))
            return false;
        *group_by |= grouping_keys[key].bit;
    }
    return true;
}

static bool parse_options(struct invocation *invocation, struct summarize_request *request,
                          GError **error)
{
    struct mmprof_summary_options *options = &request->options;
    g_autofree char *by = NULL;
    g_autofree char *sort = NULL;
    g_autofree char *top = NULL;
    g_autofree char *percent = NULL;
    const GOptionEntry entries[] = {
        {"by", 'b', 0, G_OPTION_ARG_FILENAME, &by,
         "A row for each label (default), line, file, module, process, thread, kind or argument, "
         "or for several",
         "KEY[,KEY]"},
        LABEL_OPTION_ENTRIES(&request->labels),
        {"sort", 's', 0, G_OPTION_ARG_FILENAME, &sort,
         "Sort by self (default), total, count, mean, min, p50, p90, p99, max or label", "KEY"},
        {"top", 'n', 0, G_OPTION_ARG_FILENAME, &top, "Only the first N rows", "N"},
        {"min-percent", 'p', 0, G_OPTION_ARG_FILENAME, &percent,
         "Only rows whose self cost is at least this share of the total", "PERCENT"},
        {0},
    };
    unsigned sort_key;
    if (!invocation_parse(invocation, entries, error) ||
        !option_parse_choice("--sort", sort, sort_keys, &sort_key, error) ||
        !option_parse_top(top, &options->top, error))
        return false;
    options->sort = (enum mmprof_sort)sort_key;
    options->labels = (const char *const *)request->labels.kept;
    options->excluded_labels = (const char *const *)request->labels.excluded;
    return parse_groups(by, &options->group_by, error) &&
           option_parse_percent("--min-percent", percent, &options->min_percent, error);
}

static bool summarize(struct invocation *invocation, const struct mmprof_summary_options *options,
                      GError **error)
{
    struct summary summary;
    bool is_written = summary_init(&summary, &invocation->inputs, options, error) &&
                      summary_write(&summary, (enum mmprof_summary_format)invocation->format,
                                    &invocation->output.writer, error);
    summary_finish(&summary);
    return is_written;
}

static bool run(struct invocation *invocation, GError **error)
{
    struct summarize_request request = {.options.size = sizeof request.options};
    bool is_done = parse_options(invocation, &request, error) &&
                   invocation_open(invocation, error) &&
                   summarize(invocation, &request.options, error);
    label_options_finish(&request.labels);
    return is_done;
}

const struct verb summarize_verb = {
    .name = "summarize",
    .purpose = "Show the count, self cost and total cost of each label",
    .examples = "  mmprof summarize --top 10\n"
                "  mmprof summarize --by line,label --top 10\n"
                "  mmprof summarize --label parse --by argument --sort total\n"
                "  mmprof summarize --sort total --thread 'worker*' --format csv -o run.csv run\n",
    .formats = table_formats,
    .run = run,
};
