/* The flusher's loop, and how other threads talk to it.
 *
 * While pages keep coming it polls, which spares recording threads a system call for each. Once
 * they stop it sleeps until the bell rings, so that an idle program causes no wake-ups. */
#include "recorder/flusher.h"

#include <errno.h>

#include "counters/clock.h"
#include "recorder/settle.h"
#include "recorder/uring.h"
#include "recorder/waiting.h"

#define POLL_INTERVAL MMREC_MILLISECOND
#define MOVE_INTERVAL (20 * MMREC_MILLISECOND)
#define ORDER_TIMEOUT (60000 * MMREC_MILLISECOND)

enum {
    IDLE_POLLS = 4,
    SPARE_PAGES = 4,
};

static MMREC_THREAD_LOCAL bool is_flusher;

bool mmrec_flusher_is_self(void)
{
    return is_flusher;
}

static void ring(struct mmrec_flusher *flusher)
{
    flusher->bell++;
    mmrec_system_wake(&flusher->bell, 1);
}

static bool is_final(enum mmrec_order order)
{
    return order == MMREC_ORDER_CLOSE || order == MMREC_ORDER_RETIRE;
}

static int carry_out(struct mmrec_flusher *flusher, enum mmrec_order order)
{
    struct mmrec_store *store = flusher->pool->store;
    if (order == MMREC_ORDER_EXTEND) {
        flusher->extension =
            mmrec_store_extend(store, (size_t)flusher->operand, 1, &flusher->extension_offset);
        return flusher->extension ? 0 : -errno;
    }
    mmrec_pool_write_queue(flusher->pool);
    return order == MMREC_ORDER_RETIRE
               ? 0
               : mmrec_settle(store, order == MMREC_ORDER_CLOSE, flusher->operand);
}

static void report(struct mmrec_flusher *flusher, int result)
{
    flusher->result = result;
    flusher->order = MMREC_ORDER_NONE;
    mmrec_system_wake(&flusher->order, 1);
}

/* The more pages are in use, the more must be free while the flusher waits for the disk. */
static void top_up(struct mmrec_pool *pool)
{
    uint32_t wanted = SPARE_PAGES + 3 * (pool->count - mmrec_pool_count_free(pool));
    while (pool->count < wanted && mmrec_pool_grow(pool, true))
        continue;
}

/* In a virtual machine, Linux takes a halted processor for a preempted one. It then wakes this
 * thread beside the one that records, whose time it would take although a processor is idle. */
static void step_aside(struct mmrec_flusher *flusher)
{
    uint64_t now = mmrec_monotonic_now();
    if (flusher->busy_processor == mmrec_system_processor() &&
        now - flusher->last_move > MOVE_INTERVAL) {
        flusher->last_move = now;
        mmrec_system_change_processor();
    }
}

/* Returns whether there was anything to do. */
static bool work(struct mmrec_flusher *flusher, struct mmrec_uring *uring)
{
    struct mmrec_pool *pool = flusher->pool;
    bool queued = pool->queue;
    if (queued)
        step_aside(flusher);
    bool in_flight = uring && mmrec_uring_poll(uring);
    if (!uring)
        mmrec_pool_write_queue(pool);
    if (queued)
        top_up(pool);
    return queued || in_flight;
}

static void serve(struct mmrec_flusher *flusher, struct mmrec_uring *uring)
{
    unsigned idle_polls = IDLE_POLLS;
    while (flusher->running) {
        uint32_t bell = flusher->bell;
        enum mmrec_order order = flusher->order;
        if (order != MMREC_ORDER_NONE) {
            /* Cleared before the last look at the queue; submit looks at it after queueing. */
            flusher->running = !is_final(order);
            if (uring && order != MMREC_ORDER_EXTEND)
                mmrec_uring_drain(uring);
            report(flusher, carry_out(flusher, order));
            /* A stream of orders from new threads must not hold up the pages of the others. */
            if (order != MMREC_ORDER_EXTEND)
                continue;
        }
        idle_polls = work(flusher, uring) ? 0 : idle_polls + (idle_polls < IDLE_POLLS);
        /* The same pairing: set the flag, then look at the queue. */
        flusher->asleep = idle_polls == IDLE_POLLS;
        bool sleeps = flusher->asleep && !flusher->pool->queue;
        mmrec_system_wait(&flusher->bell, bell, sleeps ? MMREC_FOR_EVER : POLL_INTERVAL);
    }
}

static void *run(void *context)
{
    struct mmrec_flusher *flusher = context;
    struct mmrec_store *store = flusher->pool->store;
    is_flusher = true;
    mmrec_system_name_thread("mmrec-flusher");
    /* In the host's table, a number could change hands between any two of its steps. */
    flusher->running = mmrec_file_keep(&store->profile, &store->side);
    bool runs = flusher->running;
    struct mmrec_uring *uring =
        runs && !flusher->plain_writes ? mmrec_uring_create(flusher->pool) : NULL;
    if (runs)
        mmrec_pool_grow(flusher->pool, false);
    report(flusher, 0);
    serve(flusher, uring);
    mmrec_uring_destroy(uring);
    return NULL;
}

static int await_report(struct mmrec_flusher *flusher)
{
    uint64_t deadline = mmrec_monotonic_now() + ORDER_TIMEOUT;
    for (uint32_t order; (order = flusher->order) != MMREC_ORDER_NONE;) {
        if (mmrec_monotonic_now() > deadline)
            return -ETIMEDOUT;
        mmrec_system_wait(&flusher->order, order, 1000 * MMREC_MILLISECOND);
    }
    mmrec_system_note_acquire();
    return flusher->result;
}

static void start(struct mmrec_flusher *flusher)
{
    flusher->order = MMREC_ORDER_START;
    /* The host may give up its right to open the files next, so wait until they are open. */
    if (pthread_create(&flusher->thread, NULL, run, flusher) != 0)
        flusher->order = MMREC_ORDER_NONE;
    else if (await_report(flusher) == 0 && !flusher->running)
        pthread_join(flusher->thread, NULL);
}

void mmrec_flusher_init(struct mmrec_flusher *flusher, struct mmrec_pool *pool, uint64_t flags)
{
    flusher->pool = pool;
    flusher->plain_writes = flags & MMREC_PLAIN_WRITES;
    /* Valgrind keeps its own books on descriptors, and aborts if a thread has another table. */
    if (!(flags & MMREC_NO_FLUSHER) && !mmrec_system_is_under_valgrind())
        start(flusher);
    if (!flusher->running) {
        mmrec_file_get(&pool->store->profile);
        mmrec_file_get(&pool->store->side);
    }
}

void mmrec_flusher_submit(struct mmrec_flusher *flusher, struct mmrec_buffer *buffer)
{
    flusher->busy_processor = mmrec_system_processor();
    mmrec_pool_enqueue(flusher->pool, buffer);
    if (!flusher->running)
        mmrec_pool_write_queue(flusher->pool);
    else if (flusher->asleep && atomic_exchange(&flusher->asleep, false))
        ring(flusher);
}

void mmrec_flusher_hurry(struct mmrec_flusher *flusher)
{
    if (flusher->running && flusher->pool->queue)
        ring(flusher);
}

static int give_order(struct mmrec_flusher *flusher, enum mmrec_order order, uint64_t operand)
{
    if (flusher->order != MMREC_ORDER_NONE)
        return -ETIMEDOUT;
    flusher->operand = operand;
    if (!flusher->running)
        return carry_out(flusher, order);

    flusher->order = order;
    ring(flusher);
    int result = await_report(flusher);
    if (is_final(order) && result != -ETIMEDOUT)
        pthread_join(flusher->thread, NULL);
    return result;
}

int mmrec_flusher_order(struct mmrec_flusher *flusher, enum mmrec_order order, uint64_t close_time)
{
    if (!mmrec_lock_take(&flusher->order_lock))
        return -ETIMEDOUT;
    int result = give_order(flusher, order, close_time);
    mmrec_lock_release(&flusher->order_lock);
    return result;
}

void *mmrec_flusher_extend(struct mmrec_flusher *flusher, size_t size, uint64_t *offset)
{
    if (!mmrec_lock_take(&flusher->order_lock)) {
        errno = ETIMEDOUT;
        return NULL;
    }
    int error = give_order(flusher, MMREC_ORDER_EXTEND, size);
    void *memory = error ? NULL : flusher->extension;
    *offset = error ? 0 : flusher->extension_offset;
    mmrec_lock_release(&flusher->order_lock);
    errno = -error;
    return memory;
}
