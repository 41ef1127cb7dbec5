#include "decoder/input/time_range.h"

#include <inttypes.h>

/* Shortening keeps the nesting of intervals and the order of their ends. One without a length, as
 * the walk takes one that ends before it starts, is a point at its end. */
static bool cut_span(struct time_range range, uint64_t *start, uint64_t *end)
{
    if (*start >= *end)
        return time_range_contains(range, *end);
    *start = MAX(*start, range.from);
    *end = MIN(*end, range.to);
    return *start < *end;
}

static bool cut_event(struct time_range range, struct event *event)
{
    if (event->type == EVENT_INTERVAL)
        return cut_span(range, &event->start, &event->end);
    if (!event->is_wait)
        return time_range_contains(range, event->start);
    uint64_t end = sum_or_most(event->start, event->weight);
    const bool is_kept = cut_span(range, &event->start, &end);
    event->weight = end - event->start;
    return is_kept;
}

static void cut_batch(struct batch_filter *base, struct batch *batch)
{
    struct range_filter *filter = (struct range_filter *)base;
    size_t kept = 0;
    for (struct event *event = batch->events; event < batch->events + batch->count; event++) {
        if (!event->is_untimed) {
            filter->tally.timed++;
            if (cut_event(filter->own, event))
                batch->events[kept++] = *event;
        } else if (event->type == EVENT_VALUE) {
            filter->tally.untimed_values++;
        } else if (event->type != EVENT_INTERVAL) { /* which is a wait that is no cost */
            filter->tally.untimed_costs++;
        }
    }
    batch->count = kept;
}

static void begin_pass(struct batch_filter *base)
{
    ((struct range_filter *)base)->tally = (struct range_tally){0};
}

static void end_pass(struct batch_filter *base, struct profile *profile)
{
    const struct range_filter *filter = (const struct range_filter *)base;
    for (uint32_t number = 0; number < profile->threads->len; number++) {
        struct thread *thread = profile_thread(profile, number);
        thread->has_total =
            thread->has_total && cut_span(filter->own, &thread->start, &thread->end);
    }
}

static bool check_times(const struct profile *profile, GError **error)
{
    if (profile->cost_source == COSTS_OF_CALLS)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "%s has only the totals of its functions, so it has no time range to choose; "
                    "leave out --from and --to",
                    profile->name);
    if (!unit_is_clock(&profile->unit))
        return FAIL(error, ERROR_UNSUPPORTED,
                    "%s counts %s on each thread by itself, so it has no time range to choose; "
                    "leave out --from and --to, or choose by thread or label",
                    profile->name, profile->unit.counter);
    return !profile->lacks_times ||
           FAIL(error, ERROR_UNSUPPORTED,
                "%s has samples without a time, so it has no time range to choose; leave out "
                "--from and --to, or record with perf record -T",
                profile->name);
}

static void add_number_fact(struct profile *profile, const char *key, uint64_t number)
{
    g_autofree char *text = g_strdup_printf("%" PRIu64, number);
    profile_add_fact(profile, key, text, true);
}

bool range_filter_attach(struct range_filter *filter, struct profile *profile,
                         struct time_range range, const struct timeline *timeline, GError **error)
{
    if (!check_times(profile, error))
        return false;
    const uint64_t offset = timeline_offset(timeline, profile);
    const struct time_range own = {
        range.from - MIN(range.from, offset),
        range.to == END_OF_TIME ? END_OF_TIME : range.to - MIN(range.to, offset),
    };
    *filter = (struct range_filter){{begin_pass, cut_batch, end_pass}, range, timeline, .own = own};
    profile->filter = &filter->filter;
    profile->lacks_totals |= profile->overwritten && profile->cost_source == COSTS_OF_SAMPLES;

    const uint64_t lifetime = profile->process.lifetime;
    profile->process.lifetime = MIN(lifetime, own.to) - MIN(lifetime, own.from);
    add_number_fact(profile, "from", range.from);
    if (range.to != END_OF_TIME)
        add_number_fact(profile, "to", range.to);
    return true;
}

const struct range_filter *range_filter_of(const struct profile *profile)
{
    return (const struct range_filter *)profile->filter;
}

void time_add_exactly(GString *out, uint64_t time)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    int step = 0;
    uint64_t scale = 1;
    for (; step + 1 < (int)G_N_ELEMENTS(units) && time / scale >= 1000; scale *= 1000)
        step++;
    g_string_append_printf(out, "%" PRIu64, time / scale);
    if (time % scale) {
        g_string_append_printf(out, ".%0*" PRIu64, 3 * step, time % scale);
        while (out->str[out->len - 1] == '0')
            g_string_truncate(out, out->len - 1);
    }
    g_string_append(out, units[step]);
}

void time_range_describe(GString *out, struct time_range range)
{
    g_string_append(out, "from ");
    time_add_exactly(out, range.from);
    g_string_append(out, range.to == END_OF_TIME ? " on" : " to ");
    if (range.to != END_OF_TIME)
        time_add_exactly(out, range.to);
}
