/* The markers of a Firefox profile. */
#include "analyzers/export/firefox_markers.h"

#include "analyzers/escape.h"
#include "analyzers/export/firefox_json.h"
#include "analyzers/export/firefox_schemas.h"

enum column {
    NAME,
    START,
    END,
    PHASE,
    CATEGORY,
    DATA,
    COLUMN_COUNT
};

enum {
    PROCESS_SHEET,
    FIRST_TRACK_SHEET
};

/* Each cell comes after a comma. */
struct sheet {
    GString *columns[COLUMN_COUNT];
    size_t length;
};

static void finish_sheet(void *element)
{
    struct sheet *sheet = element;
    for (int column = 0; sheet->length && column < COLUMN_COUNT; column++)
        g_string_free(sheet->columns[column], true);
}

static void finish_usage(void *element)
{
    g_free(((struct usage *)element)->opening);
}

void markers_init(struct markers *markers, const struct trace *trace, struct tables *tables)
{
    *markers = (struct markers){trace, tables, g_array_new(false, true, sizeof(struct sheet)),
                                g_array_new(false, true, sizeof(struct usage))};
    g_array_set_clear_func(markers->sheets, finish_sheet);
    g_array_set_clear_func(markers->usages, finish_usage);
}

void markers_finish(struct markers *markers)
{
    g_array_unref(markers->sheets);
    g_array_unref(markers->usages);
}

void markers_begin_profile(struct markers *markers)
{
    g_array_set_size(markers->sheets, 0);
}

struct placing {
    uint32_t sheet;
    uint32_t name;
    uint32_t category;
    uint64_t start;
    uint64_t end;
    bool is_interval;
};

/* Returns where its data goes. */
static inline GString *add_marker(struct markers *markers, const struct placing *placing)
{
    if (G_UNLIKELY(placing->sheet >= markers->sheets->len))
        g_array_set_size(markers->sheets, placing->sheet + 1);
    struct sheet *sheet = &g_array_index(markers->sheets, struct sheet, placing->sheet);
    GString **columns = sheet->columns;
    for (int column = 0; column < COLUMN_COUNT; column++) {
        if (G_UNLIKELY(!sheet->length))
            columns[column] = g_string_new(NULL);
        text_add(columns[column], ",");
    }
    sheet->length++;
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

static struct usage *begin_data(struct markers *markers, GString *out, uint32_t kind)
{
    if (kind >= markers->usages->len)
        g_array_set_size(markers->usages, kind + 1);
    struct usage *usage = &g_array_index(markers->usages, struct usage, kind);
    if (!usage->opening) {
        GString *opening = g_string_new("{\"type\":");
        schemas_add_type(opening, markers->tables->catalog, kind);
        usage->opening = g_string_free(opening, false);
    }
    text_add(out, usage->opening);
    return usage;
}

static void add_data(struct markers *markers, GString *out, const struct event *event)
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
    struct usage *usage = begin_data(markers, out, event->kind);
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
        tables_add_stack(out, tables_stack_of_entry(markers->tables, profile, stack));
        text_add(out, "}");
    }
    text_add(out, "}");
}

void markers_add_event(struct markers *markers, const struct event *event)
{
    const struct placing placing = {
        FIRST_TRACK_SHEET + trace_track_of(markers->trace, event->thread),
        tables_string_of_label(markers->tables, event->label),
        tables_category_of_kind(markers->tables, event->kind),
        event->start,
        event->end,
        event->type == EVENT_INTERVAL,
    };
    add_data(markers, add_marker(markers, &placing), event);
}

void markers_add_run(struct markers *markers, const struct folded_run *run)
{
    const struct placing placing = {
        FIRST_TRACK_SHEET + trace_track_of(markers->trace, run->thread),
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

static GString *add_last_marker(struct markers *markers, const char *name, uint32_t category)
{
    const struct placing placing = {PROCESS_SHEET, names_intern(&markers->tables->strings, name),
                                    category, .start = markers->trace->last_time};
    return add_marker(markers, &placing);
}

void markers_add_sum(struct markers *markers, const char *label, int64_t sum)
{
    GString *out = add_last_marker(markers, label, CATEGORY_OTHER);
    text_add(out, "{\"type\":\"" TOTAL_TYPE "\",\"total\":");
    text_add_signed(out, sum);
    text_add(out, "}");
}

void markers_add_note(struct markers *markers, const char *name, const char *text)
{
    GString *out = add_last_marker(markers, name, CATEGORY_RECORDING);
    text_add(out, "{\"type\":\"" NOTE_TYPE "\",\"note\":");
    escape_json(out, text);
    text_add(out, "}");
}

static const struct sheet *find_sheet(const struct markers *markers, bool is_wanted, uint32_t index)
{
    static const struct sheet empty;
    return is_wanted && index < markers->sheets->len
               ? &g_array_index(markers->sheets, struct sheet, index)
               : &empty;
}

static void write_cells(struct writer *writer, const struct sheet *sheet, enum column column,
                        bool is_first)
{
    const GString *cells = sheet->columns[column];
    for (size_t at = is_first; sheet->length && at < cells->len; at += WRITER_PIECE_SIZE) {
        text_add_bytes(writer->text, cells->str + at, MIN(WRITER_PIECE_SIZE, cells->len - at));
        writer_advance(writer);
    }
}

void markers_write(const struct markers *markers, uint32_t track, bool is_main)
{
    static const char *const keys[COLUMN_COUNT] = {
        [NAME] = "name",   [START] = "startTime",   [END] = "endTime",
        [PHASE] = "phase", [CATEGORY] = "category", [DATA] = "data"};
    struct writer *writer = markers->trace->writer;
    const struct sheet *own = find_sheet(markers, true, FIRST_TRACK_SHEET + track);
    const struct sheet *common = find_sheet(markers, is_main, PROCESS_SHEET);
    begin_table(writer, "markers", own->length + common->length);
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        begin_column(writer, keys[column]);
        write_cells(writer, own, column, true);
        write_cells(writer, common, column, own->length == 0);
        end_column(writer);
    }
    text_add(writer->text, "}");
}
