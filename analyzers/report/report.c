#include "analyzers/report/report.h"

#include "analyzers/assets.h"
#include "analyzers/costs/command_line.h"
#include "analyzers/flamegraph/flamegraph.h"
#include "analyzers/report/figures.h"
#include "analyzers/report/listings.h"
#include "analyzers/report/overview.h"
#include "analyzers/report/slices.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"

enum {

    /* A saved page shares these among its runs and modes. */
    SAVED_MARK_LIMIT = 120000,
    SAVED_RECORD_LIMIT = 150000,
    SERVED_MARK_LIMIT = 60000,
};

static const char style[] = REPORT_STYLE;
static const char script[] = REPORT_SCRIPT;

void report_init(struct report *report, struct run *runs, unsigned run_count,
                 const struct report_options *options)
{
    const struct inputs *inputs = &runs[run_count - 1].inputs;
    *report = (struct report){*options, runs, run_count, inputs->choice, inputs->range, MODE_COUNT};
}

/* The default mode keeps the command line's choice, on which some warnings depend. */
static void choose(const struct report *report, enum cost_mode mode, struct time_range range)
{
    const struct cost_choice choice =
        mode == report->mode ? report->choice : mode_choose(mode, &report->choice);
    if (!time_range_is_set(range)) {
        range = report->range;
    } else if (time_range_is_set(report->range)) {
        range.to = MIN(range.to, report->range.to);
        range.from = MIN(MAX(range.from, report->range.from), range.to);
    }
    for (unsigned i = 0; i < report->run_count; i++) {
        inputs_choose_again(&report->runs[i].inputs, choice);
        inputs_select_range(&report->runs[i].inputs, range);
    }
}

/* The figures of every run, in the mode that was chosen last. */
struct run_figures {
    struct figures runs[RUN_LIMIT];
};

static bool read_figures(struct run_figures *figures, const struct report *report, GError **error)
{
    *figures = (struct run_figures){0};
    for (unsigned i = 0; i < report->run_count; i++)
        if (!figures_init(&figures->runs[i], &report->runs[i], error))
            return false;
    return report->run_count == 1 ||
           figures_check_units(&figures->runs[0], &figures->runs[1], error);
}

static void finish_figures(struct run_figures *figures)
{
    for (unsigned i = 0; i < RUN_LIMIT; i++)
        figures_finish(&figures->runs[i]);
}

static void add_listings(struct payload *payload, const struct report *report, const char *function)
{
    const struct listing_options options = {function, report->options.trusts_sources};
    json_writer_begin(&payload->json, "listings", '[');
    for (unsigned i = 0; i < report->run_count; i++) {
        if (report->runs[i].is_saved)
            json_writer_text(&payload->json, NULL, NULL);
        else
            listings_write(payload, &report->runs[i].inputs, &options);
    }
    json_writer_end(&payload->json, ']');
    if (report->run_count == RUN_LIMIT)
        listings_write_changes(payload, report->runs, &options);
}

static struct lane_options choose_lanes(const struct report *report, struct time_range window)
{
    const bool is_served = report->options.stamp != NULL;
    return (struct lane_options){
        window, is_served ? SERVED_MARK_LIMIT : SAVED_MARK_LIMIT / report->run_count, is_served};
}

/* What a saved page needs in place of answers, for the mode that was chosen last. */
static bool add_answers(struct payload *payload, const struct report *report, enum cost_mode mode,
                        const bool *are_whole, unsigned record_limit, GError **error)
{
    json_writer_begin(&payload->json, "slices", '[');
    for (unsigned i = 0; i < report->run_count; i++) {
        if (!are_whole[i] || mode == MODE_FUNCTIONS)
            json_writer_text(&payload->json, NULL, NULL);
        else if (!slices_write(payload, &report->runs[i].inputs, record_limit, error))
            return false;
    }
    json_writer_end(&payload->json, ']');
    if (report->options.has_source && mode != MODE_INTERVALS)
        add_listings(payload, report, NULL);
    return true;
}

struct page_maker {
    struct report *report;
    struct payload payload;
    char *heading;
    bool are_whole[RUN_LIMIT]; /* the figures that were written last */
};

static void write_figures(struct page_maker *maker, const struct run_figures *figures)
{
    figures_write(&maker->payload, figures->runs, maker->report->run_count);
    for (unsigned i = 0; i < maker->report->run_count; i++)
        maker->are_whole[i] = figures_are_whole(&figures->runs[i]);
}

static void add_runs(struct page_maker *maker, const struct run_figures *figures,
                     struct overview *overview)
{
    struct payload *payload = &maker->payload;
    json_writer_begin(&payload->json, "runs", '[');
    for (unsigned i = 0; i < maker->report->run_count; i++) {
        const struct run *run = &maker->report->runs[i];
        g_autofree char *failure =
            flamegraph_find_failure(&run->inputs, figures->runs[i].stacks.failed_status);
        json_writer_begin(&payload->json, NULL, '{');
        payload_add_text(payload, "name", run->name);
        json_writer_flag(&payload->json, "countsRecursionTwice", run->is_measuremes);
        payload_add_text(payload, "failure", failure ? failure : "");
        overview_write(overview, i);
        json_writer_end(&payload->json, '}');
    }
    json_writer_end(&payload->json, ']');
}

/* The default mode's costs come first, since labels get their colours in the order of writing. Sets
 * a bit in *modes for each that the runs offer. */
static bool add_first_view(struct page_maker *maker, GPtrArray *warnings, unsigned *modes,
                           GError **error)
{
    struct report *report = maker->report;
    const struct lane_options options = choose_lanes(report, (struct time_range){0});
    struct overview overview;
    overview_init(&overview, &maker->payload, report->runs, report->run_count, &options);
    struct run_figures figures;
    const bool is_read = read_figures(&figures, report, error);
    for (unsigned i = 0; i < report->run_count; i++)
        for (unsigned at = 0; figures.runs[i].warnings && at < figures.runs[i].warnings->len; at++)
            g_ptr_array_add(warnings, g_strdup(figures.runs[i].warnings->pdata[at]));
    overview_join(&overview, is_read);
    if (is_read) {
        const struct figures *last = &figures.runs[report->run_count - 1];
        report->mode = mode_of(last->summary.totals.source, &report->choice);
        maker->heading =
            stacks_make_heading(&last->stacks, &last->summary.data_quality, report->options.title);
        payload_add_text(&maker->payload, "mode", mode_names[report->mode]);
        write_figures(maker, &figures);
        add_runs(maker, &figures, &overview);
    }
    *modes = overview.modes;
    overview_finish(&overview);
    finish_figures(&figures);
    return is_read;
}

/* A saved page goes without a further mode that cannot be read. */
static bool add_mode(struct page_maker *maker, enum cost_mode mode, unsigned record_limit,
                     GError **error)
{
    const struct report *report = maker->report;
    struct json_writer *json = &maker->payload.json;
    const bool is_saved = !report->options.stamp;
    const bool needs_figures = is_saved && mode != report->mode;
    struct run_figures figures = {0};
    g_autoptr(GError) cause = NULL;
    if (is_saved)
        choose(report, mode, (struct time_range){0});
    const bool is_offered = !needs_figures || read_figures(&figures, report, &cause);
    if (is_offered)
        json_writer_begin(json, mode_names[mode], '{');
    if (is_offered && needs_figures)
        write_figures(maker, &figures);
    finish_figures(&figures);
    if (!is_offered)
        return true;
    if (is_saved &&
        !add_answers(&maker->payload, report, mode, maker->are_whole, record_limit, error))
        return false;
    json_writer_end(json, '}');
    return true;
}

static bool add_modes(struct page_maker *maker, unsigned modes, GError **error)
{
    const struct report *report = maker->report;
    struct json_writer *json = &maker->payload.json;
    modes &= ~(1U << report->mode);
    const unsigned record_limit =
        SAVED_RECORD_LIMIT / report->run_count / (1 + (unsigned)__builtin_popcount(modes));
    json_writer_begin(json, "modes", '{');
    bool is_added = add_mode(maker, report->mode, record_limit, error);
    for (enum cost_mode mode = 0; is_added && mode < MODE_COUNT; mode++)
        is_added = !(modes & 1U << mode) || add_mode(maker, mode, record_limit, error);
    json_writer_end(json, '}');
    return is_added;
}

static void add_options(struct payload *payload, const struct report *report)
{
    json_writer_text(&payload->json, "stamp", report->options.stamp);
    const GPtrArray *patterns = report->runs->inputs.thread_patterns;
    json_writer_begin(&payload->json, "threads", '[');
    for (unsigned i = 0; i < patterns->len; i++)
        payload_add_text(payload, NULL, patterns->pdata[i]);
    json_writer_end(&payload->json, ']');
    if (!time_range_is_set(report->range))
        return;
    g_autoptr(GString) range = g_string_new("the part of the recording ");
    time_range_describe(range, report->range);
    payload_add_text(payload, "range", range->str);
}

static char *hash_for_policy(const char *text)
{
    uint8_t digest[32];
    gsize size = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const uint8_t *)text, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

/* The browser may run this one script and apply this one style. It may fetch nothing, except from
 * the server of a served page. */
static char *make_policy(bool is_served)
{
    g_autofree char *script_hash = hash_for_policy(script);
    g_autofree char *style_hash = hash_for_policy(style);
    return g_strdup_printf(
        "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
        "script-src 'sha256-%s'; style-src 'sha256-%s'%s",
        script_hash, style_hash, is_served ? "; connect-src 'self'" : "");
}

static void fill_page(GString *out, const struct page_maker *maker, const char *command_line)
{
    g_autofree char *policy = make_policy(maker->report->options.stamp != NULL);
    g_autoptr(GString) heading = g_string_new(NULL);
    escape_xml(heading, maker->heading);
    g_autoptr(GString) command = g_string_new(NULL);
    if (command_line) {
        text_add(command, "<p id=\"command\" class=\"quiet\">");
        escape_xml(command, command_line);
        text_add(command, "</p>");
    }
    const char *const blanks[][2] = {
        {"{{policy}}", policy},        {"{{title}}", heading->str},
        {"{{command}}", command->str}, {"{{style}}", style},
        {"{{script}}", script},        {"{{data}}", maker->payload.json.out->str}};
    for (const char *at = REPORT_PAGE; *at;) {
        size_t blank = 0;
        while (blank < G_N_ELEMENTS(blanks) && !g_str_has_prefix(at, blanks[blank][0]))
            blank++;
        if (blank < G_N_ELEMENTS(blanks)) {
            text_add(out, blanks[blank][1]);
            at += strlen(blanks[blank][0]);
        } else {
            text_add_bytes(out, at++, 1);
        }
    }
}

bool report_make_page(struct report *report, GString *out, GPtrArray *warnings, GError **error)
{
    struct page_maker maker = {.report = report};
    payload_init(&maker.payload);
    add_options(&maker.payload, report);
    g_autofree char *command_line = NULL;
    unsigned modes;
    const bool is_made =
        command_line_find(&report->runs[report->run_count - 1].inputs,
                          report->options.has_command_line, &command_line, error) &&
        add_first_view(&maker, warnings, &modes, error) && add_modes(&maker, modes, error);
    if (is_made) {
        payload_close(&maker.payload);
        fill_page(out, &maker, command_line);
    }
    g_free(maker.heading);
    payload_finish(&maker.payload);
    return is_made;
}

static bool add_detail(struct payload *payload, const struct report *report,
                       const struct report_question *question, GError **error)
{
    if (question->run >= report->run_count || report->runs[question->run].is_saved)
        return FAIL(error, EINVAL, "run %u has no timeline", question->run);
    choose(report, MODE_COUNT, (struct time_range){0});
    const struct lane_options options = choose_lanes(report, question->range);
    struct lanes lanes;
    const bool is_read =
        lanes_init(&lanes, &report->runs[question->run].inputs, payload, &options, error);
    if (is_read)
        lanes_write(payload, &lanes);
    lanes_finish(&lanes);
    return is_read;
}

static bool add_answer(struct payload *payload, const struct report *report,
                       const struct report_question *question, GError **error)
{
    if (question->topic == TOPIC_TIMELINE)
        return add_detail(payload, report, question, error);
    choose(report, question->mode, question->range);
    if (question->topic == TOPIC_SOURCE) {
        add_listings(payload, report, question->function);
        return true;
    }
    struct run_figures figures;
    const bool is_read = read_figures(&figures, report, error);
    if (is_read)
        figures_write(payload, figures.runs, report->run_count);
    finish_figures(&figures);
    return is_read;
}

bool report_answer(struct report *report, const struct report_question *question, GString *out,
                   GError **error)
{
    struct payload payload;
    payload_init(&payload);
    const bool is_answered = add_answer(&payload, report, question, error);
    if (is_answered) {
        payload_close(&payload);
        text_add_bytes(out, payload.json.out->str, payload.json.out->len);
    }
    payload_finish(&payload);
    return is_answered;
}
