/* The real hooks run around an empty function, on a lane whose events and sums go nowhere. The part
 * between a call's two readings of the clock is inside the call, and the rest is its caller's. */
#include "recorder/hooks/calibration.h"

#include <errno.h>

#include "recorder/hooks/call_stack.h"
#include "recorder/hooks/lifetime.h"
#include "recorder/lanes/sums.h"
#include "recorder/lanes/thread.h"

enum {
    CALLS = 128, /* in a round */
    ROUNDS = 9,
    EVENTS_SIZE = (CALLS + 1) * MMREC_EVENT_SIZE,
    MOST_WARMING_READS = 10000,
    PICOSECONDS = 1000,
};

struct cost {
    uint64_t inside;
    uint64_t outside;
};

struct trial {
    struct mmrec_lane lane;
    struct mmrec_side_lane shared;
    _Atomic uint32_t published;
    _Alignas(uint64_t) unsigned char events[sizeof(struct mmrec_side_chunk) + EVENTS_SIZE];
    struct mmrec_side_summing summing;
    struct mmrec_side_table table;
    struct mmrec_side_node side_node;
    struct mmrec_sum_node node;
    struct mmrec_sum_label label;
    mmrec_side_word counts[MMREC_OCTAVE_SIZE];
    struct mmrec_sum_slot slots[2];
    uint64_t hook_mark;
    _Alignas(uint64_t) unsigned char sums[sizeof(struct mmrec_sums) + 2 * sizeof(void *)];
};

MMREC_THREAD_LOCAL struct mmrec_lane *mmrec_trial_lane;

/* Through pointers, as a program calls the hooks through its PLT. */
static mmrec_hook_function *volatile enter_hook = __cyg_profile_func_enter;
static mmrec_hook_function *volatile exit_hook = __cyg_profile_func_exit;

__attribute__((noinline)) static void call_hooks(void)
{
    enter_hook((void *)(uintptr_t)call_hooks, __builtin_return_address(0));
    exit_hook((void *)(uintptr_t)call_hooks, __builtin_return_address(0));
    __asm__ volatile(""); /* no tail call */
}

bool mmrec_calibration_has_called(uintptr_t function)
{
    return function == (uintptr_t)call_hooks;
}

static void insert_in_order(uint64_t *numbers, size_t count, uint64_t number)
{
    for (; count && numbers[count - 1] > number; count--)
        numbers[count] = numbers[count - 1];
    numbers[count] = number;
}

/* The medians of the rounds. */
static struct cost measure(struct trial *trial)
{
    struct mmrec_lane *lane = &trial->lane;
    uint64_t insides[ROUNDS], wholes[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        lane->cursors[MM_STREAM_EVENTS].filled = 0;
        if (lane->sums)
            lane->sums->ring.filled = 0;
        call_hooks();
        uint64_t start = trial->shared.last_time, inside = 0;
        for (int call = 0; call < CALLS; call++) {
            call_hooks();
            inside += mmrec_word_get(&trial->shared.last_time) -
                      mmrec_word_get(&trial->shared.frames[0].start);
        }
        insert_in_order(insides, round, inside * PICOSECONDS / CALLS);
        insert_in_order(wholes, round, (trial->shared.last_time - start) * PICOSECONDS / CALLS);
    }
    uint64_t inside = insides[ROUNDS / 2], whole = wholes[ROUNDS / 2];
    return (struct cost){inside, whole - mmrec_smaller(whole, inside)};
}

static void set_up_lane(struct trial *trial, struct mmrec_lane *real)
{
    struct mmrec_lane *lane = &trial->lane;
    struct mmrec_clock *clock = &lane->meter.clock;
    mmrec_meter_init(&lane->meter, &real->profiler->counter, 0);
    if (!mmrec_meter_is_quick(&real->meter))
        mmrec_clock_forgo_tsc(clock, 0);
    /* The TSC's rate is known only after some microseconds. */
    for (int read = 0; clock->use_tsc && !clock->span && read < MOST_WARMING_READS; read++)
        mmrec_clock_synchronize(clock);
    lane->serial = mmrec_lane_serial(real);
    lane->thread = real->thread;
    lane->scope_kind = real->scope_kind;
    lane->shared = &trial->shared;
    lane->profiler = real->profiler;
    lane->sums_failure = -ENOTSUP;
    lane->cursors[MM_STREAM_EVENTS] = (struct mmrec_cursor){
        .payload = trial->events, .published = &trial->published, .capacity = sizeof trial->events};
}

static void set_up_sums(struct trial *trial, bool has_ring)
{
    struct mmrec_sums *sums = trial->lane.sums = (void *)trial->sums;
    trial->label.trigger = MMREC_NO_TRIGGER;
    for (size_t octave = 0; octave < MMREC_OCTAVE_COUNT; octave++)
        trial->label.octaves[octave] = trial->counts;
    trial->node = (struct mmrec_sum_node){&trial->side_node, &trial->label, UINT64_MAX, 1,
                                          &sums->root,       MMREC_TRIAL_ID};
    sums->slots = trial->slots;
    sums->slot_shift = 63;
    *mmrec_sums_slot(sums, MMREC_TRIAL_ID) = (struct mmrec_sum_slot){MMREC_TRIAL_ID, &trial->node};
    sums->hook_cost = 1;
    sums->hook_marks = &trial->hook_mark;
    sums->side = &trial->summing;
    sums->table = &trial->table;
    sums->owed_count = &sums->no_count;
    sums->root.last_child = &sums->root;
    sums->path[0] = &sums->root;
    sums->ring.chunk.side = (void *)trial->events;
    sums->ring.capacity = has_ring ? EVENTS_SIZE : 0;
    sums->ring.epoch = trial->shared.last_time;
}

/* A forked child keeps its parent's results. */
static struct cost of_events, of_sums;

static void run_trials(struct mmrec_lane *real)
{
    struct trial *trial = mmrec_system_map(sizeof *trial);
    if (!trial)
        return;
    set_up_lane(trial, real);
    struct mmrec_lane *quick_lane = mmrec_thread.quick_lane;
    mmrec_trial_lane = mmrec_thread.session_lane = &trial->lane;
    mmrec_thread.quick_lane = quick_lane ? &trial->lane : NULL;
    bool has_ring = real->profiler->ring.side;
    trial->shared.last_time = mmrec_clock_peek(&trial->lane.meter.clock);
    if (!has_ring && trial->shared.last_time < MMREC_LAST_DETAIL_TIME)
        of_events = measure(trial);
    set_up_sums(trial, has_ring);
    of_sums = measure(trial);
    of_events = has_ring ? of_sums : of_events;
    mmrec_trial_lane = NULL;
    mmrec_thread.session_lane = real;
    mmrec_thread.quick_lane = quick_lane;
    mmrec_call_stack_destroy(trial->lane.calls);
    mmrec_system_unmap(trial, sizeof *trial);
}

static void describe(void *lane_pointer)
{
    struct mmrec_lane *lane = lane_pointer;
    if (!of_sums.inside)
        run_trials(lane);
    lane->profiler->hook_inside = (uint32_t)of_sums.inside;
    lane->profiler->hook_cost = (uint32_t)(of_sums.inside + of_sums.outside);
    mmrec_profiler_describe_number(lane->profiler, MM_FACT_HOOK_INSIDE, of_events.inside);
    mmrec_profiler_describe_number(lane->profiler, MM_FACT_HOOK_OUTSIDE, of_events.outside);
    mmrec_profiler_describe_number(lane->profiler, MM_FACT_SUMMED_HOOK_INSIDE, of_sums.inside);
    mmrec_profiler_describe_number(lane->profiler, MM_FACT_SUMMED_HOOK_OUTSIDE, of_sums.outside);
}

void mmrec_calibration_describe(struct mmrec_lane *lane)
{
    static _Atomic uint32_t described;
    uint32_t serial = lane->profiler->serial;
    if (lane->meter.reads_clock && described != serial &&
        atomic_exchange(&described, serial) != serial)
        mmrec_shield_run(describe, lane);
    if (lane->sums)
        mmrec_sums_follow_hooks(lane->sums, lane->profiler);
}
