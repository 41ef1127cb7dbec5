#include "decoder/perf/sample_events.h"

enum {
    LISTED_EVENT_LIMIT = 20
};

/* "cycles" is also "cycles:P", "cycles/period=9/" and "cpu_core/cycles/", and "sched_switch" is
 * "sched:sched_switch". */
static bool answers_to(const struct perf_event *event, const char *word)
{
    const size_t length = strlen(word);
    const char *part = event->name;
    for (;;) {
        if (g_ascii_strncasecmp(part, word, length) == 0 && strchr(":/,", part[length]))
            return true;
        part += strcspn(part, ":/");
        if (!*part++)
            return event->generic_name && g_ascii_strcasecmp(event->generic_name, word) == 0;
    }
}

/* The upper half of a hardware event's config says which kind of core counts it. */
static bool is_on_other_core(const struct perf_event *event, const struct perf_event *other)
{
    return event->class == other->class &&
           (event->class == CLASS_HARDWARE || event->class == CLASS_CACHE) &&
           (uint32_t)event->config == (uint32_t)other->config && event->config != other->config &&
           event->modes == other->modes;
}

static bool fail_to_choose(const struct perf_file *file, const char *word, const char *count,
                           GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (unsigned i = 0; i < file->events->len && i < LISTED_EVENT_LIMIT; i++)
        if (!perf_event_is_dummy(perf_file_event(file, i)))
            g_string_append_printf(list, "%s%s", list->len ? ", " : "",
                                   perf_file_event(file, i)->name);
    return FAIL(error, EINVAL, "%s has %s event named '%s'; give --event one of: %s%s",
                file->source->name, count, word, list->str,
                file->events->len > LISTED_EVENT_LIMIT ? ", ..." : "");
}

static bool choose_by_name(struct perf_sample_events *sampling, const struct perf_file *file,
                           const char *word, GError **error)
{
    bool is_ambiguous = false;
    for (unsigned i = 0; i < file->events->len; i++) {
        const struct perf_event *event = perf_file_event(file, i);
        if (strcmp(event->name, word) == 0) {
            *sampling = (struct perf_sample_events){.chosen = event};
            return true;
        }
        if (!*word || !answers_to(event, word))
            continue;
        if (sampling->chosen)
            is_ambiguous |= !is_on_other_core(event, sampling->chosen);
        else
            sampling->chosen = event;
    }
    return (sampling->chosen && !is_ambiguous) ||
           fail_to_choose(file, word, is_ambiguous ? "more than one" : "no", error);
}

/* Without a stack, or beside others, a tracepoint's address says less than its name does. */
static void choose_by_default(struct perf_sample_events *sampling, const struct perf_file *file,
                              unsigned first)
{
    unsigned real_count = 0, tracepoint_count = 0;
    /* A stream may describe an event only after its first records. */
    sampling->chosen = perf_file_event(file, first < file->events->len ? first : 0);
    for (unsigned i = first; i < file->events->len; i++) {
        const struct perf_event *event = perf_file_event(file, i);
        if (!perf_event_is_dummy(event) && real_count++ == 0)
            sampling->chosen = event;
        tracepoint_count += event->class == CLASS_TRACEPOINT;
    }
    sampling->takes_all_tracepoints =
        tracepoint_count && tracepoint_count == real_count &&
        (real_count > 1 || !(sampling->chosen->sample_fields & SAMPLE_CALLCHAIN));
}

/* The same event gets the same counter however it was spelled, so that two runs compare. */
static const char *name_counter(const struct perf_file *file, const struct perf_event *event)
{
    if (!event->generic_name)
        return event->name;
    g_autofree char *name = g_strconcat(event->generic_name, event->modes, NULL);
    return g_string_chunk_insert(file->texts, name);
}

/* The scheduler's statistics give the time that they report as their period. */
static bool counts_time(const struct perf_event *event)
{
    return (event->class == CLASS_SOFTWARE && event->config <= SOFTWARE_TASK_CLOCK) ||
           (event->class == CLASS_TRACEPOINT && g_str_has_prefix(event->name, "sched:sched_stat_"));
}

static const char *name_unit(const struct perf_sample_events *sampling)
{
    const struct perf_event *event = sampling->chosen;
    if (counts_time(event) && !sampling->takes_all_tracepoints)
        return "ns";
    return event->generic_name && !perf_event_is_dummy(event) ? event->generic_name : "events";
}

bool perf_sample_events_init(struct perf_sample_events *sampling, const struct perf_file *file,
                             const struct cost_choice *choice, unsigned first, GError **error)
{
    *sampling = (struct perf_sample_events){.is_default = !choice->event, .takes_all_cores = true};
    if (!choice->event)
        choose_by_default(sampling, file, first);
    else if (!choose_by_name(sampling, file, choice->event, error))
        return false;
    const struct perf_event *event = sampling->chosen;
    sampling->counts_samples =
        choice->counts_samples || !(event->period || event->sample_fields & SAMPLE_PERIOD);
    sampling->unit = (struct unit){
        sampling->takes_all_tracepoints ? "tracepoints" : name_counter(file, event),
        sampling->counts_samples ? "samples" : name_unit(sampling),
    };
    return true;
}

/* A tracepoint's period may be an amount, which does not add up with the others' counts. */
uint64_t perf_sample_events_weigh(const struct perf_sample_events *sampling,
                                  const struct perf_event *event, uint64_t period)
{
    return sampling->counts_samples || (sampling->takes_all_tracepoints && event->period == 1)
               ? 1
               : period;
}

bool perf_sample_events_takes(const struct perf_sample_events *sampling,
                              const struct perf_event *event)
{
    return event == sampling->chosen ||
           (sampling->takes_all_tracepoints && event->class == CLASS_TRACEPOINT) ||
           (sampling->takes_all_cores && is_on_other_core(event, sampling->chosen));
}
