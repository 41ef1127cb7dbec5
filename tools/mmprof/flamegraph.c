/* mmprof flamegraph: the stacks, as an interactive SVG. */
#include "tools/mmprof/verbs.h"

static bool run(struct command *command, GError **error)
{
    g_autofree char *title = NULL;
    const GOptionEntry entries[] = {
        {"title", 0, 0, G_OPTION_ARG_FILENAME, &title, "Put TEXT above the graph", "TEXT"},
        {0},
    };
    if (!command_parse(command, entries, error))
        return false;
    struct mmprof_export_options options = {.size = sizeof options, .title = title};
    return command_export(command, export_flamegraph, &options, error);
}

const struct verb flamegraph_verb = {
    .name = "flamegraph",
    .purpose = "Draw a flame graph, as an SVG to zoom and search in a browser",
    .examples = "  mmprof flamegraph -o flame.svg\n",
    .run = run,
};
