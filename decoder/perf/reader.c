/* Opens one of a loaded file's processes as a profile, and gives its events their kinds and
 * arguments. */
#include "decoder/perf/reader.h"

#include <inttypes.h>

#include "decoder/perf/contents.h"

struct perf_kind_facts {
    enum event_type type;
    struct kind kind;
};

extern const struct perf_kind_facts perf_kinds[KIND_COUNT];

struct perf_arguments {
    struct data data;
    GString *text;
};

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

static void perf_arguments_init(struct perf_arguments *arguments)
{
    data_init(&arguments->data);
    arguments->text = g_string_new(NULL);
}

static void perf_arguments_finish(struct perf_arguments *arguments)
{
    data_finish(&arguments->data);
    g_string_free(arguments->text, true);
}

static void add_number(GString *text, int64_t number)
{
    g_string_append_printf(text, "%" PRId64 "%c", number, '\0');
}

static bool add_field(GString *text, const struct marker_payload *marker,
                      const struct argument_field *as)
{
    const struct tracepoint_field *field = tracepoint_find_field(marker->tracepoint, as->key);
    int64_t number;
    const char *bytes;
    size_t length;
    if (as->format != FIELD_TEXT) {
        if (!tracepoint_read_number(field, marker->payload, marker->payload_size, &number))
            return false;
        add_number(text, number);
    } else {
        if (!tracepoint_read_text(field, marker->payload, marker->payload_size, &bytes, &length))
            return false;
        g_autofree char *valid = g_utf8_make_valid(bytes, (gssize)length);
        g_string_append_len(text, valid, (gssize)strlen(valid) + 1);
    }
    return true;
}

static size_t add_switch(GString *text, const struct marker_payload *marker, GError **problem)
{
    add_number(text, marker->cpu);
    size_t count = 1;
    while (switch_fields[count].key && add_field(text, marker, &switch_fields[count]))
        count++;
    if (switch_fields[count].key)
        error_set(problem, ERROR_DAMAGED, "it lacks %s", switch_fields[count].key);
    return count;
}

static void decode(struct data *data, const struct marker_payload *marker, GError **problem)
{
    if (marker->tracepoint)
        tracepoint_decode(marker->tracepoint, marker->payload, marker->payload_size, data, problem);
}

/* An activity has the fields of its start, and then those of its stop as one group. */
static struct arguments decode_payloads(struct perf_arguments *arguments,
                                        const struct perf_contents *contents,
                                        const struct marker_payload *marker, GError **problem)
{
    struct data *data = &arguments->data;
    data_clear(data);
    decode(data, marker, problem);
    if (marker->stop && !*problem) {
        const size_t count = data->count;
        data_add(data, "stop", DATUM_GROUP, 0);
        decode(data, perf_contents_marker(contents, marker->stop), problem);
        if (data->count == count + 1)
            data->count = count;
        else
            data_add(data, NULL, DATUM_GROUP_END, 0);
    }
    return data_as_arguments(data, arguments->text);
}

/* The arguments last until the next call. A faulty payload gives the arguments before the fault,
 * and a problem. */
static struct arguments perf_arguments_of(struct perf_arguments *arguments,
                                          const struct perf_contents *contents,
                                          const struct perf_item *item, GError **problem)
{
    if (item->kind == KIND_SAMPLE || item->kind == KIND_MEMORY)
        return (struct arguments){0};
    const struct marker_payload *marker = perf_contents_marker(contents, item->marker);
    GString *text = g_string_truncate(arguments->text, 0);
    if (item->kind == KIND_SPAN)
        return (struct arguments){names_text(&contents->names, marker->name), 1};
    if (item->kind == KIND_RSS) {
        add_number(text, (int64_t)item->amount);
        add_number(text, marker->change);
        return (struct arguments){text->str, 2};
    }
    if (item->kind == KIND_SWITCH) {
        const size_t count = add_switch(text, marker, problem);
        return (struct arguments){text->str, count};
    }
    return decode_payloads(arguments, contents, marker, problem);
}

enum {
    BATCH_SIZE = 2048
};

struct perf_reader {
    struct profile *profile;
    const struct perf_contents *contents;
    const struct perf_process *process;
    GArray *entries;            /* the innermost stack entry of each node of the process's tree */
    GHashTable *labels;         /* each plus 1, by the contents' names */
    uint32_t kinds[KIND_COUNT]; /* each plus 1 */
    enum direction direction;
    unsigned done;
    struct event *events;
    struct perf_arguments arguments;
    GHashTable *reported; /* the markers that could not be decoded */
};

static void describe_process(struct process *to, const struct perf_contents *contents,
                             const struct perf_process *process)
{
    to->id = process->pid;
    if (process->program)
        to->program = to->title = process->program;
    if (process->path)
        to->command = process->path;
    to->start_time = contents->has_date ? process->start + contents->date_offset : 0;
    to->has_monotonic_start = contents->clock == PERF_CLOCK_MONOTONIC;
    to->monotonic_start = to->has_monotonic_start ? process->start : 0;
    to->is_on_private_clock = !contents->has_date && !to->has_monotonic_start;
    to->start_in_file = process->start - contents->start;
    to->start_in_records = process->start;
    to->lifetime = process->end - process->start;
}

static void open_reader(struct profile *profile)
{
    const struct perf_contents *contents = (const struct perf_contents *)profile->source->bundle;
    const struct perf_process *process = contents->processes->pdata[profile->member];
    struct perf_reader *reader = g_new(struct perf_reader, 1);
    *reader =
        (struct perf_reader){profile,
                             contents,
                             process,
                             g_array_new(false, true, sizeof(uint32_t)),
                             g_hash_table_new(NULL, NULL),
                             .events = g_new(struct event, MIN(process->items->len, BATCH_SIZE)),
                             .reported = g_hash_table_new(NULL, NULL)};
    perf_arguments_init(&reader->arguments);
    profile->reader = reader;

    describe_process(&profile->process, contents, process);
    profile->cost_source = contents->cost_source;
    profile->cost_unit = contents->cost_unit;
    profile->has_every_event = contents->has_every_event;
    profile->lacks_times = contents->has_untimed_samples;
    profile->is_incomplete |= contents->is_incomplete;
    g_array_append_vals(profile->threads, process->threads->data, process->threads->len);
    profile->has_met_threads = true;
    g_array_append_vals(profile->facts, contents->facts->data, contents->facts->len);
    if (profile->member > 0)
        return;
    /* What concerns the whole file is said, and counted, once. */
    profile->lost = contents->lost;
    for (unsigned i = 0; i < contents->warnings->len; i++)
        profile_warn(profile, "%s", (const char *)contents->warnings->pdata[i]);
}

static void close_reader(void *opaque)
{
    struct perf_reader *reader = opaque;
    perf_arguments_finish(&reader->arguments);
    g_array_unref(reader->entries);
    g_hash_table_destroy(reader->labels);
    g_hash_table_destroy(reader->reported);
    g_free(reader->events);
    g_free(reader);
}

static uint32_t find_label(struct perf_reader *reader, uint32_t name)
{
    uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(reader->labels, GUINT_TO_POINTER(name)));
    if (!known) {
        known = 1 + names_intern(&reader->profile->catalog->labels,
                                 names_text(&reader->contents->names, name));
        g_hash_table_insert(reader->labels, GUINT_TO_POINTER(name), GUINT_TO_POINTER(known));
    }
    return known - 1;
}

static uint32_t find_kind(struct perf_reader *reader, enum perf_kind kind)
{
    if (!reader->kinds[kind])
        reader->kinds[kind] =
            1 + catalog_intern_kind(reader->profile->catalog, &perf_kinds[kind].kind);
    return reader->kinds[kind] - 1;
}

static uint32_t entry_of(const struct perf_reader *reader, uint32_t node)
{
    return g_array_index(reader->entries, uint32_t, node);
}

/* Adds the stack entries at the first read and not when the profile opens, since a survey of the
 * inputs reads no event. */
static void publish_stacks(struct perf_reader *reader)
{
    const struct stack_table *table = &reader->process->stacks;
    if (reader->entries->len)
        return;
    g_array_set_size(reader->entries, table->last + 1);
    g_autoptr(GArray) labels = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t stack = NO_STACK + 1; stack <= table->last; stack++) {
        const struct perf_frame *frame =
            reader->contents->frames->pdata[stack_table_frame(table, stack)];
        const uint32_t count = frame->location.frame_count;
        g_array_set_size(labels, count);
        /* A hidden frame gets no label. */
        for (uint32_t i = reader->profile->choice.hides_inlined ? count - 1 : 0; i < count; i++)
            g_array_index(labels, uint32_t, i) = find_label(reader, frame->names[i]);
        g_array_index(reader->entries, uint32_t, stack) = profile_push_location(
            reader->profile, entry_of(reader, stack_table_parent(table, stack)), &frame->location,
            (const void *)labels->data);
    }
}

static void rewind_reader(void *opaque, enum direction direction)
{
    struct perf_reader *reader = opaque;
    reader->direction = direction;
    reader->done = 0;
}

static struct event make_event(struct perf_reader *reader, unsigned index)
{
    const struct perf_item *item = perf_process_item(reader->process, index);
    const uint64_t origin = reader->process->start;
    struct event event = {
        .start = item->time - origin,
        .end = item->amount - (perf_item_is_interval(item) ? origin : 0),
        .detail = index,
        .label =
            item->kind == KIND_SAMPLE
                ? profile_stack_entry(reader->profile, entry_of(reader, item->stack))->label
                : find_label(reader, perf_contents_marker(reader->contents, item->marker)->name),
        .kind = find_kind(reader, item->kind),
        .thread = item->thread,
        .type = (uint8_t)perf_kinds[item->kind].type,
        .is_unfinished = item->is_unfinished,
    };
    if (item->kind == KIND_SAMPLE) {
        event.stack = entry_of(reader, item->stack);
        event.count = 1;
    }
    return event;
}

static bool read_batch(void *opaque, struct batch *batch)
{
    struct perf_reader *reader = opaque;
    const unsigned total = reader->process->items->len;
    const unsigned count = MIN(total - reader->done, BATCH_SIZE);
    const unsigned first =
        reader->direction == FORWARD ? reader->done : total - reader->done - count;
    publish_stacks(reader);
    for (unsigned i = 0; i < count; i++)
        reader->events[i] = make_event(reader, first + i);
    reader->done += count;
    *batch = (struct batch){reader->events, count};
    return count > 0;
}

static void report_problem(struct perf_reader *reader, uint32_t number, const char *cause)
{
    const struct marker_payload *marker = perf_contents_marker(reader->contents, number);
    const unsigned count = g_hash_table_size(reader->reported);
    if (count > PERF_REPORTED_PROBLEM_LIMIT ||
        !g_hash_table_add(reader->reported, GUINT_TO_POINTER(number)))
        return;
    if (count == PERF_REPORTED_PROBLEM_LIMIT)
        profile_warn(reader->profile, "cannot decode some more; mmprof dump shows each");
    else
        profile_warn(reader->profile, PERF_PROBLEM_FORMAT,
                     names_text(&reader->contents->names, marker->name), marker->offset, cause);
}

static struct arguments read_arguments(void *opaque, const struct event *event)
{
    struct perf_reader *reader = opaque;
    const struct perf_contents *contents = reader->contents;
    const struct perf_item *item = perf_process_item(reader->process, (unsigned)event->detail);
    g_autoptr(GError) problem = NULL;
    const struct arguments arguments =
        perf_arguments_of(&reader->arguments, contents, item, &problem);
    if (problem)
        report_problem(reader, item->marker, problem->message);
    return arguments;
}

static uint32_t read_stack(void *opaque, const struct event *event)
{
    const struct perf_reader *reader = opaque;
    return entry_of(reader, perf_process_item(reader->process, (unsigned)event->detail)->stack);
}

const struct input_format perf_format = {
    .name = "perf.data",
    .extension = "perf.data",
    .recognise = perf_file_recognise,
    .load = perf_load,
    .open = open_reader,
    .close = close_reader,
    .rewind = rewind_reader,
    .read = read_batch,
    .arguments = read_arguments,
    .stack = read_stack,
    .records = perf_list_records,
};
