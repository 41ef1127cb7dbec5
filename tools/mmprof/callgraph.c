/* mmprof callgraph: who calls whom, and what it costs. */
#include "analyzers/callgraph/callgraph.h"
#include "analyzers/callgraph/callgraph_formats.h"
#include "tools/mmprof/verbs.h"

#define DEFAULT_COLOURS "0=limegreen,10=slateblue,25=steelblue,50=royalblue,75=navy,95=red"

enum format_index {
    TEXT,
    JSON,
    DOT,
    BLAME
};

static const char *const formats[] = {
    [TEXT] = "text", [JSON] = "json", [DOT] = "dot", [BLAME] = "blame", NULL};

struct callgraph_request {
    struct callgraph_view view;
    char **colour_words;
    GArray *colours; /* of struct colour_step, whose text is in those words */
};

static bool parse_colours(struct callgraph_request *request, const char *text, GError **error)
{
    request->colour_words = g_strsplit(text, ",", -1);
    for (char **word = request->colour_words; *word; word++) {
        if (!g_regex_match_simple("^[^=]+=([a-z][a-z0-9]*|#[0-9a-f]{6})\\z", *word,
                                  G_REGEX_CASELESS | G_REGEX_RAW, 0))
            return FAIL_USAGE(error, "--colours takes steps such as 0=white,50=#ff8800, not '%s'",
                              *word);
        char *colour = strchr(*word, '=');
        *colour++ = '\0';
        struct colour_step step = {.colour = colour};
        if (!option_parse_percent("a step of --colours", *word, &step.percent, error))
            return false;
        g_array_append_val(request->colours, step);
    }
    return true;
}

static bool parse_options(struct invocation *invocation, struct callgraph_request *request,
                          GError **error)
{
    g_autofree char *percent = NULL;
    g_autofree char *colours = NULL;
    gboolean has_full_names = false;
    const GOptionEntry entries[] = {
        {"min-percent", 'p', 0, G_OPTION_ARG_FILENAME, &percent,
         "Only functions whose total cost is at least this share of the whole", "PERCENT"},
        {"full-names", 0, 0, G_OPTION_ARG_NONE, &has_full_names,
         "Keep parameters and template arguments in names", NULL},
        {"colours", 0, 0, G_OPTION_ARG_FILENAME, &colours,
         "dot: fill boxes with COLOUR from a total of PERCENT on", "PERCENT=COLOUR,..."},
        {"colors", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &colours, NULL, NULL},
        {0},
    };
    if (!invocation_parse(invocation, entries, error))
        return false;
    if (colours && invocation->format != DOT)
        return FAIL_USAGE(error, "--colours is only for --format dot");
    request->view.has_full_names = has_full_names;
    return option_parse_percent("--min-percent", percent, &request->view.threshold, error) &&
           parse_colours(request, colours ? colours : DEFAULT_COLOURS, error);
}

static void write_graph(struct invocation *invocation, const struct callgraph_request *request,
                        struct callgraph *graph)
{
    callgraph_close(graph, &request->view);
    struct writer *writer = &invocation->output.writer;
    switch ((enum format_index)invocation->format) {
    case TEXT:
        callgraph_write_text(writer, graph);
        break;
    case JSON:
        callgraph_write_json(writer, graph);
        break;
    case DOT:
        callgraph_write_dot(writer, graph, request->colours);
        break;
    case BLAME:
        callgraph_write_blame(writer, graph);
        break;
    }
}

static bool run(struct invocation *invocation, GError **error)
{
    struct callgraph_request request = {.colours =
                                            g_array_new(false, false, sizeof(struct colour_step))};
    struct callgraph graph;
    callgraph_init(&graph);
    bool is_done = parse_options(invocation, &request, error) &&
                   invocation_open(invocation, error) &&
                   callgraph_read(&graph, &invocation->inputs, error);
    if (is_done)
        write_graph(invocation, &request, &graph);
    callgraph_finish(&graph);
    g_array_unref(request.colours);
    g_strfreev(request.colour_words);
    return is_done;
}

const struct verb callgraph_verb = {
    .name = "callgraph",
    .purpose = "Show who calls whom, as text, JSON, a graph or a blame list",
    .examples = "  mmprof callgraph --min-percent 5\n"
                "  mmprof callgraph --format dot --min-percent 1 | dot -Tsvg -o calls.svg\n",
    .formats = formats,
    .run = run,
};
