#include "recorder/lanes/deferred.h"

#include "recorder/lanes/sums.h"
#include "recorder/lanes/thread.h"

static void create_spill(void *context)
{
    struct mmrec_lane *lane = context;
    uint64_t offset;
    if (lane->spill || lane->lacks_spill || !mmrec_lane_serial(lane))
        return;
    lane->spill = mmrec_profiler_extend(lane->profiler, MMREC_SPILL_SIZE, &offset);
    lane->lacks_spill = !lane->spill;
    if (lane->spill)
        lane->shared->spill = offset;
}

static bool has_room(struct mmrec_lane *lane, uint32_t size)
{
    if (size <= sizeof lane->shared->deferred)
        return true;
    if (!lane->spill && !lane->lacks_spill)
        mmrec_shield_run(create_spill, lane);
    return lane->spill && size <= MMREC_SPILL_SIZE;
}

bool mmrec_deferred_add(struct mmrec_lane *lane, const struct mmrec_group *group)
{
    struct mmrec_side_lane *shared = lane->shared;
    uint32_t start = shared->deferred_size;
    do {
        if (!has_room(lane, start + group->size))
            return false;
    } while (!atomic_compare_exchange_weak(&shared->deferred_size, &start, start + group->size));
    for (uint32_t at = start; at < start + group->size; at += MMREC_EVENT_SIZE)
        memcpy((at < sizeof shared->deferred ? shared->deferred : lane->spill) + at,
               group->bytes + (at - start), MMREC_EVENT_SIZE);
    mmrec_meter_trip(&lane->meter);
    return true;
}

static void store_group(struct mmrec_lane *lane, const unsigned char *group, uint32_t size)
{
    if (lane->sums)
        mmrec_sums_store(lane, group, size);
    else if (!mmrec_lane_append(lane, MM_STREAM_EVENTS, group, size))
        mmrec_lane_lose(lane);
}

void mmrec_deferred_store(struct mmrec_lane *lane)
{
    struct mmrec_side_lane *shared = lane->shared;
    const struct mmrec_vocabulary *words = &lane->profiler->words;
    const uint32_t size = shared->deferred_size;
    unsigned char *events = size <= sizeof shared->deferred
                                ? shared->deferred
                                : memcpy(lane->spill, shared->deferred, sizeof shared->deferred);
    if (lane->sums)
        mmrec_sums_add_scopes(lane, events, size);
    for (uint32_t start = 0, end = 0; end < size;) {
        const uint64_t kind = mmrec_get(events + end, 8);
        end += MMREC_EVENT_SIZE;
        if (mmrec_vocabulary_is_fact(words, kind) && kind != words->ids[MMREC_WORD_THREAD_NAME])
            continue;
        /* Without a kind, another handler has jumped out of the one that took the place. */
        if (kind)
            store_group(lane, events + start, end - start);
        /* At once, or a death would leave the group here as well. */
        for (; start < end; start += MMREC_EVENT_SIZE)
            mmrec_put64((start < sizeof shared->deferred ? shared->deferred : events) + start, 0);
    }
    shared->deferred_size = 0;
}
