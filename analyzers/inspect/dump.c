#include "analyzers/inspect/dump.h"

#include "analyzers/inspect/info.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"
#include "decoder/input/raw_records.h"
#include "decoder/input/timeline.h"
#include "decoder/model/calls.h"

/* Raw records and their frames, as text or as JSON. */

enum {
    SECONDS_WIDTH = 8,
    FRACTION_WIDTH = 10,
    CPU_WIDTH = 4,
    TASK_WIDTH = 8,
    NAME_WIDTH = 15,
    FRAME_INDENT = 8,
    ADDRESS_DIGITS = 16,
    NANOSECONDS = 1000000000
};

/* Flush right, in room for `width` digits. */
static void add_hexadecimal(GString *out, uint64_t number, size_t width)
{
    const size_t count = (size_t)(67 - __builtin_clzll(number | 1)) / 4;
    text_add_spaces(out, width > count ? width - count : 0);
    text_add(out, "0x");
    char *digits = text_reserve(out, count);
    for (size_t i = count; i-- > 0; number >>= 4)
        digits[i] = "0123456789abcdef"[number & 15];
    text_commit(out, count);
}

/* escape_json() stops at a NUL, so the pieces between them are joined within one pair of quotes. */
static void add_quoted(GString *out, const char *text, size_t length)
{
    escape_json(out, text);
    for (const char *piece = text; (piece += strlen(piece) + 1) <= text + length;) {
        g_string_truncate(out, out->len - 1);
        text_add(out, "\\u000");
        const size_t opening_quote = out->len;
        escape_json(out, piece);
        out->str[opening_quote] = '0';
    }
}

static void add_value(GString *out, const struct data *data, const struct datum *datum,
                      bool is_json)
{
    static const char brackets[] = "[{]}";
    const bool is_quoted =
        is_json && (datum->type == DATUM_HEXADECIMAL || datum->type == DATUM_WORD);
    text_add_bytes(out, "\"", is_quoted);
    if (datum->type == DATUM_UNSIGNED)
        text_add_unsigned(out, datum->number);
    else if (datum->type == DATUM_SIGNED)
        text_add_signed(out, (int64_t)datum->number);
    else if (datum->type == DATUM_HEXADECIMAL)
        add_hexadecimal(out, datum->number, 0);
    else if (datum->type == DATUM_TEXT)
        add_quoted(out, data_text(data, datum), datum->length);
    else if (datum->type < DATUM_LIST)
        text_add_bytes(out, data_text(data, datum), datum->length);
    else
        text_add_bytes(out, &brackets[datum->type - DATUM_LIST], 1);
    text_add_bytes(out, "\"", is_quoted);
}

/* Appends `data` as further members of the record that `out` ends with. */
static void add_data(GString *out, const struct data *data, bool is_json)
{
    bool is_first = false;
    for (size_t i = 0; i < data->count; i++) {
        const struct datum *datum = &data->items[i];
        if (!is_first && datum->type < DATUM_LIST_END)
            text_add_bytes(out, is_json ? "," : " ", 1);
        if (datum->name) {
            (is_json ? escape_json : escape_terminal)(out, datum->name);
            text_add_bytes(out, is_json ? ":" : "=", 1);
        }
        add_value(out, data, datum, is_json);
        is_first = datum->type == DATUM_LIST || datum->type == DATUM_GROUP;
    }
}

/* `entry` tells the frame's source, and may be NULL. */
static void dump_add_frame_as_text(GString *out, const struct raw_frame *frame,
                                   const struct stack_entry *entry)
{
    text_add_spaces(out, FRAME_INDENT);
    if (frame->has_address)
        add_hexadecimal(out, frame->address, ADDRESS_DIGITS);
    if (frame->name) {
        text_add(out, "  ");
        escape_terminal(out, frame->name);
    }
    if (frame->module) {
        text_add(out, "  (");
        escape_terminal(out, frame->module);
        text_add(out, ")");
    }
    if (entry && entry->frame->file) {
        text_add(out, "  ");
        escape_terminal(out, entry->frame->file);
        text_add(out, ":");
        text_add_unsigned(out, entry->frame->line);
    }
    text_add(out, entry && stack_entry_is_inlined(entry) ? "  (inlined)\n" : "\n");
}

static inline void add_text_member(GString *out, const char *start, const char *text)
{
    if (text) {
        text_add(out, start);
        escape_json(out, text);
    }
}

static inline void add_number_member(GString *out, const char *start, bool is_there,
                                     uint64_t number)
{
    if (is_there) {
        text_add(out, start);
        text_add_unsigned(out, number);
    }
}

static void dump_add_frame_in_json(GString *out, const struct raw_frame *frame,
                                   const struct stack_entry *entry)
{
    text_add(out, frame->is_in_kernel ? "{\"kernel\":true" : "{\"kernel\":false");
    if (frame->has_address) {
        text_add(out, ",\"address\":\"");
        add_hexadecimal(out, frame->address, 0);
        text_add(out, "\"");
    }
    add_text_member(out, ",\"name\":", frame->name);
    add_text_member(out, ",\"module\":", frame->module);
    if (entry) {
        add_text_member(out, ",\"file\":", entry->frame->file);
        add_number_member(out, ",\"line\":", entry->frame->line, entry->frame->line);
        text_add(out, stack_entry_is_inlined(entry) ? ",\"inlined\":true" : "");
    }
    text_add(out, "}");
}

static void dump_add_records_heading(GString *out, const char *name, const struct record_pass *pass)
{
    text_add(out, "# ");
    escape_terminal(out, name);
    g_string_append_printf(
        out, ": records in %s order\n#%*s %*s %*s %*s  %-*s  type  event  fields\n",
        pass->is_in_time_order ? "time" : "file", SECONDS_WIDTH + FRACTION_WIDTH - 1, "seconds",
        CPU_WIDTH, "cpu", TASK_WIDTH, "pid", TASK_WIDTH, "tid", NAME_WIDTH, "thread");
}

static void add_dash(GString *out, size_t width)
{
    text_add_spaces(out, width - 1);
    text_add(out, "-");
}

static void add_column(GString *out, bool is_there, uint64_t number, size_t width)
{
    text_add(out, " ");
    if (is_there)
        text_add_padded(out, number, width);
    else
        add_dash(out, width);
}

static void add_seconds(GString *out, uint64_t time)
{
    text_add_padded(out, time / NANOSECONDS, SECONDS_WIDTH);
    /* The added digit keeps the leading zeros, and makes room for the point. */
    text_add_unsigned(out, NANOSECONDS + time % NANOSECONDS);
    out->str[out->len - FRACTION_WIDTH] = '.';
}

static void dump_add_record_as_text(GString *out, const struct raw_record *record)
{
    if (record->has_time)
        add_seconds(out, record->time);
    else
        add_dash(out, SECONDS_WIDTH + FRACTION_WIDTH);
    add_column(out, record->has_cpu, record->cpu, CPU_WIDTH);
    add_column(out, record->has_task, record->pid, TASK_WIDTH);
    add_column(out, record->has_task, record->tid, TASK_WIDTH);
    text_add(out, "  ");
    const size_t name_end = out->len + NAME_WIDTH;
    escape_terminal(out, record->thread_name ? record->thread_name : "-");
    text_add_spaces(out, 2 + name_end - MIN(name_end, out->len));
    text_add(out, record->type);
    if (record->event) {
        text_add(out, "  ");
        escape_terminal(out, record->event);
    }
    text_add_spaces(out, record->data->count > 0);
    add_data(out, record->data, false);
    add_text_member(out, "  error=", record->problem);
    text_add(out, "\n");
    for (size_t i = 0; i < record->frame_count; i++)
        dump_add_frame_as_text(out, &record->frames[i], NULL);
}

static void dump_add_record_in_json(GString *out, const struct raw_record *record)
{
    add_text_member(out, "{\"type\":", record->type);
    add_number_member(out, ",\"time\":", record->has_time, record->time);
    add_number_member(out, ",\"cpu\":", record->has_cpu, record->cpu);
    add_number_member(out, ",\"pid\":", record->has_task, record->pid);
    add_number_member(out, ",\"tid\":", record->has_task, record->tid);
    add_text_member(out, ",\"thread_name\":", record->thread_name);
    add_text_member(out, ",\"event\":", record->event);
    add_data(out, record->data, true);
    add_text_member(out, ",\"error\":", record->problem);
    for (size_t i = 0; i < record->frame_count; i++) {
        text_add(out, i ? "," : ",\"stack\":[");
        dump_add_frame_in_json(out, &record->frames[i], NULL);
    }
    text_add(out, record->frame_count ? "]}\n" : "}\n");
}

static void dump_add_findings_in_json(GString *out, const char *name,
                                      const struct record_pass *pass)
{
    struct json_writer json = {.out = out, .is_compact = true};
    json_writer_begin(&json, NULL, '{');
    json_writer_text(&json, "type", "file");
    json_writer_text(&json, "file", name);
    json_writer_number(&json, "start_time", pass->start_time);
    json_writer_number(&json, "lost", pass->lost);
    json_writer_flag(&json, "incomplete", pass->is_incomplete);
    json_writer_end(&json, '}');
    text_add(out, "\n");
}

/* A profile's events as they are stored: one line of text or of JSON for each. */

enum {
    THREAD_WIDTH = 8,
    TIME_WIDTH = 14
};

struct dump {
    struct writer *writer;
    bool is_json;
    enum record_order order;
    struct timeline timeline; /* all zero leaves each profile its own times */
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

/* The type of an event of exact counts, or NULL for any other. */
static const char *name_figure(const struct profile *profile, const struct event *event)
{
    static const char *const names[] = {[FIGURE_NONE] = "cost",
                                        [FIGURE_CALLS] = "calls",
                                        [FIGURE_MERGED_CALLS] = "merged_calls",
                                        [FIGURE_MERGED_COST] = "merged_cost",
                                        [FIGURE_FUNCTION_TOTAL] = "total"};
    return profile->cost_source == COSTS_OF_FUNCTIONS && event_is_counted_stack(event)
               ? names[event->figure]
               : NULL;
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
    const char *figure = name_figure(profile, event);
    if (figure)
        g_string_append_printf(out, "  %-9s ", figure);
    else
        text_add_bytes(out, event->is_wait ? "  wait      " : types[event->type],
                       sizeof types[0] - 1);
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
        escape_terminal(out, event_is_calls(event) ? "calls"
                             : event->is_wait      ? profile->unit.name
                                                   : profile->cost_unit.name);
        if (!event->is_wait && !figure && event->count != 1) {
            text_add(out, " in ");
            text_add_count_of(out, event->count, "sample");
        }
    }
    if (event->is_unfinished)
        text_add(out, "  (unfinished)");
    text_add(out, "\n");
    add_stack(out, profile, profile_stack(profile, event), false);
}

static void add_payload_in_json(GString *out, const struct profile *profile,
                                const struct event *event)
{
    const char *figure = name_figure(profile, event);
    if (figure) {
        g_string_append_printf(out, "{\"type\":\"%s\",\"value\":", figure);
        text_add_unsigned(out, event->weight);
        return;
    }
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
    add_payload_in_json(out, profile, event);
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

static void move_event(struct event *event, uint64_t offset)
{
    event->start = sum_or_most(event->start, offset);
    if (event->type == EVENT_INTERVAL)
        event->end = sum_or_most(event->end, offset);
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
    const uint64_t offset = timeline_offset(&dump->timeline, profile);
    struct event_counts event_counts;
    struct batch batch;
    event_counts_init(&event_counts);
    profile_rewind(profile, FORWARD);
    while (!dump->writer->failure && profile_read(profile, &batch)) {
        event_counts_add(&event_counts, profile, &batch);
        for (size_t i = 0; i < batch.count && !profile->error; i++) {
            writer_advance(dump->writer);
            move_event(&batch.events[i], offset);
            (dump->is_json ? write_json : write_text)(dump, profile, &batch.events[i]);
        }
    }
    if (dump->is_json) {
        text_add(out, "{\"type\":\"profile\"");
        info_add_json(&(struct json_writer){.out = out, .needs_comma = true}, profile,
                      &event_counts);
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
    if (options->is_aligned && !timeline_init(&dump.timeline, inputs, error))
        return false;
    escape_function *escape = dump.is_json ? escape_json : escape_terminal;
    escaped_names_init(&dump.labels, &inputs->catalog.labels, escape);
    escaped_names_init(&dump.kinds, &inputs->catalog.kind_names, escape);
    const bool is_written = options->wants_events ? inputs_visit(inputs, dump_profile, &dump, error)
                                                  : inputs_visit_records(inputs, &visitor, error);
    escaped_names_finish(&dump.labels);
    escaped_names_finish(&dump.kinds);
    return is_written;
}
