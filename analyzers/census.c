/* Counts a profile's events by type, kind and thread, as they are stored. */
#include "analyzers/census.h"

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
        census->types[event->type]++;
        census->unfinished += event->is_unfinished;
        census->last_time = MAX(census->last_time, event_last_time(event));
        g_array_index(census->kinds, uint64_t, event->kind)++;
        g_array_index(census->threads, uint64_t, event->thread)++;
    }
}
