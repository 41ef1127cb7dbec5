/* mmprof summarize: the cost of each label, as a table. */
#include "analyzers/summary/argument_tables.h"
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
    char *summed; /* the value of --sum */
    bool is_by_caller;
};

static bool parse_groups(const char *text, struct summarize_request *request, GError **error)
{
    const char *names[GROUP_KEY_COUNT + 2] = {[GROUP_KEY_COUNT] = "caller"};
    for (size_t i = 0; i < GROUP_KEY_COUNT; i++)
        names[i] = grouping_keys[i].name;
    g_auto(GStrv) words = g_strsplit(text ? text : names[0], ",", -1);
    if (!*words)
        return FAIL_USAGE(error, "--by needs a key, such as label");
    for (char **word = words; *word; word++) {
        unsigned key;
        if (!option_parse_choice("--by", g_strstrip(*word), names, &key, error))
            return false;
        if (key == GROUP_KEY_COUNT)
            request->is_by_caller = true;
        else
            request->options.group_by |= grouping_keys[key].bit;
    }
    return !request->is_by_caller || request->summed ||
           FAIL_USAGE(error, "--by caller goes with --sum; mmprof callgraph has costs by caller");
}

/* `sort` is the text of --sort, or NULL. */
static bool check_sum(const struct summarize_request *request, const struct cost_choice *choice,
                      const char *sort, GError **error)
{
    const struct mmprof_summary_options *options = &request->options;
    if (choice->uses_cpu || choice->uses_waits || choice->uses_functions ||
        choice->counts_samples || choice->event || options->group_by & LOCATION_KEYS)
        return FAIL_USAGE(error, "only intervals and instants have arguments, so --sum cannot go "
                                 "with an option for samples or exact counts");
    if (options->min_percent > 0)
        return FAIL_USAGE(error,
                          "sums have no common total, so --sum cannot go with --min-percent");
    return !sort || (options->sort != MMPROF_SORT_SELF && options->sort < MMPROF_SORT_P50) ||
           FAIL_USAGE(error, "--sum sorts by total, which is the sum, or by count, mean, min, max "
                             "or label");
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
         "A row for each label (default), line, file, module, process, thread, kind, argument or "
         "caller, or for several",
         "KEY[,KEY]"},
        {"sum", 0, 0, G_OPTION_ARG_FILENAME, &request->summed,
         "In place of costs, add up this integer argument: its position from 1, or its name",
         "ARGUMENT"},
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
    return parse_groups(by, request, error) &&
           option_parse_percent("--min-percent", percent, &options->min_percent, error) &&
           (!request->summed || check_sum(request, &invocation->inputs.choice, sort, error));
}

static bool summarize(struct invocation *invocation, const struct mmprof_summary_options *options,
                      GError **error)
{
    struct summary summary;
    if (!invocation_open(invocation, error))
        return false;
    bool is_written = summary_init(&summary, &invocation->inputs, options, error) &&
                      summary_write(&summary, (enum mmprof_summary_format)invocation->format,
                                    &invocation->output.writer, error);
    summary_finish(&summary);
    return is_written;
}

static bool sum_argument(struct invocation *invocation, const struct summarize_request *request,
                         GError **error)
{
    g_autofree char *name = g_utf8_make_valid(request->summed, -1);
    struct argument_sum_options options = {
        .name = name, .is_by_caller = request->is_by_caller, .summary = request->options};
    const bool is_position = !*name || g_ascii_isdigit(*name) || *name == '-';
    if ((is_position && !option_parse_number("--sum", name, 1, &options.position, error)) ||
        !invocation_open(invocation, error))
        return false;
    struct argument_sums sums;
    const bool is_added = argument_sums_init(&sums, &invocation->inputs, &options, error);
    if (is_added)
        argument_sums_write(&sums, (enum mmprof_summary_format)invocation->format,
                            &invocation->output.writer);
    argument_sums_finish(&sums);
    return is_added;
}

static bool run(struct invocation *invocation, GError **error)
{
    struct summarize_request request = {.options.size = sizeof request.options};
    bool is_done = parse_options(invocation, &request, error) &&
                   (request.summed ? sum_argument(invocation, &request, error)
                                   : summarize(invocation, &request.options, error));
    g_free(request.summed);
    label_options_finish(&request.labels);
    return is_done;
}

const struct verb summarize_verb = {
    .name = "summarize",
    .purpose = "Show the count, self cost and total cost of each label",
    .examples = "  mmprof summarize --top 10\n"
                "  mmprof summarize --by line,label --top 10\n"
                "  mmprof summarize --label parse --by argument --sort total\n"
                "  mmprof summarize --label malloc --sum 1 --by caller\n"
                "  mmprof summarize --sort total --thread 'worker*' --format csv -o run.csv run\n",
    .formats = table_formats,
    .run = run,
};
