/* The records of a Chrome trace, as text. */
#include "analyzers/export/chrome/chrome_records.h"

#include "analyzers/text/text.h"

/* Above any thread id of Linux. */
enum {
    SCOPES_TID_BASE = 1 << 22
};

struct records *records_create(struct trace *trace)
{
    const struct catalog *catalog = &trace->inputs->catalog;
    struct records *records = g_new(struct records, 1);
    *records = (struct records){trace, trace->writer, .place = g_string_new(NULL)};
    escaped_names_init(&records->labels, &catalog->labels, escape_json);
    escaped_names_init(&records->kinds, &catalog->kind_names, escape_json);
    return records;
}

void records_destroy(void *context)
{
    struct records *records = context;
    escaped_names_finish(&records->kinds);
    escaped_names_finish(&records->labels);
    g_string_free(records->place, true);
    g_free(records);
}

void records_begin_profile(void *context)
{
    ((struct records *)context)->place_tid = UINT64_MAX;
}

/* Tracks count from 1, since the records of a whole process have the tid 0. Viewers would nest a
 * thread's samples in its scopes, and so change the self costs of both, if they had one tid. */
uint32_t records_tid_of(const struct records *records, uint32_t thread)
{
    const struct trace *trace = records->trace;
    return (trace_is_beside_samples(trace) ? SCOPES_TID_BASE : 0) +
           (trace->tracks ? track_of(trace->tracks, thread) + 1
                          : profile_thread(trace->profile, thread)->id);
}

static void change_place(struct records *records, uint32_t tid)
{
    GString *place = g_string_assign(records->place, "\",\"pid\":");
    text_add_unsigned(place, records->trace->place.pid);
    text_add(place, ",\"tid\":");
    text_add_unsigned(place, tid);
    text_add(place, ",\"name\":");
    records->place_tid = tid;
}

static inline GString *begin_record(struct records *records, char phase, uint32_t tid)
{
    GString *out = records->writer->text;
    if (G_LIKELY(records->has_records))
        text_add(out, ",\n{\"ph\":\"?");
    else
        text_add(out, "\n{\"ph\":\"?");
    out->str[out->len - 1] = phase;
    records->has_records = true;
    if (G_UNLIKELY(tid != records->place_tid))
        change_place(records, tid);
    text_add_bytes(out, records->place->str, records->place->len);
    return out;
}

GString *records_begin(struct records *records, char phase, uint32_t tid)
{
    return begin_record(records, phase, tid);
}

static inline void add_time(struct records *records, uint64_t time)
{
    text_add(records->writer->text, ",\"ts\":");
    text_add_thousandths(records->writer->text, records->trace->offset + time);
}

static inline void add_duration(GString *out, uint64_t duration)
{
    text_add(out, ",\"dur\":");
    text_add_thousandths(out, duration);
}

static inline GString *begin_event(struct records *records, char phase, const struct event *event)
{
    GString *out = begin_record(records, phase, records_tid_of(records, event->thread));
    escaped_names_add_to(&records->labels, out, event->label);
    text_add(out, ",\"cat\":");
    escaped_names_add_to(&records->kinds, out, event->kind);
    add_time(records, event->start);
    return out;
}

static inline void end_record(struct records *records)
{
    text_add(records->writer->text, "}}");
    writer_advance(records->writer);
}

static void end_with_arguments(struct records *records, const struct event *event)
{
    GString *out = records->writer->text;
    struct arguments arguments = profile_arguments(records->trace->profile, event);
    text_add(out, ",\"args\":{");
    size_t count = 0;
    for (const char *argument; (argument = arguments_next(&arguments)); count++) {
        if (count)
            text_add(out, ",");
        trace_add_argument(out, catalog_kind(&records->trace->inputs->catalog, event->kind), count,
                           argument);
    }
    if (event->is_unfinished)
        text_add(out, count++ ? ",\"unfinished\":true" : "\"unfinished\":true");
    if (records->trace->tracks) {
        text_add(out, count ? ",\"thread\":" : "\"thread\":");
        text_add_unsigned(out, profile_thread(records->trace->profile, event->thread)->id);
    }
    end_record(records);
}

static void end_with_value(struct records *records, int64_t value)
{
    text_add(records->writer->text, ",\"args\":{\"value\":");
    text_add_signed(records->writer->text, value);
    end_record(records);
}

void records_write_scope(void *context, const struct event *event)
{
    struct records *records = context;
    add_duration(begin_event(records, 'X', event), event->end - event->start);
    end_with_arguments(records, event);
}

static void add_span_id(const struct records *records, GString *out)
{
    text_add(out, ",\"id\":");
    text_add_unsigned(out, records->last_id);
}

/* As an asynchronous pair, since viewers drop a slice that overlaps its neighbour. */
void records_write_span(void *context, const struct event *event)
{
    struct records *records = context;
    records->last_id++;
    add_span_id(records, begin_event(records, 'b', event));
    end_with_arguments(records, event);
    struct event end = *event;
    end.start = event->end;
    add_span_id(records, begin_event(records, 'e', &end));
    text_add(records->writer->text, ",\"args\":{");
    end_record(records);
}

void records_write_instant(void *context, const struct event *event)
{
    struct records *records = context;
    text_add(begin_event(records, 'i', event), ",\"s\":\"t\"");
    end_with_arguments(records, event);
}

void records_write_level(void *context, const struct event *event)
{
    struct records *records = context;
    GString *out = begin_event(records, 'C', event);
    /* Viewers put a process's values on one track. Without a clock, each thread needs its own. */
    if (!unit_is_clock(&records->trace->profile->unit)) {
        text_add(out, ",\"id\":");
        text_add_unsigned(out, profile_thread(records->trace->profile, event->thread)->id);
    }
    end_with_value(records, event->value);
}

void records_write_run(void *context, const struct folded_run *run)
{
    struct records *records = context;
    GString *out = begin_record(records, 'X', records_tid_of(records, run->thread));
    text_add(out, "\"(folded)\",\"cat\":\"Folded\"");
    add_time(records, run->start);
    add_duration(out, run->end - run->start);
    text_add(out, ",\"args\":{\"intervals\":");
    text_add_unsigned(out, run->count);
    text_add(out, ",\"cost\":");
    text_add_unsigned(out, run->cost);
    end_record(records);
}

void records_write_sum(void *context, const char *label, int64_t sum)
{
    struct records *records = context;
    GString *out = begin_record(records, 'C', 0);
    escape_json(out, label);
    text_add(out, ",\"cat\":\"Total\"");
    add_time(records, records->trace->last_time);
    end_with_value(records, sum);
}

void records_write_name(struct records *records, const char *what, uint32_t tid, const char *name)
{
    GString *out = begin_record(records, 'M', tid);
    g_string_append_printf(out, "\"%s\",\"cat\":\"__metadata\",\"ts\":0,\"args\":{\"name\":", what);
    escape_json(out, name);
    end_record(records);
}
