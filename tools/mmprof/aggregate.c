/* mmprof aggregate: the median and the spread of several runs. */
#include "analyzers/compare/aggregate.h"

#include "tools/mmprof/cli/run_operands.h"
#include "tools/mmprof/verbs.h"

enum {
    USUAL_PLACES = 10
};

static const char *const sort_keys[] = {
    [AGGREGATE_BY_MEDIAN] = "median",
    [AGGREGATE_BY_DEVIATION] = "deviation",
    [AGGREGATE_BY_LABEL] = "label",
    NULL,
};

static bool parse_options(struct invocation *invocation, struct aggregate_options *options,
                          GError **error)
{
    g_autofree char *sort = NULL;
    g_autofree char *top = NULL;
    g_autofree char *places = NULL;
    gboolean merges = false;
    const GOptionEntry entries[] = {
        {"sort", 's', 0, G_OPTION_ARG_FILENAME, &sort,
         "Sort labels by median (default), deviation or label", "KEY"},
        {"top", 'n', 0, G_OPTION_ARG_FILENAME, &top, "Only the first N labels", "N"},
        {"places", 0, 0, G_OPTION_ARG_FILENAME, &places,
         "List the N stacks that vary most (default: 10)", "N"},
        {"merge-programs", 0, 0, G_OPTION_ARG_NONE, &merges, "Add each run's programs up by label",
         NULL},
        {0},
    };
    unsigned sort_key;
    if (!invocation_parse(invocation, entries, error) ||
        !option_parse_choice("--sort", sort, sort_keys, &sort_key, error))
        return false;
    *options =
        (struct aggregate_options){(enum mmprof_summary_format)invocation->format,
                                   (enum aggregate_sort)sort_key, SIZE_MAX, USUAL_PLACES, merges};
    return option_parse_top(top, &options->top, error) &&
           option_parse_number("--places", places, 0, &options->places, error);
}

static bool aggregate(struct invocation *invocation, struct run_operands *runs,
                      const struct aggregate_options *options, GError **error)
{
    if (runs->count < 2)
        return FAIL_USAGE(error, "aggregate takes two runs or more, each a file or a folder");
    if (!run_operands_open_output(runs, invocation, error) ||
        !run_operands_read(runs, invocation, error) ||
        !aggregate_write(&invocation->output.writer, runs->runs, runs->count, options, error))
        return false;
    run_operands_warn_of_doubts(runs, invocation);
    return true;
}

static bool run(struct invocation *invocation, GError **error)
{
    struct aggregate_options options;
    if (!parse_options(invocation, &options, error))
        return false;
    struct run_operands runs;
    run_operands_init(&runs, invocation);
    bool is_written = aggregate(invocation, &runs, &options, error);
    run_operands_finish(&runs);
    return is_written;
}

const struct verb aggregate_verb = {
    .name = "aggregate",
    .purpose = "Show the median and spread of several runs, and where they vary",
    .examples = "  for n in 1 2 3 4 5; do mmrec -o run$n -- ./bench; done\n"
                "  mmprof aggregate --top 10 run1 run2 run3 run4 run5\n",
    .operands = "RUN RUN...",
    .formats = table_formats,
    .run = run,
};
