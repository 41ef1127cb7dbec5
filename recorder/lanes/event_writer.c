#include "recorder/lanes/event_writer.h"

#include <errno.h>

#include "recorder/lanes/process_state.h"
#include "recorder/lanes/string_writer.h"
#include "recorder/lanes/sums.h"
#include "recorder/lanes/thread.h"

static bool encode(struct mmrec_group *group, const struct mmrec_vocabulary *words,
                   const struct mmrec_record *record, uint32_t thread, uint64_t time,
                   uint64_t epoch)
{
    uint64_t kind = record->event.kind, id = record->event.id;
    bool is_timed = record->type != MMREC_TYPE_INTEGER || time != MMREC_NO_TIME;
    bool is_in_order = record->first <= time;
    uint64_t start = record->first - mmrec_smaller(record->first, epoch);
    time -= mmrec_smaller(time, epoch);
    if (is_timed && time > MM_LAST_TIME)
        return false;
    switch (record->type) {
    case MMREC_TYPE_INTERVAL:
        mmrec_group_add(group, kind, id, thread, start, time);
        return is_in_order;
    case MMREC_TYPE_UNFINISHED:
        mmrec_group_add_unfinished(group, words, kind, id, thread, start, time);
        return is_in_order;
    case MMREC_TYPE_INSTANT:
        mmrec_group_add(group, kind, id, thread, time, MM_INSTANT_MARK);
        return true;
    case MMREC_TYPE_INTEGER:
        if (is_timed)
            mmrec_group_qualify(group, words, MMREC_WORD_TIME, thread, time, MM_INSTANT_MARK);
        mmrec_group_add_integer(group, words, kind, id, thread, record->first);
        return true;
    }
    return false;
}

static int store(struct mmrec_lane *own, bool entered, struct mmrec_lane *destination,
                 const struct mmrec_record *record)
{
    struct mmrec_profiler *profiler = own->profiler;
    uint64_t time = record->time;
    if (time == MMREC_NOW) {
        time = mmrec_lane_now(own, entered);
        /* The start may be another thread's reading, which can be a few nanoseconds ahead. */
        if (record->type <= MMREC_TYPE_UNFINISHED && time < record->first)
            time = record->first;
    }
    uint32_t thread =
        record->event.thread == MMREC_THIS_THREAD ? own->thread : record->event.thread;
    if (destination != own && profiler->ring.side)
        mmrec_lane_check_budget(destination, 0);
    /* Only a ring and the sums know of epochs. */
    bool has_epoch =
        profiler->ring.side || record->event.kind < profiler->words.ids[MMREC_WORD_METADATA];
    struct mmrec_group group;
    group.size = 0;
    if (!mmrec_string_is_valid(profiler, record->event.kind) ||
        !mmrec_string_is_valid(profiler, record->event.id) ||
        !encode(&group, &profiler->words, record, thread, time,
                has_epoch ? mmrec_lane_epoch(destination) : 0)) {
        mmrec_lane_lose(own);
        return -EINVAL;
    }
    return mmrec_lane_store(destination, &group, entered);
}

int mmrec_event_writer_record(struct mmrec_lane *lane, bool entered,
                              const struct mmrec_record *record)
{
    uint32_t thread = record->event.thread;
    /* The macros use the thread's own id, and events of one id belong in one lane. */
    bool is_own = thread == MMREC_THIS_THREAD ||
                  (thread == lane->thread && lane == mmrec_thread.session_lane);
    if (is_own || !entered)
        return store(lane, entered, lane, record);

    struct mmrec_lane *shared = mmrec_lane_lock_shared(lane->profiler, thread);
    if (!shared)
        return mmrec_lane_lose(lane);
    int error = store(lane, entered, shared, record);
    mmrec_lane_unlock_shared(shared);
    return error;
}

enum {
    MOST_SUMMED_NAMES = 4096
};

int mmrec_event_writer_name_thread(struct mmrec_lane *lane, bool entered, uint32_t thread,
                                   const char *name)
{
    /* A server may start threads for ever, and those that share their sums have no names. */
    if (thread == MMREC_THIS_THREAD && lane->sums &&
        mmrec_word_get(&lane->sums->table->thread) != lane->thread)
        return 0;
    /* Or it may rename a thread for each request. */
    if (lane->sums && (lane->profiler->summed_names >= MOST_SUMMED_NAMES ||
                       ++lane->profiler->summed_names > MOST_SUMMED_NAMES))
        return 0;
    struct mmrec_event event = {lane->profiler->words.ids[MMREC_WORD_THREAD_NAME],
                                mmrec_string_writer_store_field(lane, entered, name), thread};
    return mmrec_event_writer_record(
        lane, entered, &(struct mmrec_record){MMREC_TYPE_INSTANT, event, 0, MMREC_NOW});
}

static int lose_without_lane(struct mmrec_profiler *profiler)
{
    mmrec_profiler_add_lost(profiler, 1);
    return mmrec_process_owns(profiler) ? -ENOBUFS : -EBADF;
}

/* The recorder learns of a handle's interval only at its end, too late to add it up among the
 * scopes. So it would be lost past the budget, unless the default one gave way. */
static void note_handle_event(struct mmrec_lane *lane, const struct mmrec_record *record)
{
    struct mmrec_profiler *profiler = lane->profiler;
    _Atomic uint32_t *facts = &profiler->store.header->facts;
    if (profiler->has_default_budget && !profiler->store.is_exempt)
        profiler->store.is_exempt = true;
    if (lane->sums && record->type <= MMREC_TYPE_UNFINISHED && !(*facts & MMREC_FACT_UNNESTED) &&
        (record->event.thread == MMREC_THIS_THREAD || record->event.thread == lane->thread))
        *facts |= MMREC_FACT_UNNESTED;
}

/* Inlined, so that the stack address is that of the function which the host called. */
__attribute__((always_inline)) static inline int record(struct mmrec_profiler *profiler,
                                                        struct mmrec_record wanted)
{
    struct mmrec_lane *lane = mmrec_thread_lane(profiler);
    if (!lane)
        return lose_without_lane(profiler);
    note_handle_event(lane, &wanted);
    bool entered = mmrec_lane_enter(lane, MMREC_STACK_ADDRESS());
    int error = mmrec_event_writer_record(lane, entered, &wanted);
    if (entered)
        mmrec_lane_leave(lane);
    return error;
}

int mmrec_record_interval(struct mmrec_profiler *profiler, const struct mmrec_event *event,
                          uint64_t start, uint64_t end)
{
    return record(profiler, (struct mmrec_record){MMREC_TYPE_INTERVAL, *event, start, end});
}

int mmrec_record_unfinished(struct mmrec_profiler *profiler, const struct mmrec_event *event,
                            uint64_t start, uint64_t end)
{
    return record(profiler, (struct mmrec_record){MMREC_TYPE_UNFINISHED, *event, start, end});
}

int mmrec_record_instant(struct mmrec_profiler *profiler, const struct mmrec_event *event,
                         uint64_t time)
{
    return record(profiler, (struct mmrec_record){MMREC_TYPE_INSTANT, *event, 0, time});
}

int mmrec_record_integer(struct mmrec_profiler *profiler, const struct mmrec_event *event,
                         int64_t value, uint64_t time)
{
    return record(profiler,
                  (struct mmrec_record){MMREC_TYPE_INTEGER, *event, (uint64_t)value, time});
}

int mmrec_record_thread_name(struct mmrec_profiler *profiler, uint32_t thread, const char *name)
{
    struct mmrec_lane *lane = mmrec_thread_lane(profiler);
    if (!lane)
        return lose_without_lane(profiler);
    bool entered = mmrec_lane_enter(lane, MMREC_STACK_ADDRESS());
    int error = mmrec_event_writer_name_thread(lane, entered, thread, name);
    if (entered)
        mmrec_lane_leave(lane);
    return error;
}

uint64_t mmrec_profiler_now(struct mmrec_profiler *profiler)
{
    struct mmrec_lane *lane = mmrec_thread_lane(profiler);
    if (!lane)
        return mmrec_process_owns(profiler) ? mmrec_counter_shared_time(&profiler->counter) : 0;
    bool entered = mmrec_lane_enter(lane, MMREC_STACK_ADDRESS());
    uint64_t now = mmrec_lane_now(lane, entered);
    if (entered)
        mmrec_lane_leave(lane);
    return now;
}
