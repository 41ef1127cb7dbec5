/* Every event, as it is stored and in that order: one line of text or of JSON for each. */
#include "analyzers/escape.h"
#include "analyzers/export/exports.h"
#include "analyzers/export/info.h"
#include "analyzers/text.h"

enum {
    THREAD_WIDTH = 8,
    TIME_WIDTH = 14
};

struct dump {
    struct writer *writer;
    bool is_json;
    struct escaped_names labels;
    struct escaped_names kinds;
};

static void write_heading(GString *out, const struct profile *profile)
{
    g_autofree char *title =
        g_strdup_printf("# %s: %s, pid %u, %s in %s", profile->name, profile->process.program,
                        profile->process.id, profile->unit.counter, profile->unit.name);
    escape_terminal(out, title);
    g_string_append_printf(out, "\n#%*s %*s %*s  type      kind  label  arguments\n",
                           THREAD_WIDTH - 1, "thread", TIME_WIDTH, "start", TIME_WIDTH, "end");
}

static void add_time_column(GString *out, bool has_time, uint64_t time)
{
    if (has_time) {
        text_add(out, " ");
        text_add_padded(out, time, TIME_WIDTH);
    } else {
        text_add_spaces(out, TIME_WIDTH);
        text_add(out, "-");
    }
}

static void write_text(struct dump *dump, struct profile *profile, const struct event *event)
{
    static const char types[EVENT_TYPE_COUNT][13] = {"  interval  ", "  instant   ",
                                                     "  value     ", "  sample    "};
    GString *out = dump->writer->text;
    text_add_padded(out, profile_thread(profile, event->thread)->id, THREAD_WIDTH);
    add_time_column(out, !event->is_untimed, event->start);
    add_time_column(out, event->type == EVENT_INTERVAL, event->end);
    text_add_bytes(out, types[event->type], sizeof types[0] - 1);
    escaped_names_add_to(&dump->kinds, out, event->kind);
    text_add(out, "  ");
    escaped_names_add_to(&dump->labels, out, event->label);
    struct arguments arguments = profile_arguments(profile, event);
    for (const char *argument; (argument = arguments_next(&arguments));) {
        text_add(out, "  ");
        escape_json(out, argument);
    }
    if (event->type == EVENT_VALUE) {
        text_add(out, "  = ");
        text_add_signed(out, event->value);
    }
    if (event->is_unfinished)
        text_add(out, "  (unfinished)");
    text_add(out, "\n");
}

static void add_payload_in_json(GString *out, const struct event *event)
{
    if (event->type == EVENT_INTERVAL) {
        text_add(out, "{\"type\":\"interval\",\"start\":");
        text_add_unsigned(out, event->start);
        text_add(out, ",\"end\":");
        text_add_unsigned(out, event->end);
        if (event->is_unfinished)
            text_add(out, ",\"unfinished\":true");
        return;
    }
    if (event->type == EVENT_INSTANT) {
        text_add(out, "{\"type\":\"instant\"");
    } else {
        text_add(out, "{\"type\":\"value\",\"value\":");
        text_add_signed(out, event->value);
    }
    if (!event->is_untimed) {
        text_add(out, ",\"time\":");
        text_add_unsigned(out, event->start);
    }
}

static void write_json(struct dump *dump, struct profile *profile, const struct event *event)
{
    GString *out = dump->writer->text;
    add_payload_in_json(out, event);
    text_add(out, ",\"pid\":");
    text_add_unsigned(out, profile->process.id);
    text_add(out, ",\"thread\":");
    text_add_unsigned(out, profile_thread(profile, event->thread)->id);
    text_add(out, ",\"kind\":");
    escaped_names_add_to(&dump->kinds, out, event->kind);
    text_add(out, ",\"label\":");
    escaped_names_add_to(&dump->labels, out, event->label);
    text_add(out, ",\"args\":[");
    struct arguments arguments = profile_arguments(profile, event);
    for (const char *argument; (argument = arguments_next(&arguments));) {
        escape_json(out, argument);
        text_add(out, arguments.count ? "," : "");
    }
    text_add(out, "]}\n");
}

static bool dump_profile(void *context, struct profile *profile, GError **error)
{
    struct dump *dump = context;
    GString *out = dump->writer->text;
    if (!dump->is_json)
        write_heading(out, profile);
    struct census census;
    struct batch batch;
    census_init(&census);
    profile_rewind(profile, FORWARD);
    while (!dump->writer->failure && profile_read(profile, &batch)) {
        census_add(&census, profile, &batch);
        for (size_t i = 0; i < batch.count && !profile->error; i++) {
            writer_advance(dump->writer);
            (dump->is_json ? write_json : write_text)(dump, profile, &batch.events[i]);
        }
    }
    if (dump->is_json) {
        text_add(out, "{\"type\":\"profile\", ");
        info_add_json(out, profile, &census);
        text_add(out, "}\n");
    }
    census_finish(&census);
    return writer_check(dump->writer, error);
}

static bool dump_inputs(struct inputs *inputs, struct writer *writer, bool is_json, GError **error)
{
    struct dump dump = {.writer = writer, .is_json = is_json};
    escape_function *escape = is_json ? escape_json : escape_terminal;
    escaped_names_init(&dump.labels, &inputs->catalog.labels, escape);
    escaped_names_init(&dump.kinds, &inputs->catalog.kind_names, escape);
    bool is_written = inputs_visit(inputs, dump_profile, &dump, error);
    escaped_names_finish(&dump.labels);
    escaped_names_finish(&dump.kinds);
    return is_written;
}

bool export_dump_text(struct inputs *inputs,
                      const struct mmprof_export_options *options G_GNUC_UNUSED,
                      struct writer *writer, GError **error)
{
    return dump_inputs(inputs, writer, false, error);
}

bool export_dump_json(struct inputs *inputs,
                      const struct mmprof_export_options *options G_GNUC_UNUSED,
                      struct writer *writer, GError **error)
{
    return dump_inputs(inputs, writer, true, error);
}
