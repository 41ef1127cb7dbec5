/* Every event as it is stored, or every raw record: one line of text or of JSON for each. */
#include "analyzers/inspect/dump.h"

#include "analyzers/inspect/dump_records.h"
#include "analyzers/inspect/info.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"
#include "decoder/model/calls.h"

enum {
    THREAD_WIDTH = 8,
    TIME_WIDTH = 14
};

struct dump {
    struct writer *writer;
    bool is_json;
    enum record_order order;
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

static void add_stack(GString *out, const struct profile *profile, uint32_t innermost, bool is_json)
{
    for (uint32_t stack = innermost; stack != NO_STACK;) {
        const struct stack_entry *entry = profile_stack_entry(profile, stack);
        const struct raw_frame frame = {0, names_text(&profile->catalog->labels, entry->label),
                                        entry->location->module,
                                        entry->location->origin == CODE_OF_KERNEL, false};
        if (is_json)
            text_add(out, stack == innermost ? ",\"stack\":[" : ",");
        (is_json ? dump_add_frame_in_json : dump_add_frame_as_text)(out, &frame, entry);
        stack = entry->caller;
    }
    if (is_json && innermost != NO_STACK)
        text_add(out, "]");
}

static void write_text(struct dump *dump, struct profile *profile, const struct event *event)
{
    static const char types[EVENT_TYPE_COUNT][13] = {"  interval  ", "  instant   ", "  value     ",
                                                     "  sample    "};
    GString *out = dump->writer->text;
    text_add_padded(out, profile_thread(profile, event->thread)->id, THREAD_WIDTH);
    add_time_column(out, !event->is_untimed, event->start);
    if (event->is_wait)
        add_time_column(out, !event->is_untimed,
                        sum_or_most(event->start, event_stack_cost(event)));
    else
        add_time_column(out, event->type == EVENT_INTERVAL, event->end);
    text_add_bytes(out, event->is_wait ? "  wait      " : types[event->type], sizeof types[0] - 1);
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
    } else if (event_is_counted_stack(event)) {
        text_add(out, "  = ");
        text_add_unsigned(out, event_stack_cost(event));
        text_add(out, " ");
        escape_terminal(out, event->is_wait ? profile->unit.name : profile->cost_unit.name);
        if (!event->is_wait && event->count != 1) {
            text_add(out, " in ");
            text_add_count_of(out, event->count, "sample");
        }
    }
    if (event->is_unfinished)
        text_add(out, "  (unfinished)");
    text_add(out, "\n");
    add_stack(out, profile, profile_stack(profile, event), false);
}

static void add_payload_in_json(GString *out, const struct event *event)
{
    if (event->type == EVENT_INTERVAL && !event->is_wait) {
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
    } else if (event->is_wait) {
        text_add(out, "{\"type\":\"wait\",\"weight\":");
        text_add_unsigned(out, event_stack_cost(event));
    } else if (event->type == EVENT_SAMPLE) {
        text_add(out, "{\"type\":\"sample\",\"weight\":");
        text_add_unsigned(out, event->weight);
        if (event->count != 1) {
            text_add(out, ",\"count\":");
            text_add_unsigned(out, event->count);
        }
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
    text_add(out, ",\"arguments\":[");
    struct arguments arguments = profile_arguments(profile, event);
    for (const char *argument; (argument = arguments_next(&arguments));) {
        escape_json(out, argument);
        text_add(out, arguments.count ? "," : "");
    }
    text_add(out, "]");
    add_stack(out, profile, profile_stack(profile, event), true);
    text_add(out, "}\n");
}

static bool dump_profile(void *context, struct profile *profile, GError **error)
{
    struct dump *dump = context;
    GString *out = dump->writer->text;
    if (!profile_check_events(profile, error))
        return false;
    if (dump->order == ORDER_OF_TIME)
        return FAIL(
            error, ERROR_UNSUPPORTED,
            "the events of %s can be dumped only as they are stored; leave out --order time",
            profile->name);
    if (!dump->is_json)
        write_heading(out, profile);
    struct event_counts event_counts;
    struct batch batch;
    event_counts_init(&event_counts);
    profile_rewind(profile, FORWARD);
    while (!dump->writer->failure && profile_read(profile, &batch)) {
        event_counts_add(&event_counts, profile, &batch);
        for (size_t i = 0; i < batch.count && !profile->error; i++) {
            writer_advance(dump->writer);
            (dump->is_json ? write_json : write_text)(dump, profile, &batch.events[i]);
        }
    }
    if (dump->is_json) {
        text_add(out, "{\"type\":\"profile\", ");
        info_add_json(out, profile, &event_counts);
        text_add(out, "}\n");
    }
    event_counts_finish(&event_counts);
    return writer_check(dump->writer, error);
}

static void begin_records(void *context, const char *name, const struct record_pass *pass)
{
    const struct dump *dump = context;
    if (!dump->is_json)
        dump_add_records_heading(dump->writer->text, name, pass);
}

static bool dump_record(void *context, const struct raw_record *record)
{
    const struct dump *dump = context;
    (dump->is_json ? dump_add_record_in_json : dump_add_record_as_text)(dump->writer->text, record);
    writer_advance(dump->writer);
    return !dump->writer->failure;
}

static bool end_records(void *context, const char *name, const struct record_pass *pass,
                        GError **error)
{
    const struct dump *dump = context;
    if (dump->is_json)
        dump_add_findings_in_json(dump->writer->text, name, pass);
    return writer_check(dump->writer, error);
}

bool export_dump(struct inputs *inputs, const struct dump_options *options, struct writer *writer,
                 GError **error)
{
    struct dump dump = {.writer = writer, .is_json = options->is_json, .order = options->order};
    const struct record_visitor visitor = {options->order, &dump,       begin_records,
                                           dump_record,    end_records, dump_profile};
    escape_function *escape = dump.is_json ? escape_json : escape_terminal;
    escaped_names_init(&dump.labels, &inputs->catalog.labels, escape);
    escaped_names_init(&dump.kinds, &inputs->catalog.kind_names, escape);
    const bool is_written = options->wants_events ? inputs_visit(inputs, dump_profile, &dump, error)
                                                  : inputs_visit_records(inputs, &visitor, error);
    escaped_names_finish(&dump.labels);
    escaped_names_finish(&dump.kinds);
    return is_written;
}
