#include "recorder/lanes/thread.h"

#include <errno.h>

#include "recorder/lanes/lane.h"
#include "recorder/lanes/process_state.h"
#include "recorder/lanes/ring.h"
#include "recorder/os/own_stack.h"

/* A signal handler may interrupt an event, fork and return, and the event must then run to its
 * end in the child. A child gets zeroed lanes and no mapping of the side file, which keeps it
 * out of its parent's profile at no cost to events. But an event that is under way has addresses
 * of both in its registers, and nothing tells whether there is such an event. So every fork
 * copies the thread's lanes, and the child revives them. */

enum {
    STATE_SIZE = offsetof(struct mmrec_lane, dynamic_label_hints)
};

struct fork_snapshot {
    size_t size;
    size_t count;
    struct {
        struct mmrec_lane *lane;
        unsigned char state[STATE_SIZE];
    } copies[];
};

static void add_copy(struct fork_snapshot *fork, struct mmrec_lane *lane)
{
    fork->copies[fork->count].lane = lane;
    memcpy(fork->copies[fork->count++].state, lane, STATE_SIZE);
}

/* Notes the state of the calling thread's lanes, a list. NULL if there are none, or no memory. */
static struct fork_snapshot *create_snapshot(struct mmrec_lane *lanes)
{
    struct fork_snapshot *fork;
    size_t size = sizeof *fork;
    for (const struct mmrec_lane *lane = lanes; lane; lane = lane->next_of_thread)
        size += 2 * sizeof *fork->copies;
    fork = lanes ? mmrec_system_map(size) : NULL;
    if (!fork)
        return NULL;
    fork->size = size;
    /* A fork that ran no handlers has left a zeroed lane at the end. */
    for (struct mmrec_lane *lane = lanes; lane && lane->profiler; lane = lane->next_of_thread) {
        add_copy(fork, lane);
        struct mmrec_lane *shared = mmrec_lane_shared_in_use(lane->profiler);
        if (shared)
            add_copy(fork, shared);
    }
    return fork;
}

static void revive(struct mmrec_lane *lane, const unsigned char *state)
{
    memcpy(lane, state, STATE_SIZE);
    lane->serial = 0;
    lane->lock = 0;
    mmrec_meter_trip(&lane->meter);
    mmrec_flush_lock_abandon(&lane->profiler->flush_lock);

    mmrec_system_fill_gap(lane->profiler->store.header, sizeof(struct mmrec_side_start));
    mmrec_system_fill_gap(lane->shared, MMREC_LANE_SHARED_SIZE);
    for (enum mm_stream stream = 0; stream < MM_STREAM_COUNT; stream++) {
        const struct mmrec_buffer *buffer = lane->cursors[stream].buffer;
        if (buffer && buffer != &lane->cursors[stream].own)
            mmrec_system_fill_gap(buffer->bytes, buffer->capacity);
    }
    mmrec_system_fill_gap(lane->spill, MMREC_SPILL_SIZE);
    mmrec_sums_fill_gaps(lane->sums_memory, lane->profiler);
    for (unsigned i = 0; i < lane->meter.counter_count; i++)
        mmrec_system_fill_gap(lane->meter.counters[i].page, 1); /* rounded up to a page */
}

/* In the child: brings the lanes back, closed, and with blank memory in place of the side file. */
static void revive_lanes(const struct fork_snapshot *fork)
{
    for (size_t i = 0; fork && i < fork->count; i++)
        revive(fork->copies[i].lane, fork->copies[i].state);
}

static void destroy_snapshot(struct fork_snapshot *fork)
{
    if (fork)
        mmrec_system_unmap(fork, fork->size);
}

/* Shields, exits, the atfork handlers, and a thread's first event */

MMREC_THREAD_LOCAL struct mmrec_thread mmrec_thread;

static pthread_key_t exit_key;
static _Atomic bool has_exit_key;
static _Atomic uint32_t followed_threads;

void mmrec_shield_raise(struct mmrec_shield *shield)
{
    shield->saved_errno = errno;
    mmrec_system_block_signals(&shield->signals);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &shield->cancel_state);
    shield->was_inside = mmrec_thread.is_inside;
    mmrec_thread.is_inside = true;
}

void mmrec_shield_lower(const struct mmrec_shield *shield)
{
    mmrec_thread.is_inside = shield->was_inside;
    pthread_setcancelstate(shield->cancel_state, NULL);
    mmrec_system_restore_signals(&shield->signals);
    errno = shield->saved_errno;
}

struct shielded_job {
    void (*run)(void *context);
    void *context;
};

static void run_shielded(void *context)
{
    const struct shielded_job *job = context;
    struct mmrec_shield shield;
    mmrec_shield_raise(&shield);
    job->run(job->context);
    mmrec_shield_lower(&shield);
}

void mmrec_shield_run(void (*job)(void *context), void *context)
{
    mmrec_own_stack_run(run_shielded, &(struct shielded_job){job, context});
}

void mmrec_profiler_unreference(struct mmrec_profiler *profiler)
{
    if (--profiler->references)
        return;
    mmrec_lanes_destroy(profiler);
    mmrec_ring_finish(&profiler->ring);
    mmrec_pool_finish(&profiler->pool);
    mmrec_store_finish(&profiler->store);
    mmrec_system_unmap(profiler, sizeof *profiler);
}

static void leave_lane(struct mmrec_lane **link)
{
    struct mmrec_lane *lane = *link;
    *link = lane->next_of_thread;
    if (lane == mmrec_thread.session_lane)
        mmrec_thread.session_lane = mmrec_thread.quick_lane = NULL;
    struct mmrec_profiler *profiler = lane->profiler; /* none in a forked child */
    mmrec_lane_release(lane);
    if (profiler)
        mmrec_profiler_unreference(profiler);
}

void mmrec_thread_sweep(void)
{
    for (struct mmrec_lane **link = &mmrec_thread.lanes; *link;) {
        if (mmrec_lane_serial(*link) || *link == mmrec_thread.session_lane) {
            link = &(*link)->next_of_thread;
            continue;
        }
        leave_lane(link);
    }
}

static void leave_lanes(void *unused)
{
    (void)unused;
    while (mmrec_thread.lanes)
        leave_lane(&mmrec_thread.lanes);
    mmrec_thread.is_late = true;
}

static void retire_flushers(void *spares_session)
{
    mmrec_system_admit_libc_signals();
    mmrec_process_retire_flushers(*(bool *)spares_session);
}

/* This function, the atfork handlers and the destructor also run with recording off, and must then
 * make no system call. */
static void leave_profilers(void *unused)
{
    (void)unused;
    if (mmrec_thread.lanes)
        mmrec_shield_run(leave_lanes, NULL);
    mmrec_thread.is_late = true;
    bool was_followed = __atomic_exchange_n(&mmrec_thread.is_followed, false, __ATOMIC_SEQ_CST);
    /* After pthread_exit in main, a process ends with its last thread, which must not be ours. */
    if (was_followed && --followed_threads == 0 && mmrec_process_has_open_profilers())
        mmrec_shield_run(retire_flushers, &(bool){false});
}

static MMREC_THREAD_LOCAL struct fork_snapshot *own_fork;

static void copy_lanes(void *unused)
{
    (void)unused;
    destroy_snapshot(own_fork); /* a signal handler may fork inside a fork */
    own_fork = create_snapshot(mmrec_thread.lanes);
}

static void prepare_fork(void)
{
    mmrec_process_prepare_fork();
    if (mmrec_thread.lanes)
        mmrec_shield_run(copy_lanes, NULL);
}

static void end_fork(void)
{
    destroy_snapshot(__atomic_exchange_n(&own_fork, NULL, __ATOMIC_RELAXED));
}

/* The host's own atfork handlers may have run already, and have given the child lanes. */
static void forget_parents_lanes(void *unused)
{
    (void)unused;
    mmrec_process_forget_parent();
    struct mmrec_lane **link = &mmrec_thread.lanes;
    while (*link && mmrec_process_owns((*link)->profiler))
        link = &(*link)->next_of_thread;
    *link = NULL;
    if (mmrec_thread.session_lane && !mmrec_process_owns(mmrec_thread.session_lane->profiler))
        mmrec_thread.session_lane = mmrec_thread.quick_lane = NULL;
    revive_lanes(own_fork);
    end_fork();
}

static void forget_parent(void)
{
    if (mmrec_thread.lanes || mmrec_process_has_open_profilers())
        mmrec_shield_run(forget_parents_lanes, NULL);
    else
        mmrec_process_forget_parent();
    followed_threads = mmrec_thread.is_followed;
}

pid_t mmrec_thread_fork(pid_t (*fork_function)(void))
{
    prepare_fork();
    pid_t child = fork_function();
    int saved_errno = errno;
    if (child)
        end_fork();
    else
        forget_parent();
    errno = saved_errno;
    return child;
}

void mmrec_thread_follow(void)
{
    /* Not pthread_once, which makes a system call. The first caller is a constructor. */
    static _Atomic bool has_tried;
    if (!has_tried && !atomic_exchange(&has_tried, true)) {
        pthread_atfork(prepare_fork, end_fork, forget_parent);
        has_exit_key = pthread_key_create(&exit_key, leave_profilers) == 0;
    }
    if (mmrec_thread.is_followed || !has_exit_key || pthread_setspecific(exit_key, &mmrec_thread) ||
        mmrec_thread.is_late)
        return;
    mmrec_thread.is_followed = true;
    followed_threads++;
}

/* Runs early, so that exit_key is among the keys for which libc needs no allocation. */
MMREC_CONSTRUCTOR static void follow_main_thread(void)
{
    mmrec_thread_follow();
}

/* A plugin that has the static library in it may be unloaded while threads live on, and with
 * handles open. The macros' profile is closed by another destructor, which may come later. */
MMREC_DESTRUCTOR static void stop_following(void)
{
    if (mmrec_process_has_open_profilers())
        mmrec_shield_run(retire_flushers, &(bool){true});
    mmrec_own_stack_trim();
    if (atomic_exchange(&has_exit_key, false))
        pthread_key_delete(exit_key);
}

struct mmrec_lane *mmrec_thread_find_lane(const struct mmrec_profiler *profiler)
{
    struct mmrec_lane *lane = mmrec_thread.lanes;
    while (lane && (lane->profiler != profiler || !mmrec_lane_serial(lane)))
        lane = lane->next_of_thread;
    return lane;
}

void mmrec_thread_forgo_tsc(void)
{
    mmrec_clock_note_tsc_ban();
    mmrec_thread.quick_lane = NULL;
    for (struct mmrec_lane *lane = mmrec_thread.lanes; lane; lane = lane->next_of_thread)
        if (mmrec_lane_serial(lane))
            mmrec_lane_forgo_tsc(lane);
}

static void attach(void *profiler_pointer)
{
    struct mmrec_profiler *profiler = profiler_pointer;
    if (mmrec_thread_find_lane(profiler)) /* a signal handler has attached the thread just now */
        return;
    mmrec_clock_check_tsc_ban();
    mmrec_thread_sweep();
    struct mmrec_lane *lane = mmrec_lane_acquire(profiler);
    if (!lane)
        return;
    profiler->references++;
    lane->late_thread = mmrec_thread.is_late ? lane->thread : 0;
    lane->next_of_thread = mmrec_thread.lanes;
    mmrec_thread.lanes = lane;
    if (mmrec_clock_has_tsc_ban())
        mmrec_thread_forgo_tsc();
    mmrec_lane_check_budget(lane, 0);
    mmrec_thread_follow();
}

struct mmrec_lane *mmrec_thread_lane(struct mmrec_profiler *profiler)
{
    struct mmrec_lane *lane = mmrec_thread_find_lane(profiler);
    if (lane || mmrec_thread.is_inside || mmrec_flusher_is_self() || !mmrec_process_owns(profiler))
        return lane;
    mmrec_shield_run(attach, profiler);
    return mmrec_thread_find_lane(profiler);
}
