/* Counts a profile's events by type, kind and thread, as they are stored. */
#include "analyzers/inspect/event_counts.h"

void census_init(struct census *census)
{
    *census = (struct census){
        .kinds = g_array_new(false, true, sizeof(uint64_t)),
        .threads = g_array_new(false, true, sizeof(uint64_t)),
    };
}

void census_finish(struct census *census)
{
    g_array_unref(census->kinds);
    g_array_unref(census->threads);
}

void census_add(struct census *census, const struct profile *profile, const struct batch *batch)
{
    g_array_set_size(census->kinds, profile->catalog->kinds->len);
    g_array_set_size(census->threads, profile->threads->len);
    for (size_t i = 0; i < batch->count; i++) {
        const struct event *event = &batch->events[i];
        if (event->is_wait) {
            census->waits++;
            census->waited = sum_or_most(census->waited, event_stack_cost(event));
            if (!event->is_untimed)
                census->last_time =
                    MAX(census->last_time, sum_or_most(event->start, event_stack_cost(event)));
        } else {
            census->types[event->type]++;
            census->last_time = MAX(census->last_time, event_last_time(event));
        }
        census->unfinished += event->is_unfinished;
        if (event->type == EVENT_SAMPLE) {
            census->samples += event->count;
            census->weight = sum_or_most(census->weight, event->weight);
        }
        g_array_index(census->kinds, uint64_t, event->kind)++;
        g_array_index(census->threads, uint64_t, event->thread)++;
    }
}

void census_merge(struct census *census, const struct census *other)
{
    for (int type = 0; type < EVENT_TYPE_COUNT; type++)
        census->types[type] += other->types[type];
    census->unfinished += other->unfinished;
    census->samples += other->samples;
    census->waits += other->waits;
    census->waited = sum_or_most(census->waited, other->waited);
    census->weight = sum_or_most(census->weight, other->weight);
    g_array_set_size(census->kinds, MAX(census->kinds->len, other->kinds->len));
    for (uint32_t kind = 0; kind < other->kinds->len; kind++)
        g_array_index(census->kinds, uint64_t, kind) += census_count(other->kinds, kind);
}

uint64_t census_count_events(const struct census *census)
{
    uint64_t count = census->waits;
    for (int type = 0; type < EVENT_TYPE_COUNT; type++)
        count += census->types[type];
    return count;
}

static int compare_kind_names(const void *left, const void *right, void *catalog)
{
    return strcmp(catalog_kind(catalog, *(const uint32_t *)left)->name,
                  catalog_kind(catalog, *(const uint32_t *)right)->name);
}

GArray *census_list_kinds(const struct census *census, struct catalog *catalog)
{
    GArray *kinds = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t kind = 0; kind < census->kinds->len; kind++)
        if (census_count(census->kinds, kind))
            g_array_append_val(kinds, kind);
    g_array_sort_with_data(kinds, compare_kind_names, catalog);
    return kinds;
}
