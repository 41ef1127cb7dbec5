/* Raw records and their frames, as text or as JSON. */
#include "analyzers/inspect/dump_records.h"

#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"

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

/* As further members of what `out` ends with. */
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

void dump_add_frame_as_text(GString *out, const struct raw_frame *frame,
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

void dump_add_frame_in_json(GString *out, const struct raw_frame *frame,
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

void dump_add_records_heading(GString *out, const char *name, const struct record_pass *pass)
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

void dump_add_record_as_text(GString *out, const struct raw_record *record)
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

void dump_add_record_in_json(GString *out, const struct raw_record *record)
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

void dump_add_findings_in_json(GString *out, const char *name, const struct record_pass *pass)
{
    add_text_member(out, "{\"type\":\"file\",\"file\":", name);
    add_number_member(out, ",\"start_time\":", true, pass->start_time);
    add_number_member(out, ",\"lost\":", true, pass->lost);
    text_add(out, pass->is_incomplete ? ",\"incomplete\":true}\n" : ",\"incomplete\":false}\n");
}
