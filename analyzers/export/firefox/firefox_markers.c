#include "analyzers/export/firefox/firefox_markers.h"

#include "analyzers/export/firefox/firefox_json.h"
#include "analyzers/text/escape.h"
#include "analyzers/timeline/trace.h"

/* The schemas that tell the Firefox Profiler how to show the data of markers. */

/* The viewer treats some types of marker specially, such as Network. No kind's type is theirs, or
 * one of the three below. */
#define KIND_TYPE_SUFFIX " event"
#define FOLDED_TYPE "Folded"
#define TOTAL_TYPE "Total"
#define NOTE_TYPE "Note"

/* Which fields the markers of one kind have had. */
struct marker_usage {
    char *opening; /* of its markers' data; NULL until one has some */
    size_t arguments;
    bool has_values;
    bool has_unfinished;
    bool has_costs;
};

enum {
    LABEL_ARGUMENT_LIMIT = 8
};

/* The name of a kind's schema. */
static char *name_type(const struct catalog *catalog, uint32_t kind)
{
    return g_strconcat(names_text(&catalog->kind_names, kind), KIND_TYPE_SUFFIX, NULL);
}

/* A schema that is being put together. Labels are templates, so only keys go into them. */
struct schema {
    struct json_writer fields; /* the elements of that array */
    GString *label;
    bool has_keys_in_label;
};

static void add_field(struct schema *schema, const char *key, const char *heading,
                      const char *format, bool is_in_label)
{
    json_writer_begin(&schema->fields, NULL, '{');
    json_writer_text(&schema->fields, "key", key);
    json_writer_text(&schema->fields, "format", format);
    json_writer_text(&schema->fields, "label", heading);
    json_writer_end(&schema->fields, '}');
    if (!is_in_label)
        return;
    text_add(schema->label, schema->label->len ? " " : "");
    if (schema->has_keys_in_label)
        g_string_append_printf(schema->label, "%s=", key);
    g_string_append_printf(schema->label, "{marker.data.%s}", key);
}

/* Leaves the schema empty for the next. */
static void write_schema(struct json_writer *json, struct schema *schema, const char *name,
                         bool is_in_overview)
{
    json_writer_begin(json, NULL, '{');
    json_writer_text(json, "name", name);
    json_writer_begin(json, "display", '[');
    json_writer_text(json, NULL, "marker-table");
    json_writer_text(json, NULL, "marker-chart");
    if (is_in_overview)
        json_writer_text(json, NULL, "timeline-overview");
    json_writer_end(json, ']');
    json_writer_begin(json, "fields", '[');
    text_add(json->out, schema->fields.out->str);
    json_writer_end(json, ']');
    json_writer_text(json, "chartLabel", schema->label->str);
    json_writer_text(json, "tableLabel", schema->label->str);
    json_writer_end(json, '}');
    json_writer_break(json, 0);
    g_string_truncate(schema->fields.out, 0);
    schema->fields.needs_comma = false;
    g_string_truncate(schema->label, 0);
}

static void add_kind_fields(struct schema *schema, const struct trace *trace,
                            const struct kind *kind, const struct marker_usage *usage)
{
    static const char *const formats[] = {
        [FIELD_TEXT] = "string", [FIELD_INTEGER] = "integer", [FIELD_BYTES] = "bytes"};
    for (size_t index = 0; index < usage->arguments; index++) {
        const struct argument_field *field = trace_find_field(kind, index);
        g_autofree char *key = g_strdup_printf("arg%zu", index);
        g_autofree char *heading = g_strdup_printf("Argument %zu", index + 1);
        schema->has_keys_in_label = field && trace_find_field(kind, 1);
        add_field(schema, field ? field->key : key, field ? field->heading : heading,
                  formats[field ? field->format : FIELD_TEXT], index < LABEL_ARGUMENT_LIMIT);
    }
    schema->has_keys_in_label = false;
    if (usage->has_values)
        add_field(schema, "value", "Value", kind->is_memory ? "bytes" : "integer", true);
    if (usage->has_costs)
        add_field(schema, "cost", trace->inputs->data_quality.unit.name, "integer", true);
    if (usage->has_unfinished)
        add_field(schema, "state", "State", "string", true);
    if (trace->plan->options->collapse_threads)
        add_field(schema, "thread", "Thread", "tid", false);
}

void firefox_markers_write_schemas(const struct trace *trace, const GArray *usages)
{
    const struct catalog *catalog = &trace->inputs->catalog;
    const struct unit *unit = &trace->inputs->data_quality.unit;
    struct writer *writer = trace->writer;
    g_autoptr(GString) fields = g_string_new(NULL);
    g_autoptr(GString) label = g_string_new(NULL);
    struct schema schema = {{fields, .is_compact = true}, label, false};
    struct json_writer json = {writer->text, .is_compact = true};

    begin_column(writer, "markerSchema");
    add_field(&schema, "note", "Note", "string", true);
    write_schema(&json, &schema, NOTE_TYPE, true);
    add_field(&schema, "total", "Total", "integer", true);
    write_schema(&json, &schema, TOTAL_TYPE, false);
    add_field(&schema, "intervals", "Intervals", "integer", true);
    add_field(&schema, "cost", "Cost", unit_is_time(unit) ? "duration" : "integer", false);
    write_schema(&json, &schema, FOLDED_TYPE, false);
    for (uint32_t kind = 0; kind < usages->len; kind++) {
        const struct marker_usage *usage = &g_array_index(usages, struct marker_usage, kind);
        if (!usage->opening)
            continue;
        g_autofree char *type = name_type(catalog, kind);
        add_kind_fields(&schema, trace, catalog_kind(catalog, kind), usage);
        write_schema(&json, &schema, type, false);
        writer_advance(writer);
    }
    end_column(writer);
}

/* The markers themselves. */

enum marker_column {
    NAME,
    START,
    END,
    PHASE,
    CATEGORY,
    DATA,
    COLUMN_COUNT
};

enum {
    PROCESS_LIST,
    FIRST_TRACK_LIST
};

/* Each cell comes after a comma. */
struct marker_list {
    struct deferred_text columns[COLUMN_COUNT];
    size_t length;
};

static void finish_list(void *element)
{
    struct marker_list *list = element;
    for (int column = 0; list->length && column < COLUMN_COUNT; column++)
        deferred_text_finish(&list->columns[column]);
}

static void finish_usage(void *element)
{
    g_free(((struct marker_usage *)element)->opening);
}

void firefox_markers_init(struct firefox_markers *markers, const struct trace *trace,
                          struct firefox_tables *tables)
{
    *markers = (struct firefox_markers){
        trace, tables, g_array_new(false, true, sizeof(struct marker_list)),
        .usages = g_array_new(false, true, sizeof(struct marker_usage))};
    g_array_set_clear_func(markers->lists, finish_list);
    g_array_set_clear_func(markers->usages, finish_usage);
}

void firefox_markers_finish(struct firefox_markers *markers)
{
    g_array_unref(markers->lists);
    g_array_unref(markers->usages);
    deferred_file_finish(&markers->spool);
}

void firefox_markers_begin_profile(struct firefox_markers *markers)
{
    g_array_set_size(markers->lists, 0);
    deferred_file_clear(&markers->spool);
}

struct marker_placing {
    uint32_t list;
    uint32_t name;
    uint32_t category;
    uint64_t start;
    uint64_t end;
    bool is_interval;
};

/* Returns the text to which the caller appends the marker's data. */
static inline GString *add_marker(struct firefox_markers *markers,
                                  const struct marker_placing *placing)
{
    if (G_UNLIKELY(placing->list >= markers->lists->len))
        g_array_set_size(markers->lists, placing->list + 1);
    struct marker_list *list = &g_array_index(markers->lists, struct marker_list, placing->list);
    GString *columns[COLUMN_COUNT];
    for (int column = 0; column < COLUMN_COUNT; column++) {
        if (G_UNLIKELY(!list->length))
            deferred_text_init(&list->columns[column]);
        columns[column] = deferred_text_advance(&markers->spool, &list->columns[column]);
        text_add(columns[column], ",");
    }
    list->length++;
    text_add_unsigned(columns[NAME], placing->name);
    add_milliseconds(columns[START], markers->trace->offset + placing->start);
    if (placing->is_interval) {
        add_milliseconds(columns[END], markers->trace->offset + placing->end);
        text_add(columns[PHASE], "1");
    } else {
        text_add(columns[END], "null");
        text_add(columns[PHASE], "0");
    }
    text_add_unsigned(columns[CATEGORY], placing->category);
    return columns[DATA];
}

static struct marker_usage *begin_data(struct firefox_markers *markers, GString *out, uint32_t kind)
{
    if (kind >= markers->usages->len)
        g_array_set_size(markers->usages, kind + 1);
    struct marker_usage *usage = &g_array_index(markers->usages, struct marker_usage, kind);
    if (!usage->opening) {
        GString *opening = g_string_new("{\"type\":");
        g_autofree char *type = name_type(markers->tables->catalog, kind);
        escape_json(opening, type);
        usage->opening = g_string_free(opening, false);
    }
    text_add(out, usage->opening);
    return usage;
}

static void add_data(struct firefox_markers *markers, GString *out, const struct event *event)
{
    const struct trace *trace = markers->trace;
    struct profile *profile = trace->profile;
    const uint32_t stack = profile_stack(profile, event);
    /* The viewer would show the length of such an interval only as a time. */
    const bool has_cost = event->type == EVENT_INTERVAL && !unit_is_time(&profile->unit);
    struct arguments arguments = profile_arguments(profile, event);
    if (!arguments.count && !stack && !has_cost && !event->is_unfinished && !trace->tracks &&
        event->type != EVENT_VALUE) {
        text_add(out, "null");
        return;
    }
    struct marker_usage *usage = begin_data(markers, out, event->kind);
    usage->arguments = MAX(usage->arguments, arguments.count);
    size_t index = 0;
    for (const char *argument; (argument = arguments_next(&arguments)); index++) {
        text_add(out, ",");
        trace_add_argument(out, catalog_kind(profile->catalog, event->kind), index, argument);
    }
    if (event->type == EVENT_VALUE) {
        usage->has_values = true;
        text_add(out, ",\"value\":");
        text_add_signed(out, event->value);
    }
    if (has_cost) {
        usage->has_costs = true;
        text_add(out, ",\"cost\":");
        text_add_unsigned(out, event->end - event->start);
    }
    if (event->is_unfinished) {
        usage->has_unfinished = true;
        text_add(out, ",\"state\":\"unfinished\"");
    }
    if (trace->tracks) {
        text_add(out, ",\"thread\":");
        text_add_unsigned(out, profile_thread(profile, event->thread)->id);
    }
    if (stack) {
        text_add(out, ",\"cause\":{\"stack\":");
        firefox_tables_add_stack(out,
                                 firefox_tables_stack_of_entry(markers->tables, profile, stack));
        text_add(out, "}");
    }
    text_add(out, "}");
}

void firefox_markers_add_event(struct firefox_markers *markers, const struct event *event)
{
    const struct marker_placing placing = {
        FIRST_TRACK_LIST + trace_track_of(markers->trace, event->thread),
        firefox_tables_string_of_label(markers->tables, event->label),
        firefox_tables_category_of_kind(markers->tables, event->kind),
        event->start,
        event->end,
        event->type == EVENT_INTERVAL,
    };
    add_data(markers, add_marker(markers, &placing), event);
}

void firefox_markers_add_run(struct firefox_markers *markers, const struct folded_run *run)
{
    const struct marker_placing placing = {
        FIRST_TRACK_LIST + trace_track_of(markers->trace, run->thread),
        names_intern(&markers->tables->strings, "(folded)"),
        CATEGORY_OTHER,
        run->start,
        run->end,
        true,
    };
    GString *out = add_marker(markers, &placing);
    text_add(out, "{\"type\":\"" FOLDED_TYPE "\",\"intervals\":");
    text_add_unsigned(out, run->count);
    text_add(out, ",\"cost\":");
    (unit_is_time(&markers->trace->profile->unit) ? add_milliseconds
                                                  : text_add_unsigned)(out, run->cost);
    text_add(out, "}");
}

static GString *add_last_marker(struct firefox_markers *markers, const char *name,
                                uint32_t category)
{
    const struct marker_placing placing = {PROCESS_LIST,
                                           names_intern(&markers->tables->strings, name), category,
                                           .start = markers->trace->last_time};
    return add_marker(markers, &placing);
}

void firefox_markers_add_sum(struct firefox_markers *markers, const char *label, int64_t sum)
{
    GString *out = add_last_marker(markers, label, CATEGORY_OTHER);
    text_add(out, "{\"type\":\"" TOTAL_TYPE "\",\"total\":");
    text_add_signed(out, sum);
    text_add(out, "}");
}

void firefox_markers_add_note(struct firefox_markers *markers, const char *name, const char *text)
{
    GString *out = add_last_marker(markers, name, CATEGORY_RECORDING);
    text_add(out, "{\"type\":\"" NOTE_TYPE "\",\"note\":");
    escape_json(out, text);
    text_add(out, "}");
}

static const struct marker_list *find_list(const struct firefox_markers *markers, bool is_wanted,
                                           uint32_t index)
{
    static const struct marker_list empty;
    return is_wanted && index < markers->lists->len
               ? &g_array_index(markers->lists, struct marker_list, index)
               : &empty;
}

void firefox_markers_write(struct firefox_markers *markers, uint32_t track, bool is_main)
{
    static const char *const keys[COLUMN_COUNT] = {
        [NAME] = "name",   [START] = "startTime",   [END] = "endTime",
        [PHASE] = "phase", [CATEGORY] = "category", [DATA] = "data"};
    struct writer *writer = markers->trace->writer;
    const struct marker_list *own = find_list(markers, true, FIRST_TRACK_LIST + track);
    const struct marker_list *common = find_list(markers, is_main, PROCESS_LIST);
    begin_table(writer, "markers", own->length + common->length);
    for (enum marker_column column = 0; column < COLUMN_COUNT; column++) {
        begin_column(writer, keys[column]);
        if (own->length) /* The first cell goes without its comma. */
            deferred_text_write(&markers->spool, &own->columns[column], 1, writer);
        if (common->length)
            deferred_text_write(&markers->spool, &common->columns[column], own->length == 0,
                                writer);
        end_column(writer);
    }
    text_add(writer->text, "}");
}
