/* mmprof dump: every event or record. */
#include "analyzers/inspect/dump.h"

#include "tools/mmprof/verbs.h"

static const char *const formats[] = {"text", "json", NULL};
static const char *const orders[] = {"time", "file", NULL};

static bool run(struct invocation *invocation, GError **error)
{
    g_autofree char *order = NULL;
    gboolean wants_events = false, is_aligned = false;
    const GOptionEntry entries[] = {
        {"order", 0, 0, G_OPTION_ARG_FILENAME, &order,
         "The order of a perf.data's records: time (default) or file", "ORDER"},
        {"as-events", 0, 0, G_OPTION_ARG_NONE, &wants_events,
         "Print a perf.data as the events that the other verbs see", NULL},
        {"align", 0, 0, G_OPTION_ARG_NONE, &is_aligned,
         "Count all times from the earliest input's start, as tree and --from do", NULL},
        {0},
    };
    unsigned choice;
    invocation->inputs.allows_mixed_units = true;
    invocation->inputs.shows_everything = true;
    if (!invocation_parse(invocation, entries, error) ||
        !option_parse_choice("--order", order, orders, &choice, error) ||
        !invocation_open(invocation, error))
        return false;
    const struct dump_options options = {
        .is_json = invocation->format == 1,
        .wants_events = wants_events || is_aligned,
        .is_aligned = is_aligned,
        .order = order ? ORDER_OF_TIME + choice : ORDER_USUAL,
    };
    return export_dump(&invocation->inputs, &options, &invocation->output.writer, error);
}

const struct verb dump_verb = {
    .name = "dump",
    .purpose = "Print every event or record, one to a line",
    .examples = "  mmprof dump --thread main | less\n"
                "  mmprof dump --order file perf.data\n"
                "  mmprof dump --format json | jq 'select(.label == \"parse\") | .arguments'\n",
    .formats = formats,
    .run = run,
};
