/* mmprof flamegraph: the stacks, as an interactive SVG. */
#include "analyzers/flamegraph/flamegraph.h"
#include "tools/mmprof/verbs.h"

static bool draw_changes(struct invocation *invocation, struct inputs *before,
                         const struct mmprof_export_options *options, GError **error)
{
    invocation_share_choices(invocation, before);
    bool is_drawn = invocation_open(invocation, error) &&
                    output_file_spare(&invocation->output, before, error) &&
                    export_flamegraph_diff(before, &invocation->inputs, options,
                                           &invocation->output.writer, error);
    invocation_take_warnings(invocation, before->warnings);
    return is_drawn;
}

static bool run(struct invocation *invocation, GError **error)
{
    g_autofree char *title = NULL;
    g_autofree char *earlier = NULL;
    gboolean has_command_line = false;
    const GOptionEntry entries[] = {
        {"diff", 0, 0, G_OPTION_ARG_FILENAME, &earlier,
         "Colour frames by their change since the run BEFORE", "BEFORE"},
        {"title", 0, 0, G_OPTION_ARG_FILENAME, &title, "Put TEXT above the graph", "TEXT"},
        COMMAND_LINE_OPTION_ENTRY(&has_command_line),
        {0},
    };
    if (!invocation_parse(invocation, entries, error))
        return false;
    struct mmprof_export_options options = {.size = sizeof options, .title = title};
    options.command_line = invocation->output.is_private = has_command_line;
    if (!earlier)
        return invocation_export(invocation, export_flamegraph, &options, error);
    struct inputs before;
    inputs_init(&before);
    bool is_drawn =
        inputs_add(&before, earlier, error) && draw_changes(invocation, &before, &options, error);
    inputs_finish(&before);
    return is_drawn;
}

const struct verb flamegraph_verb = {
    .name = "flamegraph",
    .purpose = "Draw a flame graph, as an SVG to zoom and search in a browser",
    .examples = "  mmprof flamegraph -o flame.svg\n"
                "  mmprof flamegraph --diff mmrec.data.old mmrec.data -o change.svg\n",
    .run = run,
};
