/* mmprof tree: the slow scopes, nested. */
#include "analyzers/export/scope_tree.h"
#include "tools/mmprof/verbs.h"

static bool run(struct invocation *invocation, GError **error)
{
    g_autofree char *text = NULL;
    const GOptionEntry entries[] = {
        {"filter", 'F', 0, G_OPTION_ARG_FILENAME, &text,
         "Which labels are roots, how many levels show, and above how many ms a scope is slow",
         "NAMES[@DEPTH][>MS]"},
        {0},
    };
    if (!invocation_parse(invocation, entries, error))
        return false;
    struct mmrec_tree_filter filter;
    const char *problem = mmrec_tree_filter_parse(&filter, text ? text : "*");
    if (problem)
        return FAIL_USAGE(error, "bad filter '%s': %s", text, problem);
    return invocation_open(invocation, error) &&
           export_tree(&invocation->inputs, &filter, &invocation->output.writer, error);
}

const struct verb tree_verb = {
    .name = "tree",
    .purpose = "Show slow scopes nested in call order, with quick ones summed",
    .examples = "  mmprof tree --filter '*@3>10'\n"
                "  mmprof tree --filter 'parse|typeck>1' --thread main run\n",
    .run = run,
};
