/* The Firefox Profiler's processed format. Threads are written process by process. What they share,
 * and the metadata, are known only at the end, and go there. */
#include <inttypes.h>

#include "analyzers/costs/data_quality.h"
#include "analyzers/export/firefox/firefox_counters.h"
#include "analyzers/export/firefox/firefox_json.h"
#include "analyzers/export/firefox/firefox_markers.h"

/* What a Firefox profile says about the inputs as a whole. */

struct firefox_metadata {
    struct names titles;
    struct names weights; /* what samples count, where the viewer cannot tell */
    uint64_t start_date;  /* of time 0, in ns since the epoch */
    uint64_t first_time;
    uint64_t last_time;
    uint64_t period;
};

enum {
    GECKO_VERSION = 33,
    /* The first in which a counter says how it is shown. The viewer upgrades it. */
    PROCESSED_VERSION = 63,
    NS_PER_MS = 1000000
};

static void metadata_init(struct firefox_metadata *metadata)
{
    *metadata = (struct firefox_metadata){.first_time = UINT64_MAX, .period = UINT64_MAX};
    names_init(&metadata->titles);
    names_init(&metadata->weights);
}

static void metadata_finish(struct firefox_metadata *metadata)
{
    names_finish(&metadata->titles);
    names_finish(&metadata->weights);
}

/* Call once the current profile has been read. */
static void metadata_add_process(struct firefox_metadata *metadata, const struct trace *trace)
{
    const struct profile *profile = trace->profile;
    names_intern(&metadata->titles, profile->process.title);
    if (!trace->samples.has_time_weights && strcmp(profile->cost_unit.name, "samples") != 0)
        names_intern(&metadata->weights, profile->cost_unit.name);
    if (!metadata->start_date && profile->process.start_time > trace->offset)
        metadata->start_date = profile->process.start_time - trace->offset;
    metadata->first_time =
        MIN(metadata->first_time, trace->offset + MIN(trace->first_time, trace->last_time));
    metadata->last_time = MAX(metadata->last_time, trace->offset + trace->last_time);
}

/* The product's name is the one text that the viewer always shows, so the name has all that a
 * reader must know. */
static GString *name_product(const struct firefox_metadata *metadata, const struct trace *trace)
{
    const struct data_quality *data_quality = &trace->inputs->data_quality;
    GString *name = g_string_new(names_text(&metadata->titles, 0));
    if (names_count(&metadata->titles) > 1)
        g_string_append_printf(name, " and %" PRIu32 " more", names_count(&metadata->titles) - 1);
    const size_t plain = name->len;
    text_add(name, ".");
    for (uint32_t i = 0; i < names_count(&metadata->weights); i++)
        g_string_append_printf(name, " Samples count %s.", names_text(&metadata->weights, i));
    if (!unit_is_time(&data_quality->unit))
        g_string_append_printf(name, " A millisecond stands for 1,000,000 %s.",
                               data_quality->unit.name);
    if (!unit_is_clock(&data_quality->unit))
        g_string_append_printf(name, " Each thread has its own %s.", data_quality->unit.counter);
    data_quality_add_caveats(name, data_quality);
    if (trace->too_short) {
        text_add(name, " No marker for ");
        text_add_count_of(name, trace->too_short, "interval");
        text_add(name, " shorter than ");
        text_add_cost_and_unit(name, trace->plan->options->min_duration, &data_quality->unit);
        text_add(name, ".");
    }
    if (trace->folding.threshold) {
        text_add(name, " The size limit ");
        trace_describe_folding(trace, name);
        text_add(name, ".");
    }
    return name->len == plain + 1 ? g_string_truncate(name, plain) : name;
}

/* The viewer counts times from the origin. With a round origin, the viewer's round times fall at
 * the ends of samples. */
static uint64_t find_origin(const struct firefox_metadata *metadata)
{
    uint64_t step = 1;
    while (step <= (metadata->last_time - metadata->first_time) / 10)
        step *= 10;
    return metadata->first_time - metadata->first_time % step;
}

static void add_constant_metadata(struct json_writer *json)
{
    json_writer_number(json, "version", GECKO_VERSION);
    json_writer_number(json, "preprocessedProfileVersion", PROCESSED_VERSION);
    json_writer_text(json, "importedFrom", "mmprof");
    json_writer_number(json, "processType", 0);
    json_writer_number(json, "stackwalk", 0);
    json_writer_flag(json, "symbolicated", true);
    json_writer_flag(json, "symbolicationNotSupported", true);
    json_writer_flag(json, "usesOnlyOneStackType", true);
    json_writer_flag(json, "sourceCodeIsNotOnSearchfox", true);
    json_writer_flag(json, "keepProfileThreadOrder", true);
    json_writer_begin(json, "sampleUnits", '{');
    json_writer_text(json, "time", "ms");
    json_writer_text(json, "eventDelay", "ms");
    json_writer_text(json, "threadCPUDelta", "ns");
    json_writer_end(json, '}');
}

/* Writes the member `meta`, which needs at least one process. */
static void metadata_write(const struct firefox_metadata *metadata,
                           const struct firefox_markers *markers)
{
    struct writer *writer = markers->trace->writer;
    struct json_writer json = continue_object(writer->text);
    json_writer_break(&json, 0);
    json_writer_begin(&json, "meta", '{');
    add_constant_metadata(&json);
    g_autoptr(GString) product = name_product(metadata, markers->trace);
    json_writer_break(&json, 0);
    json_writer_text(&json, "product", product->str);
    if (markers->trace->plan->command_line)
        json_writer_text(&json, "arguments", markers->trace->plan->command_line);
    /* A range does not hold its end. */
    const struct {
        const char *key;
        uint64_t time;
    } times[] = {{"startTime", metadata->start_date},
                 {"profilingStartTime", find_origin(metadata)},
                 {"profilingEndTime", metadata->last_time + 1},
                 {"interval", metadata->period == UINT64_MAX ? NS_PER_MS : metadata->period}};
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        add_milliseconds(json_writer_value(&json, times[i].key), times[i].time);
    firefox_tables_write_categories(markers->tables, writer);
    firefox_markers_write_schemas(markers->trace, markers->usages);
    json_writer_end(&json, '}');
}

enum {
    LEAST_MARKER_SIZE = 16
};

struct firefox {
    struct trace *trace;
    struct firefox_tables tables;
    struct firefox_markers markers;
    struct firefox_counters counters;
    size_t thread_count;
    GHashTable *main_threads; /* from a pid to an index among the threads */
    struct firefox_metadata metadata;
};

static void *create(struct trace *trace)
{
    struct firefox *firefox = g_new(struct firefox, 1);
    *firefox = (struct firefox){trace, .main_threads = g_hash_table_new(NULL, NULL)};
    firefox_tables_init(&firefox->tables, &trace->inputs->catalog);
    firefox_markers_init(&firefox->markers, trace, &firefox->tables);
    firefox_counters_init(&firefox->counters, trace);
    metadata_init(&firefox->metadata);
    text_add(trace->writer->text, "{\"threads\":[");
    return firefox;
}

static void destroy(void *context)
{
    struct firefox *firefox = context;
    metadata_finish(&firefox->metadata);
    firefox_counters_finish(&firefox->counters);
    firefox_markers_finish(&firefox->markers);
    firefox_tables_finish(&firefox->tables);
    g_hash_table_destroy(firefox->main_threads);
    g_free(firefox);
}

static void begin_profile(void *context)
{
    struct firefox *firefox = context;
    firefox_tables_begin_profile(&firefox->tables);
    firefox_markers_begin_profile(&firefox->markers);
}

static void take_marker(void *context, const struct event *event)
{
    firefox_markers_add_event(&((struct firefox *)context)->markers, event);
}

/* A track shows only differences, so a marker has the value itself. Memory has its own events. */
static void take_level(void *context, const struct event *event)
{
    struct firefox *firefox = context;
    firefox_counters_add(&firefox->counters, event);
    if (!catalog_kind(firefox->tables.catalog, event->kind)->is_memory)
        firefox_markers_add_event(&firefox->markers, event);
}

static void take_run(void *context, const struct folded_run *run)
{
    firefox_markers_add_run(&((struct firefox *)context)->markers, run);
}

static void take_sum(void *context, const char *label, int64_t sum)
{
    firefox_markers_add_sum(&((struct firefox *)context)->markers, label, sum);
}

static uint32_t stack_of_scope(void *context, uint32_t caller, const struct event *event)
{
    return firefox_tables_stack_of_scope(&((struct firefox *)context)->tables, caller, event);
}

static uint32_t stack_of_sample(struct firefox *firefox, const struct trace_sample *sample)
{
    const struct trace *trace = firefox->trace;
    return trace->samples.is_of_scopes
               ? sample->stack
               : firefox_tables_stack_of_entry(&firefox->tables, trace->profile, sample->stack);
}

/* A weight that is no time is given as so many samples, which the viewer shows as a plain count. */
static void write_samples(struct firefox *firefox, const GArray *array)
{
    const struct trace *trace = firefox->trace;
    const struct trace_samples *set = &trace->samples;
    const struct trace_sample *samples = (const struct trace_sample *)(void *)array->data;
    struct writer *writer = trace->writer;
    begin_table(writer, "samples", array->len);
    struct json_writer json = continue_object(writer->text);
    json_writer_text(&json, "weightType", set->has_time_weights ? "tracing-ms" : "samples");
    begin_column(writer, "stack");
    for (unsigned i = 0; i < array->len; i++)
        firefox_tables_add_stack(begin_cell(writer, i), stack_of_sample(firefox, &samples[i]));
    end_column(writer);
    begin_column(writer, "timeDeltas");
    for (unsigned i = 0; i < array->len; i++)
        add_milliseconds(begin_cell(writer, i), samples[i].time - (i ? samples[i - 1].time : 0));
    end_column(writer);
    begin_column(writer, "weight");
    for (unsigned i = 0; i < array->len; i++)
        (set->has_time_weights ? add_milliseconds : text_add_unsigned)(begin_cell(writer, i),
                                                                       samples[i].weight);
    end_column(writer);
    if (!set->is_of_scopes && set->has_time_weights) { /* Only then is a weight CPU time. */
        begin_column(writer, "threadCPUDelta");
        for (unsigned i = 0; i < array->len; i++)
            text_add_unsigned(begin_cell(writer, i),
                              i && !samples[i - 1].is_wait ? samples[i - 1].weight : 0);
        end_column(writer);
    }
    text_add(writer->text, "},\n");
    if (array->len) {
        struct firefox_metadata *metadata = &firefox->metadata;
        metadata->last_time = MAX(metadata->last_time, samples[array->len - 1].time);
        metadata->period = MIN(metadata->period, set->period);
    }
}

static size_t find_main_thread(const struct firefox *firefox)
{
    return GPOINTER_TO_SIZE(
        g_hash_table_lookup(firefox->main_threads, GUINT_TO_POINTER(firefox->trace->place.pid)));
}

/* The row of a process bears the name of its main thread. */
static char *name_main_thread(const char *title, const char *name)
{
    if (!name || g_str_has_prefix(title, name)) /* Linux cuts a thread's name short. */
        return g_strdup(title);
    return g_str_has_prefix(name, title) ? g_strdup(name) : g_strdup_printf("%s: %s", title, name);
}

/* The viewer has one row for a process and its main thread, and would lose a second such thread. */
static void write_track(struct firefox *firefox, const struct trace_track *track, uint32_t id,
                        bool is_first)
{
    struct trace *trace = firefox->trace;
    const bool is_main = firefox->thread_count == find_main_thread(firefox);
    const char *title = trace->profile->process.title;
    g_autofree char *name =
        is_main || !track->name ? name_main_thread(title, track->name) : g_strdup(track->name);
    g_autofree char *tid =
        g_strdup_printf("%" PRIu32 "%s", id, trace_is_beside_samples(trace) ? ".1" : "");
    struct json_writer json = {begin_cell(trace->writer, firefox->thread_count++),
                               .is_compact = true};
    json_writer_break(&json, 0);
    json_writer_begin(&json, NULL, '{');
    json_writer_text(&json, "name", name);
    json_writer_text(&json, "processName", title);
    add_pid(json_writer_value(&json, "pid"), trace);
    json_writer_text(&json, "tid", tid);
    json_writer_flag(&json, "isMainThread", is_main);
    json_writer_text(&json, "processType", "default");
    json_writer_number(&json, "processStartupTime", 0);
    json_writer_text(&json, "processShutdownTime", NULL);
    json_writer_number(&json, "registerTime", 0);
    json_writer_text(&json, "unregisterTime", NULL);
    add_empty_array(&json, "pausedRanges");
    json_writer_flag(&json, "showMarkersInTimeline", true);
    text_add(json.out, ",\n");
    g_autoptr(GArray) samples = trace_samples_take(&trace->samples, track->threads);
    write_samples(firefox, samples);
    firefox_markers_write(&firefox->markers, track->number, is_first);
    json_writer_end(&json, '}');
}

static uint32_t id_of(const struct firefox *firefox, const struct trace_track *track)
{
    return profile_thread(firefox->trace->profile, track_first_thread(track))->id;
}

/* Writes the main thread first. A process with no thread gets one, which the viewer needs. */
static void write_tracks(struct firefox *firefox, const GArray *tracks)
{
    const uint32_t pid = firefox->trace->profile->process.id;
    if (tracks->len == 0) {
        g_autoptr(GArray) none = g_array_new(false, false, sizeof(uint32_t));
        write_track(firefox, &(struct trace_track){.threads = none}, pid, true);
        return;
    }
    const struct trace_track *all = (void *)tracks->data;
    const struct trace_track *first = all;
    for (const struct trace_track *track = all; track < all + tracks->len; track++)
        if (id_of(firefox, track) == pid)
            first = track;
    write_track(firefox, first, id_of(firefox, first), true);
    for (const struct trace_track *track = all; track < all + tracks->len; track++)
        if (track != first)
            write_track(firefox, track, id_of(firefox, track), false);
}

static void note_process(struct firefox *firefox)
{
    const struct trace *trace = firefox->trace;
    const struct data_quality data_quality = data_quality_of(trace->profile);
    g_autoptr(GString) caveats = g_string_new(NULL);
    data_quality_add_caveats(caveats, &data_quality);
    if (caveats->len)
        firefox_markers_add_note(&firefox->markers, "(warning)", caveats->str + 1);
    metadata_add_process(&firefox->metadata, trace);
}

static bool end_profile(void *context, GError **error)
{
    struct firefox *firefox = context;
    const struct trace *trace = firefox->trace;
    void *pid = GUINT_TO_POINTER(trace->place.pid);
    g_autoptr(GArray) tracks = trace_list_tracks(trace);
    if (tracks->len == 0 && trace->profile->has_excluded_threads)
        return true;
    if (!g_hash_table_contains(firefox->main_threads, pid))
        g_hash_table_insert(firefox->main_threads, pid, GSIZE_TO_POINTER(firefox->thread_count));
    note_process(firefox);
    write_tracks(firefox, tracks);
    firefox_counters_end_profile(&firefox->counters, find_main_thread(firefox));
    return deferred_file_check(&firefox->markers.spool, error);
}

static bool end(void *context, GError **error)
{
    struct firefox *firefox = context;
    struct inputs *inputs = firefox->trace->inputs;
    const struct unit *unit = &inputs->data_quality.unit;
    end_column(firefox->trace->writer);
    if (!firefox_counters_write(&firefox->counters, error))
        return false;
    firefox_tables_write(&firefox->tables, firefox->trace->writer);
    metadata_write(&firefox->metadata, &firefox->markers);
    text_add(firefox->trace->writer->text, "}\n");
    if (!unit_is_time(unit))
        inputs_warn(inputs,
                    "the Firefox Profiler's axis knows only time, so it will show %s as ns; the "
                    "call tree counts them as samples",
                    unit->name);
    return true;
}

bool export_firefox(struct inputs *inputs, const struct mmprof_export_options *options,
                    struct writer *writer, GError **error)
{
    static const struct trace_format format = {
        .least_held_size = LEAST_MARKER_SIZE,
        .create = create,
        .destroy = destroy,
        .begin_profile = begin_profile,
        .scope = take_marker,
        .span = take_marker,
        .instant = take_marker,
        .level = take_level,
        .run = take_run,
        .sum = take_sum,
        .stack_of_scope = stack_of_scope,
        .end_profile = end_profile,
        .end = end,
    };
    return trace_export(&format, inputs, options, writer, error);
}
