#include "tools/mmprof/view/site.h"

#include "analyzers/costs/location_set.h"
#include "recorder/format/format.h"

static void list_files(struct inputs *inputs, const struct invocation *invocation)
{
    inputs_init(inputs);
    for (char **word = invocation->words + 1; *word; word++)
        inputs_add(inputs, *word, NULL);
    if (!invocation->words[1])
        inputs_add(inputs, DEFAULT_INPUT, NULL);
}

/* A digest of which files the operands stand for, and of their sizes and times. */
static char *make_stamp(const struct invocation *invocation)
{
    struct inputs inputs;
    list_files(&inputs, invocation);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    for (unsigned i = 0; i < inputs.files->len; i++) {
        struct stat status;
        if (stat(inputs_file(&inputs, i)->path, &status) != 0 || !S_ISREG(status.st_mode))
            continue;
        const uint64_t facts[] = {status.st_ino, (uint64_t)status.st_size,
                                  nanoseconds_of(status.st_mtim)};
        g_checksum_update(checksum, (const uint8_t *)facts, sizeof facts);
    }
    inputs_finish(&inputs);
    return g_strdup(g_checksum_get_string(checksum));
}

void site_unload(struct site *site)
{
    run_operands_finish(&site->runs);
    g_free(site->stamp);
    if (site->page)
        g_string_free(site->page, true);
    *site = (struct site){.invocation = site->invocation, .request = site->request};
}

bool site_load(struct site *site, GPtrArray *warnings, GError **error)
{
    site_unload(site);
    const struct page_request *request = site->request;
    site->stamp = make_stamp(site->invocation);
    site->page = g_string_new(NULL);
    const struct report_options options = {request->title, site->stamp, request->has_command_line,
                                           .trusts_sources = request->trusts_sources};
    bool is_loaded = page_open_runs(&site->runs, site->invocation, request, error);
    if (is_loaded) {
        report_init(&site->report, site->runs.runs, (unsigned)site->runs.count, &options);
        is_loaded = report_make_page(&site->report, site->page, warnings, error);
    }
    if (!is_loaded)
        site_unload(site);
    return is_loaded;
}

static bool parse_question(struct report_question *question, GHashTable *parameters, GError **error)
{
    uint64_t run = 0;
    unsigned mode;
    const char *from = g_hash_table_lookup(parameters, "from");
    struct time_range *range = &question->range;
    if (!option_parse_choice("mode", g_hash_table_lookup(parameters, "mode"), mode_names, &mode,
                             error) ||
        !option_parse_number("run", g_hash_table_lookup(parameters, "run"), 0, &run, error) ||
        !option_parse_number("from", from, 0, &range->from, error) ||
        !option_parse_number("to", g_hash_table_lookup(parameters, "to"), 1, &range->to, error))
        return false;
    question->mode = (enum cost_mode)mode;
    question->run = (unsigned)MIN(run, UINT_MAX);
    question->function = g_hash_table_lookup(parameters, "function");
    if (from && range->from >= range->to)
        return FAIL_USAGE(error, "from must be before to");
    return question->topic != TOPIC_SOURCE || question->function ||
           FAIL_USAGE(error, "source needs a function");
}

static bool is_current(const struct site *site)
{
    g_autofree char *stamp = make_stamp(site->invocation);
    return g_strcmp0(stamp, site->stamp) == 0;
}

/* A side file changes without a sign in its size or its time. */
static bool is_being_recorded(const struct site *site)
{
    struct inputs inputs;
    list_files(&inputs, site->invocation);
    bool has_side_file = false;
    for (unsigned i = 0; i < inputs.files->len && !has_side_file; i++) {
        g_autofree char *side = g_strconcat(inputs_file(&inputs, i)->path, MM_SIDE_SUFFIX, NULL);
        has_side_file = g_file_test(side, G_FILE_TEST_EXISTS);
    }
    inputs_finish(&inputs);
    return has_side_file;
}

static enum http_status give_page(struct site *site, struct response *response, GError **error)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free); /* The page has them. */
    if ((!is_current(site) || is_being_recorded(site)) && !site_load(site, warnings, error))
        return STATUS_UNPROCESSABLE;
    response->type = "text/html; charset=utf-8";
    g_string_append_len(response->body, site->page->str, (gssize)site->page->len);
    return STATUS_OK;
}

/* The files are checked after the reading, during which they may have changed too. */
static enum http_status give_answer(struct site *site, enum report_topic topic,
                                    GHashTable *parameters, struct response *response,
                                    GError **error)
{
    struct report_question question = {.topic = topic};
    if (!parse_question(&question, parameters, error))
        return STATUS_BAD_REQUEST;
    const bool is_of_this_page =
        site->stamp && g_strcmp0(g_hash_table_lookup(parameters, "stamp"), site->stamp) == 0;
    const bool is_answered =
        is_of_this_page && report_answer(&site->report, &question, response->body, error);
    if (!is_of_this_page || !is_current(site)) {
        g_clear_error(error);
        (void)FAIL(error, ESTALE, "the recording has changed; reload the page to see the new one");
        return STATUS_CONFLICT;
    }
    if (is_answered)
        response->type = "application/json";
    return is_answered ? STATUS_OK : STATUS_UNPROCESSABLE;
}

void site_respond(void *site, const char *name, GHashTable *parameters, struct response *response)
{
    static const char *const topics[] = {
        [TOPIC_COSTS] = "costs", [TOPIC_TIMELINE] = "timeline", [TOPIC_SOURCE] = "source", NULL};
    g_autoptr(GError) error = NULL;
    unsigned topic;
    if (!*name)
        response->status = give_page(site, response, &error);
    else if (option_parse_choice("the path", name, topics, &topic, &error))
        response->status =
            give_answer(site, (enum report_topic)topic, parameters, response, &error);
    else
        response->status = STATUS_NOT_FOUND;
    if (error)
        g_string_assign(response->body, error->message);
}
