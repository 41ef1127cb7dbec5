#include "analyzers/costs/command_line.h"

struct command_line_search {
    char *text;
    uint64_t start_time;
};

/* A perf.data knows only the path of each process, and perf's own command line. */
static bool consider(void *context, struct profile *profile, GError **error G_GNUC_UNUSED)
{
    struct command_line_search *search = context;
    const char *of_perf = profile_find_fact(profile, FACT_RECORDED_WITH);
    const char *text = of_perf ? of_perf : profile->process.command;
    if (*text && (!search->text || profile->process.start_time < search->start_time)) {
        g_free(search->text);
        *search = (struct command_line_search){g_strdup(text), profile->process.start_time};
    }
    return true;
}

bool command_line_find(struct inputs *inputs, bool is_wanted, char **text, GError **error)
{
    if (!is_wanted)
        return true;
    struct command_line_search search = {0};
    const bool allowed_mixed_units = inputs->allows_mixed_units;
    inputs->allows_mixed_units = true;
    const bool is_visited = inputs_visit(inputs, consider, &search, error);
    inputs->allows_mixed_units = allowed_mixed_units;
    *text = search.text;
    return is_visited;
}
