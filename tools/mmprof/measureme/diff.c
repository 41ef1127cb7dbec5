/* measureme's summarize diff: what changed between two runs, as tables or as a JSON file. */
#include "analyzers/measureme/results.h"
#include "tools/mmprof/measureme/compat_command.h"

/* Where the second run is itself a JSON file, the diff must not take its name. */
static char *name_output(const struct run *after)
{
    g_autofree char *path = compat_command_name_beside(after->name, "");
    if (!path)
        return NULL;
    if (g_str_has_suffix(path, ".json"))
        path[strlen(path) - strlen(".json")] = '\0';
    return g_strconcat(path, after->is_saved ? ".diff.json" : ".json", NULL);
}

static bool write_diff(struct command *command, const struct comparison *comparison, bool is_json,
                       char *const *excluded, GError **error)
{
    g_autofree char *path = is_json ? name_output(comparison->after) : NULL;
    /* Opening makes both runs inputs of the command, which are never written to. */
    if (!compat_command_open(command, path, error))
        return false;
    if (is_json) {
        measureme_write_diff_json(comparison, &command->output.writer);
        compat_command_warn_of_unit(command, &comparison->after->data_quality.unit);
    } else {
        measureme_write_diff(comparison, excluded, &command->output.writer);
    }
    return true;
}

static bool run(struct command *command, GError **error)
{
    gboolean is_json = false;
    g_auto(GStrv) excluded = NULL;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &is_json,
         "Write CHANGE with the extension .json instead of tables", NULL},
        {"exclude", 'e', 0, G_OPTION_ARG_FILENAME_ARRAY, &excluded,
         "Leave out table rows whose label holds TEXT; repeats", "TEXT"},
        {0},
    };
    if (!compat_command_parse(command, entries, 2, 2, error))
        return false;
    struct run runs[2];
    run_init(&runs[0], command->words[1]);
    run_init(&runs[1], command->words[2]);
    bool is_done = results_read_pair(&runs[0], &runs[1], error);
    if (is_done) {
        struct comparison comparison;
        is_done = comparison_init(&comparison, &runs[0], &runs[1], PAIR_MERGED, error) &&
                  write_diff(command, &comparison, is_json, excluded, error);
        comparison_finish(&comparison);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        command_take_warnings(command, runs[i].warnings);
        run_finish(&runs[i]);
    }
    return is_done;
}

const struct verb diff_compat_command = {
    .name = FRONT_PREFIX "summarize diff",
    .purpose = "Show what changed between two profiles or saved JSON summaries",
    .examples = "  summarize diff --exclude LLVM before.mm_profdata after.mm_profdata\n",
    .operands = "BASE CHANGE",
    .run = run,
};
