/* mmprof diff: what changed between two runs. */
#include "analyzers/compare/diff.h"

#include "analyzers/compare/run_functions.h"
#include "tools/mmprof/cli/run_operands.h"
#include "tools/mmprof/verbs.h"

static bool compare(struct invocation *invocation, struct run_operands *runs, enum pairing pairing,
                    size_t top, GError **error)
{
    if (runs->count != 2)
        return FAIL_USAGE(error, "diff takes two runs: the one before, and the one after");
    if (!run_operands_open_output(runs, invocation, error) ||
        !run_operands_read(runs, invocation, error))
        return false;
    const bool has_functions = invocation->format != MMPROF_SUMMARY_CSV &&
                               run_offers_functions(&runs->runs[0]) &&
                               run_offers_functions(&runs->runs[1]);
    for (size_t i = 0; has_functions && i < runs->count; i++)
        if (!run_read_functions(&runs->runs[i], &(struct function_choice){0}, error))
            return false;
    struct comparison comparison;
    bool is_compared = comparison_init(&comparison, &runs->runs[0], &runs->runs[1], pairing, error);
    if (is_compared) {
        run_operands_warn_of_doubts(runs, invocation);
        diff_write(&invocation->output.writer, &comparison,
                   (enum mmprof_summary_format)invocation->format, top);
    }
    comparison_finish(&comparison);
    return is_compared;
}

static bool run(struct invocation *invocation, GError **error)
{
    g_autofree char *top_text = NULL;
    gboolean merges = false;
    const GOptionEntry entries[] = {
        {"top", 'n', 0, G_OPTION_ARG_FILENAME, &top_text, "Only the N labels that changed most",
         "N"},
        {"merge-programs", 0, 0, G_OPTION_ARG_NONE, &merges, "Add each run's programs up by label",
         NULL},
        {0},
    };
    size_t top = SIZE_MAX;
    if (!invocation_parse(invocation, entries, error) || !option_parse_top(top_text, &top, error))
        return false;
    struct run_operands runs;
    run_operands_init(&runs, invocation);
    bool is_written =
        compare(invocation, &runs, merges ? PAIR_MERGED : PAIR_AS_FITTING, top, error);
    run_operands_finish(&runs);
    return is_written;
}

const struct verb diff_verb = {
    .name = "diff",
    .purpose = "Show what changed between two runs, or saved JSON summaries of them",
    .examples = "  mmprof diff mmrec.data.old mmrec.data\n"
                "  mmprof diff --top 10 --format markdown release.json run\n",
    .operands = "BEFORE AFTER",
    .formats = table_formats,
    .run = run,
};
