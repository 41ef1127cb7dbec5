/* mmprof flamegraph: the stacks, as an interactive SVG. */
#include "analyzers/flamegraph/flamegraph.h"
#include "tools/mmprof/verbs.h"

static bool draw_changes(struct command *command, struct inputs *before,
                         const struct mmprof_export_options *options, GError **error)
{
    command_share_choices(command, before);
    bool is_drawn =
        command_open(command, error) && output_file_spare(&command->output, before, error) &&
        export_flamegraph_diff(before, &command->inputs, options, &command->output.writer, error);
    command_take_warnings(command, before->warnings);
    return is_drawn;
}

static bool run(struct command *command, GError **error)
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
    if (!command_parse(command, entries, error))
        return false;
    struct mmprof_export_options options = {.size = sizeof options, .title = title};
    options.command_line = command->output.is_private = has_command_line;
    if (!earlier)
        return command_export(command, export_flamegraph, &options, error);
    struct inputs before;
    inputs_init(&before);
    bool is_drawn =
        inputs_add(&before, earlier, error) && draw_changes(command, &before, &options, error);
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
