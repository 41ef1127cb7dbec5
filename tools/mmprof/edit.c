/* mmprof edit: a smaller profile, one that is fit to share, or a clean one after a crash. */
#include "analyzers/edit/edit.h"

#include <unistd.h>

#include "decoder/model/source.h"
#include "recorder/format/format.h"
#include "recorder/offline/salvage.h"
#include "tools/mmprof/verbs.h"

enum action {
    FILTER,
    TRUNCATE,
    RECOVER
};

enum {
    DEFAULT_EVENT_LIMIT = 8192
};

static const char *const actions[] = {
    [FILTER] = "filter", [TRUNCATE] = "truncate", [RECOVER] = "recover", NULL};

struct edit_request {
    unsigned action;
    struct edit edit;
    struct label_options labels;
    gboolean is_in_place;
};

/* Takes the action out of the words, which leaves the inputs. */
static bool parse_action(struct invocation *invocation, unsigned *action, GError **error)
{
    char **words = invocation->words;
    if (!words[1])
        return FAIL_USAGE(error, "edit needs an action: filter, truncate or recover");
    if (!option_parse_choice("edit", words[1], actions, action, error))
        return false;
    g_free(words[1]);
    memmove(&words[1], &words[2], (g_strv_length(&words[2]) + 1) * sizeof *words);
    return true;
}

static bool check_request(const struct invocation *invocation, const struct edit_request *request,
                          GError **error)
{
    const struct edit *edit = &request->edit;
    const bool filters = time_range_is_set(invocation->inputs.range) || edit->labels ||
                         edit->excluded_labels || edit->drops_arguments ||
                         invocation->inputs.thread_patterns->len;
    if (edit->event_limit && request->action != TRUNCATE)
        return FAIL_USAGE(error, "--max-events is only for edit truncate");
    if (request->action == RECOVER && filters)
        return FAIL_USAGE(error, "edit recover keeps everything; use edit filter, which also "
                                 "reads the side file");
    if (request->action == FILTER && !filters)
        return FAIL_USAGE(error, "edit filter needs --from, --to, --thread, --label, --exclude or "
                                 "--drop-arguments");
    if (!request->is_in_place == !invocation->output_path)
        return FAIL_USAGE(error, "edit needs either -o FILE or --in-place");
    return true;
}

static bool parse_options(struct invocation *invocation, struct edit_request *request,
                          GError **error)
{
    struct edit *edit = &request->edit;
    g_autofree char *events = NULL;
    gboolean drops_arguments = false;
    const GOptionEntry entries[] = {
        LABEL_OPTION_ENTRIES(&request->labels),
        {"drop-arguments", 0, 0, G_OPTION_ARG_NONE, &drops_arguments,
         "Remove the events' arguments and the command line", NULL},
        {"max-events", 'n', 0, G_OPTION_ARG_FILENAME, &events,
         "truncate: keep the first N events of each profile (default: 8192)", "N"},
        {"in-place", 0, 0, G_OPTION_ARG_NONE, &request->is_in_place, "Replace the input", NULL},
        {0},
    };
    if (!invocation_parse(invocation, entries, error) ||
        !parse_action(invocation, &request->action, error))
        return false;
    *edit = (struct edit){
        .event_limit = request->action == TRUNCATE ? DEFAULT_EVENT_LIMIT : 0,
        .labels = (const char *const *)request->labels.kept,
        .excluded_labels = (const char *const *)request->labels.excluded,
        .drops_arguments = drops_arguments,
        .is_in_place = request->is_in_place,
    };
    return option_parse_number("--max-events", events, 1, &edit->event_limit, error) &&
           check_request(invocation, request, error);
}

static bool write_profile(struct invocation *invocation, const struct edit_request *request,
                          GError **error)
{
    if (!output_file_accept_binary(&invocation->output, error))
        return false;
    struct writer *writer = &invocation->output.writer;
    return request->action == RECOVER
               ? edit_recover(&invocation->inputs, writer, error)
               : edit_write(&invocation->inputs, &request->edit, writer, error);
}

static bool check_replaceable(const char *path, GError **error)
{
    if (strcmp(path, STANDARD_INPUT_PATH) == 0 || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return FAIL_USAGE(error, "--in-place needs a file, which '%s' is not", path);
    return !mmrec_salvage_writer_is_alive(path) ||
           FAIL(error, EBUSY, "%s is still being recorded; wait, or write a copy with -o", path);
}

/* A profile that fails does not keep the others from being recovered. */
static bool recover_in_place(const struct inputs *inputs, GError **error)
{
    bool is_done = true;
    for (unsigned i = 0; i < inputs->files->len; i++) {
        const char *path = inputs_file(inputs, i)->path;
        g_autoptr(GError) failure = NULL;
        int result = check_replaceable(path, &failure) ? mmrec_salvage_in_place(path) : 0;
        if (result && result != -ENOENT)
            error_set(&failure, -result, "cannot recover %s: %s; try with -o, to save what is left",
                      path, mmrec_salvage_explain(result));
        if (!failure)
            report(result ? "%s has no side file, so it stays as it is" : "recovered %s", path);
        else if (is_done)
            g_propagate_error(error, g_steal_pointer(&failure));
        else
            report("%s", failure->message);
        is_done = !*error;
    }
    return is_done;
}

static bool edit_in_place(struct invocation *invocation, const struct edit_request *request,
                          GError **error)
{
    const struct inputs *inputs = &invocation->inputs;
    if (request->action == RECOVER)
        return recover_in_place(inputs, error);
    if (inputs->files->len > 1)
        return FAIL_USAGE(error, "--in-place edits one profile, not %u; merge them with -o",
                          inputs->files->len);
    const char *path = inputs_file(inputs, 0)->path;
    if (!check_replaceable(path, error) ||
        !output_file_open(&invocation->output, path, NULL, error) ||
        !write_profile(invocation, request, error) ||
        !output_file_commit(&invocation->output, error))
        return false;
    /* Remove the side file: the new profile has its events, and it may hold what was to be dropped.
     */
    g_autofree char *side = g_strconcat(path, MM_SIDE_SUFFIX, NULL);
    return unlink(side) == 0 || errno == ENOENT || FAIL_WITH_ERRNO(error, "remove", side);
}

static bool run(struct invocation *invocation, GError **error)
{
    struct edit_request request = {0};
    bool is_done = parse_options(invocation, &request, error);
    invocation->output.is_private = !request.edit.drops_arguments;
    if (is_done && request.is_in_place)
        is_done =
            invocation_add_inputs(invocation, error) && edit_in_place(invocation, &request, error);
    else if (is_done)
        is_done = invocation_open(invocation, error) && write_profile(invocation, &request, error);
    label_options_finish(&request.labels);
    return is_done;
}

const struct verb edit_verb = {
    .name = "edit",
    .purpose = "Cut a profile down, strip it for sharing, or recover it after a crash",
    .operands = "filter|truncate|recover [INPUT...]",
    .examples = "  mmprof edit filter --from 2s --to 2.5s --thread main -o slow.mm_profdata\n"
                "  mmprof edit filter --drop-arguments -o public.mm_profdata.gz run\n"
                "  mmprof edit truncate --max-events 1000 -o small.mm_profdata big.mm_profdata\n"
                "  mmprof edit recover --in-place\n",
    .run = run,
};
