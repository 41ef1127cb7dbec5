/* How a flight recorder's threads come by a snapshot. They ask the flusher, or write it themselves
 * if there is none. Between a trigger and the flusher's copy, they overwrite a quarter of the ring
 * at most, and then wait as they would for a full pool. */
#include <errno.h>

#include "recorder/lanes/ring.h"
#include "recorder/lanes/thread.h"
#include "recorder/store/excerpt.h"

#define ANSWER_PATIENCE (60 * MMREC_STALL_TIME)

void mmrec_ring_watch(struct mmrec_profiler *profiler, mmrec_string id, uint64_t threshold)
{
    struct mmrec_ring_triggers *triggers = profiler->ring.triggers;
    if (!triggers || threshold == MMREC_NO_TRIGGER || triggers->count >= MMREC_MOST_WATCHED)
        return;
    uint32_t place = triggers->count++;
    if (place < MMREC_MOST_WATCHED) {
        triggers->watched[place].threshold = threshold;
        triggers->watched[place].id = id;
    }
}

void mmrec_ring_watch_label(struct mmrec_profiler *profiler, mmrec_string id, const char *label,
                            size_t length)
{
    if (profiler->ring.triggers)
        mmrec_ring_watch(profiler, id,
                         mmrec_triggers_find(&profiler->ring.triggers->rules, label, length));
}

uint64_t mmrec_ring_find_trigger(const struct mmrec_profiler *profiler, mmrec_string id)
{
    const struct mmrec_ring_triggers *triggers = profiler->ring.triggers;
    for (size_t i = triggers ? (size_t)mmrec_smaller(triggers->count, MMREC_MOST_WATCHED) : 0; i--;)
        if (triggers->watched[i].id == id)
            return triggers->watched[i].threshold;
    return MMREC_NO_TRIGGER;
}

/* Tells the flusher not to wait, and waits until `progress` has reached a ticket. */
static bool await_flusher(struct mmrec_profiler *profiler, _Atomic uint32_t *progress,
                          uint32_t ticket, uint64_t patience)
{
    struct mmrec_control *control = profiler->store.control;
    if ((int32_t)(ticket - *progress) > 0 && control->snapshots.asked == ticket) {
        control->snapshots.is_urgent = true;
        mmrec_control_ring(control);
    }
    for (uint64_t waited = 0; (int32_t)(ticket - *progress) > 0;) {
        if (waited >= patience || !mmrec_flusher_is_running(&profiler->flusher))
            return false;
        waited += mmrec_wait_counted(progress, *progress, MMREC_POLL_INTERVAL);
    }
    return true;
}

static void note_wait(struct mmrec_lane *lane, uint64_t since)
{
    lane->sums->wait_start = lane->shared->last_time;
    lane->sums->wait_length = mmrec_monotonic_now() - since;
}

void mmrec_ring_await_copy(struct mmrec_lane *lane)
{
    struct mmrec_profiler *profiler = lane->profiler;
    struct mmrec_snapshot_state *state = &profiler->store.control->snapshots;
    struct mmrec_ring *ring = &profiler->ring;
    if (state->asked == state->copied || ring->trades < ring->pinned_from)
        return;
    uint64_t since = mmrec_monotonic_now();
    if (!await_flusher(profiler, &state->copied, state->asked,
                       profiler->drops_when_full ? 0 : MMREC_STALL_TIME))
        ring->pinned_from = UINT64_MAX;
    note_wait(lane, since);
}

/* Call it with the ring's lock. Returns the snapshot's number, or 0 if nobody waits for that. */
static int ask(struct mmrec_profiler *profiler, bool is_trigger)
{
    struct mmrec_ring *ring = &profiler->ring;
    struct mmrec_control *control = profiler->store.control;
    struct mmrec_snapshot_state *state = &control->snapshots;
    uint64_t now = mmrec_monotonic_now();
    if (is_trigger && state->asked != state->copied && !state->is_urgent &&
        now < ring->asked_at + MMREC_AFTERMATH)
        return 0; /* the snapshot that is about to be taken has this interval too */
    if (is_trigger && !mmrec_trigger_limit_admit(&ring->triggers->limit, now)) {
        state->refused++;
        return 0;
    }
    /* Once a trigger has waited in vain, none waits for the same copy again. */
    uint32_t earlier = state->asked;
    bool may_wait = !profiler->drops_when_full && earlier != ring->stalled_ticket;
    bool is_free = await_flusher(profiler, &state->copied, earlier,
                                 !is_trigger ? ANSWER_PATIENCE
                                 : may_wait  ? MMREC_STALL_TIME
                                             : 0);
    if (!is_free)
        ring->stalled_ticket = earlier;
    if (!mmrec_flusher_is_running(&profiler->flusher))
        return mmrec_excerpt_write_snapshot(&profiler->store, 0);
    if (!is_free) {
        state->refused += is_trigger;
        return -ETIMEDOUT;
    }
    ring->pinned_from = ring->trades + ring->chunk_count / 4;
    state->is_trigger = is_trigger;
    state->is_urgent = !is_trigger;
    ring->asked_at = mmrec_monotonic_now();
    uint32_t ticket = ++state->asked;
    mmrec_control_ring(control);
    if (is_trigger)
        return 0;
    return await_flusher(profiler, &state->answered, ticket, ANSWER_PATIENCE) ? state->result
                                                                              : -ETIMEDOUT;
}

static int ask_in_turn(struct mmrec_profiler *profiler, bool is_trigger)
{
    if (!mmrec_lock_take(&profiler->ring.lock))
        return -EBUSY;
    int result = ask(profiler, is_trigger);
    mmrec_lock_release(&profiler->ring.lock);
    return result;
}

static void ask_for_trigger(void *context)
{
    struct mmrec_lane *lane = context;
    uint64_t since = mmrec_monotonic_now();
    ask_in_turn(lane->profiler, true);
    note_wait(lane, since);
}

void mmrec_ring_trigger(struct mmrec_lane *lane, uint64_t start, uint64_t excess)
{
    const struct mmrec_sums *sums = lane->sums;
    bool has_waited = start <= sums->wait_start && sums->wait_start < lane->shared->last_time;
    if (mmrec_lane_serial(lane) && (!has_waited || excess >= sums->wait_length))
        mmrec_shield_run(ask_for_trigger, lane);
}

int mmrec_ring_snapshot(struct mmrec_profiler *profiler)
{
    return profiler->ring.side ? ask_in_turn(profiler, false) : -ENOTSUP;
}
