/* What users type or keep: filters, the values of options, baselines and saved summaries. */
#include "counters/counter.h"
#include "decoder/elf/function_globs.h"
#include "recorder/format/tags.h"
#include "recorder/format/triggers.h"
#include "recorder/lanes/options.h"
#include "recorder/tree/tree.h"
#include "tests/fuzz/targets.h"

#if HAVE_COLLECTOR
#include "bpf/sites/function_list.h"
#include "bpf/sites/operands.h"
#endif

void fuzz_baseline(const uint8_t *data, size_t size)
{
    static const char *const commands[] = {
        "check sound --baseline=",
        "check sound -f json --baseline=",
        "check sound -f junit --baseline=",
        "check sound -f markdown --baseline=",
        "check sound -f bencher --baseline=",
        "check sound --update --migrate --baseline=",
        "check -b baseline.json ",
        "diff sound ",
        "diff -f json summary.json ",
        "aggregate sound summary.json ",
        "measureme summarize diff summary.json ",
    };
    save_bytes(INPUT, data, size);
    check_command(CHOOSE(data, size, commands), INPUT);
}

static void try_recorder_settings(const char *text)
{
    struct mmrec_tree_filter filter;
    const char *problem = mmrec_tree_filter_parse(&filter, text);
    note_outcome(problem ? problem : "");

    uint64_t size;
    mmrec_parse_budget(text, &size);
    mmrec_tags_are_valid(text);
    struct mmrec_triggers triggers;
    if (mmrec_triggers_parse(&triggers, text))
        mmrec_triggers_find(&triggers, text, strlen(text) / 2);

    /* Nothing is opened. */
    struct mmrec_counter counter;
    mmrec_counter_init_given(&counter, text, 0);
    char error[200] = "";
    if (mmrec_perf_events_encode(text, &counter.events, error, sizeof error) != 0 && !*error)
        g_error("a counter was refused without a message");
}

static void try_function_globs(char *text)
{
    static const char *const symbols[] = {"main", "parse.part.0", "_ZN6parser5parseEPKc"};
    char *const globs[] = {text, NULL};
    struct selection *selection = selection_create(globs, strlen(text) % 2 ? globs : NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++)
        selection_match_symbol(selection, symbols[i]);
    selection_match_symbol(selection, text + strlen(text) / 2);
    g_strfreev(selection_explain_unmatched(selection, "function"));
    selection_destroy(selection);
}

#if HAVE_COLLECTOR
static void try_value_request(const char *text)
{
    struct value_request request;
    if (!operands_parse_request(text, &request, NULL))
        return;
    struct operand argument = operands_of_argument(request.argument), resolved;
    operands_resolve(&request, &argument, &resolved);
    note_outcome(text);
}

static void try_function_list(const uint8_t *data, size_t size)
{
    save_bytes(INPUT, data, size);
    struct function_list *list = function_list_read(INPUT, NULL);
    if (!list)
        return;
    function_list_has(list, "main", "app");
    g_free(function_list_explain_unused(list));
    function_list_free(list);
}
#endif

void fuzz_filters(const uint8_t *data, size_t size)
{
    static const char *const commands[] = {
        "tree sound --filter=",
        "summarize sound --label=",
        "summarize sound --exclude=",
        "summarize sound --thread=",
        "summarize sound --by=",
        "summarize sound --sort=",
        "summarize sound --top=",
        "summarize sound --sum=",
        "summarize sound --min-percent=",
        "callgraph sound -f dot --min-percent=",
        "callgraph sound -f dot --colours=",
        "flamegraph sound --title=",
        "export sound -f chrome --min-duration=",
        "export sound -f chrome --max-size=",
        "edit filter sound -o - --from=",
        "edit filter sound -o - --to=",
        "check sound -b baseline.json -f json --threshold=",
        "check sound -b baseline.json -f json --floor=",
        "check sound -b baseline.json -f json --limit=",
        "check sound -b baseline.json -f junit --ignore=",
        "check sound -b baseline.json -f json --environment=",
    };
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    try_recorder_settings(text);
    try_function_globs(text);
#if HAVE_COLLECTOR
    try_value_request(text);
    try_function_list(data, size);
#endif
    check_command(CHOOSE(data, size, commands), text);
}
