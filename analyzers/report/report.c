#include "analyzers/report/report.h"

#include "analyzers/assets.h"
#include "analyzers/costs/command_line.h"
#include "analyzers/report/payload.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"

static const char style[] = REPORT_STYLE;
static const char script[] = REPORT_SCRIPT;

static bool add_comparison(struct payload *payload, const struct run *before,
                           const struct run *after, GError **error)
{
    struct comparison comparison;
    bool is_compared = comparison_init(&comparison, before, after, PAIR_MERGED, error);
    if (is_compared) {
        payload_add_run(payload, "before", before);
        payload_add_changes(payload, &comparison);
    }
    comparison_finish(&comparison);
    return is_compared;
}

static bool add_runs(struct payload *payload, struct run *run, const struct summary *summary,
                     const GPtrArray *warnings, const struct run *before, GError **error)
{
    run->data_quality = summary->data_quality;
    run->total = summary->totals.total;
    for (unsigned i = 0; i < warnings->len; i++)
        g_ptr_array_add(run->warnings, g_strdup(warnings->pdata[i]));
    payload_add_run(payload, "run", run);
    if (!before)
        return true;
    run->total = 0; /* run_close() adds the total up again. */
    program_add_summary(run_add_program(run, NULL), summary);
    return run_close(run, error) && add_comparison(payload, before, run, error);
}

static bool add_costs(struct payload *payload, struct inputs *inputs, struct run *run,
                      const struct run *before, GError **error)
{
    static const struct mmprof_summary_options by_total = {.size = sizeof by_total,
                                                           .sort = MMPROF_SORT_TOTAL};
    struct summary summary;
    bool is_added = summary_init(&summary, inputs, &by_total, error);
    if (is_added) {
        payload_add_summary(payload, &summary);
        payload_add_series(payload, &summary);
        is_added = add_runs(payload, run, &summary, inputs->warnings, before, error);
    }
    summary_finish(&summary);
    return is_added;
}

/* Also makes the page's heading, which the caller frees. */
static bool add_stacks(struct payload *payload, struct inputs *inputs, const char *title,
                       char **heading, GError **error)
{
    struct stacks stacks;
    bool is_added = stacks_init(&stacks, inputs, error);
    if (is_added) {
        payload_add_frames(payload, &stacks);
        payload_add_calls(payload, &stacks);
        *heading = stacks_make_heading(&stacks, &inputs->data_quality, title);
    }
    stacks_finish(&stacks);
    return is_added;
}

static bool add_threads(struct payload *payload, struct inputs *inputs, GError **error)
{
    struct activity activity;
    bool is_added = activity_init(&activity, inputs, error);
    if (is_added)
        payload_add_activity(payload, &activity, &inputs->catalog.labels);
    activity_finish(&activity);
    return is_added;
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

/* The browser may run this one script and apply this one style, and may fetch nothing. */
static char *make_policy(void)
{
    g_autofree char *script_hash = hash_for_policy(script);
    g_autofree char *style_hash = hash_for_policy(style);
    return g_strdup_printf("default-src 'none'; base-uri 'none'; form-action 'none'; "
                           "script-src 'sha256-%s'; style-src 'sha256-%s'",
                           script_hash, style_hash);
}

static void write_page(struct writer *writer, const char *title, const char *command_line,
                       const char *data)
{
    g_autofree char *policy = make_policy();
    g_autoptr(GString) heading = g_string_new(NULL);
    escape_xml(heading, title);
    g_autoptr(GString) command = g_string_new(NULL);
    if (command_line) {
        text_add(command, "<p id=\"command\" class=\"quiet\">");
        escape_xml(command, command_line);
        text_add(command, "</p>");
    }
    const char *const blanks[][2] = {{"{{policy}}", policy},        {"{{title}}", heading->str},
                                     {"{{command}}", command->str}, {"{{style}}", style},
                                     {"{{script}}", script},        {"{{data}}", data}};
    for (const char *at = REPORT_PAGE; *at;) {
        size_t blank = 0;
        while (blank < G_N_ELEMENTS(blanks) && !g_str_has_prefix(at, blanks[blank][0]))
            blank++;
        if (blank < G_N_ELEMENTS(blanks)) {
            text_add(writer->text, blanks[blank][1]);
            at += strlen(blanks[blank][0]);
        } else {
            text_add_bytes(writer->text, at++, 1);
        }
    }
}

bool report_write(struct inputs *inputs, const struct report_options *options,
                  struct writer *writer, GError **error)
{
    struct payload payload;
    payload_init(&payload);
    g_autofree char *heading = NULL, *command_line = NULL;
    struct run run;
    run_init(&run, options->name);
    bool is_made = command_line_find(inputs, options->has_command_line, &command_line, error) &&
                   run_read_failure(&run, inputs, error) &&
                   add_costs(&payload, inputs, &run, options->before, error) &&
                   add_stacks(&payload, inputs, options->title, &heading, error) &&
                   add_threads(&payload, inputs, error);
    if (is_made) {
        payload_close(&payload);
        write_page(writer, heading, command_line, payload.json.out->str);
    }
    run_finish(&run);
    payload_finish(&payload);
    return is_made;
}
