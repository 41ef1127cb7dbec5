/* The kinds of a perf.data file's events, and the arguments that each kind has. */
#include "decoder/perf/marker_arguments.h"

#include <inttypes.h>

static const struct argument_field rss_fields[] = {
    {"totalBytes", "Total", FIELD_BYTES},
    {"deltaBytes", "Change", FIELD_BYTES},
    {0},
};

/* After the first, the keys are the tracepoint's own. */
static const struct argument_field switch_fields[] = {
    {"cpu", "CPU", FIELD_INTEGER},
    {"prev_comm", "From", FIELD_TEXT},
    {"prev_pid", "From thread", FIELD_INTEGER},
    {"prev_state", "Left in state", FIELD_INTEGER},
    {"next_comm", "To", FIELD_TEXT},
    {"next_pid", "To thread", FIELD_INTEGER},
    {0},
};

static const struct argument_field span_fields[] = {{"name", "Name", FIELD_TEXT}, {0}};

const struct perf_kind_facts perf_kinds[KIND_COUNT] = {
    [KIND_SAMPLE] = {EVENT_SAMPLE, {.name = "Sample"}},
    [KIND_OTHER_EVENT] = {EVENT_INSTANT, {.name = "Other event"}},
    [KIND_SWITCH] = {EVENT_INSTANT, {.name = "sched_switch", .fields = switch_fields}},
    [KIND_RSS] = {EVENT_INSTANT, {.name = "RSS Stat", .fields = rss_fields}},
    [KIND_MEMORY] = {EVENT_VALUE, {.name = "Memory", .is_memory = true}},
    [KIND_ACTIVITY] = {EVENT_INTERVAL, {.name = "Activity"}},
    [KIND_SPAN] = {EVENT_INTERVAL, {.name = "SimpleMarker", .fields = span_fields}},
};

void perf_arguments_init(struct perf_arguments *arguments)
{
    data_init(&arguments->data);
    arguments->text = g_string_new(NULL);
}

void perf_arguments_finish(struct perf_arguments *arguments)
{
    data_finish(&arguments->data);
    g_string_free(arguments->text, true);
}

static void add_number(GString *text, int64_t number)
{
    g_string_append_printf(text, "%" PRId64 "%c", number, '\0');
}

static bool add_field(GString *text, const struct marker_payload *note,
                      const struct argument_field *as)
{
    const struct tracepoint_field *field = tracepoint_find_field(note->tracepoint, as->key);
    int64_t number;
    const char *bytes;
    size_t length;
    if (as->format != FIELD_TEXT) {
        if (!tracepoint_read_number(field, note->payload, note->payload_size, &number))
            return false;
        add_number(text, number);
    } else {
        if (!tracepoint_read_text(field, note->payload, note->payload_size, &bytes, &length))
            return false;
        g_autofree char *valid = g_utf8_make_valid(bytes, (gssize)length);
        g_string_append_len(text, valid, (gssize)strlen(valid) + 1);
    }
    return true;
}

static size_t add_switch(GString *text, const struct marker_payload *note, GError **problem)
{
    add_number(text, note->cpu);
    size_t count = 1;
    while (switch_fields[count].key && add_field(text, note, &switch_fields[count]))
        count++;
    if (switch_fields[count].key)
        error_set(problem, ERROR_DAMAGED, "it lacks %s", switch_fields[count].key);
    return count;
}

static void decode(struct data *data, const struct marker_payload *note, GError **problem)
{
    if (note->tracepoint)
        tracepoint_decode(note->tracepoint, note->payload, note->payload_size, data, problem);
}

/* An activity has the fields of its start, and then those of its stop as one group. */
static struct arguments decode_payloads(struct perf_arguments *arguments,
                                        const struct perf_contents *contents,
                                        const struct marker_payload *note, GError **problem)
{
    struct data *data = &arguments->data;
    data_clear(data);
    decode(data, note, problem);
    if (note->stop && !*problem) {
        const size_t count = data->count;
        data_add(data, "stop", DATUM_GROUP, 0);
        decode(data, perf_contents_note(contents, note->stop), problem);
        if (data->count == count + 1)
            data->count = count;
        else
            data_add(data, NULL, DATUM_GROUP_END, 0);
    }
    return data_as_arguments(data, arguments->text);
}

struct arguments perf_arguments_of(struct perf_arguments *arguments,
                                   const struct perf_contents *contents,
                                   const struct perf_item *moment, GError **problem)
{
    if (moment->kind == KIND_SAMPLE || moment->kind == KIND_MEMORY)
        return (struct arguments){0};
    const struct marker_payload *note = perf_contents_note(contents, moment->note);
    GString *text = g_string_truncate(arguments->text, 0);
    if (moment->kind == KIND_SPAN)
        return (struct arguments){names_text(&contents->names, note->name), 1};
    if (moment->kind == KIND_RSS) {
        add_number(text, (int64_t)moment->amount);
        add_number(text, note->change);
        return (struct arguments){text->str, 2};
    }
    if (moment->kind == KIND_SWITCH) {
        const size_t count = add_switch(text, note, problem);
        return (struct arguments){text->str, count};
    }
    return decode_payloads(arguments, contents, note, problem);
}
