#include "analyzers/timeline/tracks.h"

/* Of a thread with no timed event, start and end are both UINT64_MAX once they are measured. */
struct lifetime {
    uint64_t start;
    uint64_t end;
    uint32_t thread;
    uint32_t id;
};

static void add_lifetimes(GArray *lifetimes, const struct profile *profile)
{
    for (uint32_t thread = lifetimes->len; thread < profile->threads->len; thread++) {
        struct lifetime lifetime = {UINT64_MAX, 0, thread, profile_thread(profile, thread)->id};
        g_array_append_val(lifetimes, lifetime);
    }
}

static GArray *measure_lifetimes(struct profile *profile)
{
    GArray *lifetimes = g_array_new(false, false, sizeof(struct lifetime));
    struct batch batch;
    profile_rewind(profile, FORWARD);
    while (profile_read(profile, &batch)) {
        add_lifetimes(lifetimes, profile);
        for (const struct event *event = batch.events; event < batch.events + batch.count;
             event++) {
            if (event->is_untimed)
                continue;
            struct lifetime *lifetime = &g_array_index(lifetimes, struct lifetime, event->thread);
            uint64_t end = event_last_time(event);
            lifetime->start = MIN(lifetime->start, MIN(event->start, end));
            lifetime->end = MAX(lifetime->end, end);
        }
    }
    add_lifetimes(lifetimes, profile);
    for (unsigned i = 0; i < lifetimes->len; i++) {
        struct lifetime *lifetime = &g_array_index(lifetimes, struct lifetime, i);
        lifetime->end = MAX(lifetime->end, lifetime->start);
    }
    return lifetimes;
}

static int compare_starts(const void *left_lifetime, const void *right_lifetime)
{
    const struct lifetime *left = left_lifetime;
    const struct lifetime *right = right_lifetime;
    if (left->start != right->start)
        return left->start < right->start ? -1 : 1;
    return (left->id > right->id) - (left->id < right->id);
}

static int compare_ends(const void *left_lifetime, const void *right_lifetime)
{
    const struct lifetime *left = left_lifetime;
    const struct lifetime *right = right_lifetime;
    if (left->end != right->end)
        return left->end < right->end ? -1 : 1;
    return compare_starts(left, right);
}

GArray *tracks_assign(struct profile *profile)
{
    g_autoptr(GArray) by_start = measure_lifetimes(profile);
    g_autoptr(GArray) by_end = g_array_copy(by_start);
    g_array_sort(by_start, compare_starts);
    g_array_sort(by_end, compare_ends);

    GArray *tracks = g_array_set_size(g_array_new(false, true, sizeof(uint32_t)), by_start->len);
    const bool may_share = unit_is_clock(&profile->unit);
    uint32_t track_count = 0;
    unsigned taken_over = 0;
    for (unsigned i = 0; i < by_start->len; i++) {
        const struct lifetime *next = &g_array_index(by_start, struct lifetime, i);
        const struct lifetime *ended = &g_array_index(by_end, struct lifetime, taken_over);
        bool follows = may_share && next->start != UINT64_MAX && ended->end < next->start;
        g_array_index(tracks, uint32_t, next->thread) =
            follows ? track_of(tracks, ended->thread) : track_count++;
        taken_over += follows;
    }
    return tracks;
}
