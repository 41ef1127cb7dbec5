/* mmprof info: what each input holds. */
#include "tools/mmprof/verbs.h"

static const char *const formats[] = {"text", "json", NULL};

static bool run(struct invocation *invocation, GError **error)
{
    /* info adds nothing up, and is how a user finds out which input has which unit. */
    invocation->inputs.allows_mixed_units = true;
    invocation->inputs.shows_everything = true;
    invocation->output.is_private = true;
    gboolean lists_all = false;
    const GOptionEntry entries[] = {
        {"all", 'a', 0, G_OPTION_ARG_NONE, &lists_all,
         "List every process and thread of a perf.data, not just the busiest", NULL},
        {0},
    };
    if (!invocation_parse(invocation, entries, error))
        return false;
    exporter *const exporters[] = {lists_all ? export_info_text_in_full : export_info_text,
                                   export_info_json};
    return invocation_export(invocation, exporters[invocation->format], NULL, error);
}

const struct verb info_verb = {
    .name = "info",
    .purpose = "Describe each profile: its process, threads, events and losses",
    .examples = "  mmprof info\n"
                "  mmprof info --all perf.data\n"
                "  mmprof info --format json run/server-4242.mm_profdata\n",
    .formats = formats,
    .run = run,
};
