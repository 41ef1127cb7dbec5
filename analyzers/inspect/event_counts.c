#include "analyzers/inspect/event_counts.h"

void event_counts_init(struct event_counts *event_counts)
{
    *event_counts = (struct event_counts){
        .kinds = g_array_new(false, true, sizeof(uint64_t)),
        .threads = g_array_new(false, true, sizeof(uint64_t)),
    };
}

void event_counts_finish(struct event_counts *event_counts)
{
    g_array_unref(event_counts->kinds);
    g_array_unref(event_counts->threads);
}

void event_counts_add(struct event_counts *event_counts, const struct profile *profile,
                      const struct batch *batch)
{
    g_array_set_size(event_counts->kinds, profile->catalog->kinds->len);
    g_array_set_size(event_counts->threads, profile->threads->len);
    for (size_t i = 0; i < batch->count; i++) {
        const struct event *event = &batch->events[i];
        if (event->is_wait) {
            event_counts->waits++;
            event_counts->waited = sum_or_most(event_counts->waited, event_stack_cost(event));
            if (!event->is_untimed)
                event_counts->last_time = MAX(event_counts->last_time,
                                              sum_or_most(event->start, event_stack_cost(event)));
        } else {
            event_counts->types[event->type]++;
            event_counts->last_time = MAX(event_counts->last_time, event_last_time(event));
        }
        if (event_is_calls(event))
            event_counts->calls = sum_or_most(event_counts->calls, event->weight);
        event_counts->unfinished += event->is_unfinished;
        if (event->type == EVENT_SAMPLE) {
            event_counts->samples += event->count;
            event_counts->weight = sum_or_most(event_counts->weight, event->weight);
        }
        g_array_index(event_counts->kinds, uint64_t, event->kind)++;
        g_array_index(event_counts->threads, uint64_t, event->thread)++;
    }
}

void event_counts_merge(struct event_counts *event_counts, const struct event_counts *other)
{
    for (int type = 0; type < EVENT_TYPE_COUNT; type++)
        event_counts->types[type] += other->types[type];
    event_counts->unfinished += other->unfinished;
    event_counts->samples += other->samples;
    event_counts->waits += other->waits;
    event_counts->waited = sum_or_most(event_counts->waited, other->waited);
    event_counts->weight = sum_or_most(event_counts->weight, other->weight);
    g_array_set_size(event_counts->kinds, MAX(event_counts->kinds->len, other->kinds->len));
    for (uint32_t kind = 0; kind < other->kinds->len; kind++)
        g_array_index(event_counts->kinds, uint64_t, kind) +=
            event_counts_count(other->kinds, kind);
}

uint64_t event_counts_read(const struct event_counts *event_counts)
{
    uint64_t count = event_counts->waits;
    for (int type = 0; type < EVENT_TYPE_COUNT; type++)
        count += event_counts->types[type];
    return count;
}

static int compare_kind_names(const void *left, const void *right, void *catalog)
{
    return strcmp(catalog_kind(catalog, *(const uint32_t *)left)->name,
                  catalog_kind(catalog, *(const uint32_t *)right)->name);
}

GArray *event_counts_list_kinds(const struct event_counts *event_counts, struct catalog *catalog)
{
    GArray *kinds = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t kind = 0; kind < event_counts->kinds->len; kind++)
        if (event_counts_count(event_counts->kinds, kind))
            g_array_append_val(kinds, kind);
    g_array_sort_with_data(kinds, compare_kind_names, catalog);
    return kinds;
}
