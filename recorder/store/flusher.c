#include "recorder/store/flusher.h"

#include <errno.h>

#include "recorder/os/backoff.h"
#include "recorder/store/checkpoint.h"
#include "recorder/store/excerpt.h"
#include "recorder/store/uring.h"

#define CLOSE_PATIENCE (5 * MMREC_STALL_TIME)

enum {
    SPARE_PAGES = 4,
};

static MMREC_THREAD_LOCAL bool is_flusher;

bool mmrec_flusher_is_self(void)
{
    return is_flusher;
}

static bool is_served(const struct mmrec_flusher *flusher)
{
    return flusher->pool->store->is_served;
}

static bool is_final(enum mmrec_order order)
{
    return order == MMREC_ORDER_CLOSE || order == MMREC_ORDER_RETIRE;
}

static int carry_out(struct mmrec_flusher *flusher, enum mmrec_order order, uint64_t operand)
{
    struct mmrec_store *store = flusher->pool->store;
    if (order == MMREC_ORDER_EXTEND) {
        flusher->extension =
            mmrec_store_extend(store, (size_t)operand, 1, &flusher->extension_offset);
        return flusher->extension ? 0 : -errno;
    }
    mmrec_pool_write_queue(flusher->pool);
    return order == MMREC_ORDER_RETIRE
               ? 0
               : mmrec_checkpoint(store, order == MMREC_ORDER_CLOSE, operand);
}

/* The thread */

/* The more pages are in use, the more must be free while the flusher waits for the disk. A step
 * takes milliseconds where a hypervisor has to find the memory, and by then pages may have come
 * back, so the flusher takes one step at a time. */
static void top_up(struct mmrec_pool *pool)
{
    uint32_t wanted = SPARE_PAGES + 3 * (pool->count - mmrec_pool_count_free(pool));
    if (pool->count < wanted)
        mmrec_pool_grow(pool, true);
}

/* Returns whether there was anything to do. */
static bool work(struct mmrec_pool *pool, struct mmrec_uring *uring, struct mmrec_pace *pace)
{
    bool queued = pool->queue;
    if (queued)
        mmrec_control_step_aside(pool->store->control, pace);
    bool in_flight = uring && mmrec_uring_poll(uring);
    if (!uring)
        mmrec_pool_write_queue(pool);
    if (queued)
        top_up(pool);
    return queued || in_flight;
}

/* Returns whether a request is still waiting. */
static bool serve_snapshot(struct mmrec_flusher *flusher, struct mmrec_pace *pace, bool at_once)
{
    uint32_t ticket = mmrec_control_take_snapshot(flusher->control, pace, at_once);
    if (ticket)
        mmrec_control_answer_snapshot(flusher->control, ticket,
                                      mmrec_excerpt_write_snapshot(flusher->pool->store, ticket));
    return mmrec_control_wants_snapshot(flusher->control);
}

static void serve(struct mmrec_flusher *flusher, struct mmrec_uring *uring)
{
    struct mmrec_control *control = flusher->control;
    for (struct mmrec_pace pace = {0}; !flusher->is_leaving;) {
        enum mmrec_order order = mmrec_control_take_order(control, &pace);
        bool has_request = serve_snapshot(flusher, &pace, is_final(order));
        if (order != MMREC_ORDER_NONE) {
            /* Set before the last look at the queue; submit looks at it after queueing. */
            flusher->is_leaving = is_final(order);
            if (uring && order != MMREC_ORDER_EXTEND)
                mmrec_uring_drain(uring);
            mmrec_control_report(control, carry_out(flusher, order, control->operand));
            /* A stream of orders from new threads must not hold up the pages of the others. */
            if (order != MMREC_ORDER_EXTEND)
                continue;
        }
        bool sleeps = mmrec_control_doze(control, &pace, work(flusher->pool, uring, &pace)) &&
                      !flusher->pool->queue && !has_request;
        mmrec_system_wait(&control->bell, pace.bell, sleeps ? MMREC_FOR_EVER : MMREC_POLL_INTERVAL);
    }
}

static void *run(void *context)
{
    struct mmrec_flusher *flusher = context;
    struct mmrec_store *store = flusher->pool->store;
    is_flusher = true;
    mmrec_system_name_thread("mmrec-flusher");
    /* In the host's table, a number could change hands between any two of its steps. */
    bool runs = mmrec_file_keep(&store->profile, &store->side);
    flusher->is_leaving = !runs;
    struct mmrec_uring *uring =
        runs && !flusher->plain_writes ? mmrec_uring_create(flusher->pool) : NULL;
    if (runs)
        mmrec_pool_grow(flusher->pool, false);
    mmrec_control_report(flusher->control, 0);
    serve(flusher, uring);
    mmrec_uring_destroy(uring);
    return NULL;
}

static void join(struct mmrec_flusher *flusher)
{
    pthread_join(flusher->thread, NULL);
    flusher->control->flusher = 0;
}

static void start(struct mmrec_flusher *flusher)
{
    struct mmrec_control *control = flusher->control;
    control->order = MMREC_ORDER_START;
    control->flusher = 1;
    if (pthread_create(&flusher->thread, NULL, run, flusher) != 0)
        control->flusher = 0;
    /* The host may give up its right to open the files next, so wait until they are open. */
    if (mmrec_control_await(control, MMREC_FOR_EVER) == MMREC_REPLY_DONE && flusher->is_leaving)
        join(flusher);
}

/* The recording threads */

void mmrec_flusher_init(struct mmrec_flusher *flusher, struct mmrec_pool *pool, uint64_t flags)
{
    flusher->pool = pool;
    flusher->control = pool->store->control;
    flusher->plain_writes = flags & MMREC_PLAIN_WRITES;
    if (is_served(flusher))
        return;
    /* Valgrind keeps its own books on descriptors, and aborts if a thread has another table. */
    if (!(flags & MMREC_NO_FLUSHER) && !mmrec_system_is_under_valgrind())
        start(flusher);
    if (!mmrec_flusher_is_running(flusher)) {
        mmrec_file_get(&pool->store->profile);
        mmrec_file_get(&pool->store->side);
    }
}

static void take_back(struct mmrec_pool *pool, struct mmrec_buffer *buffer, uint32_t hand_over)
{
    if (buffer->shared->hand_over == hand_over &&
        atomic_compare_exchange_strong(&buffer->shared->hand_over, &hand_over, MMREC_NOT_OFFERED))
        mmrec_pool_enqueue(pool, buffer);
}

/* A page that a killed mmrec had claimed may still be on its way through io_uring, and must not be
 * reused. It stays in the side file until the close. mmrec writes lanes' own buffers itself. */
static void take_back_offers(struct mmrec_pool *pool, struct mmrec_buffer *own)
{
    for (uint32_t page = pool->count; page--;)
        take_back(pool, &pool->pages[page], MMREC_OFFERED);
    take_back(pool, own, MMREC_OFFERED);
    if (own->capacity < MMREC_PAGE_SIZE && !mmrec_control_has_flusher(pool->store->control))
        take_back(pool, own, MMREC_CLAIMED);
}

void mmrec_flusher_stand_in(struct mmrec_flusher *flusher, struct mmrec_buffer *own)
{
    struct mmrec_pool *pool = flusher->pool;
    if (mmrec_flusher_is_running(flusher) && !flusher->control->is_stalled)
        return;
    if (is_served(flusher) && mmrec_file_get(&pool->store->profile) >= 0)
        take_back_offers(pool, own);
    mmrec_pool_write_queue(pool);
}

void mmrec_flusher_submit(struct mmrec_flusher *flusher, struct mmrec_buffer *buffer)
{
    struct mmrec_control *control = flusher->control;
    control->busy_processor = mmrec_system_processor();
    if (is_served(flusher)) {
        mmrec_system_note_release();
        buffer->shared->hand_over = MMREC_OFFERED;
        control->has_offers = true;
    } else {
        mmrec_pool_enqueue(flusher->pool, buffer);
    }
    mmrec_flusher_stand_in(flusher, buffer);
    if (control->is_asleep && atomic_exchange(&control->is_asleep, false))
        mmrec_control_ring(control);
}

bool mmrec_flusher_grow_pool(struct mmrec_flusher *flusher)
{
    struct mmrec_pool *pool = flusher->pool;
    if (!is_served(flusher))
        return !mmrec_flusher_is_running(flusher) && mmrec_pool_grow(pool, false);
    if (pool->count == pool->limit || !mmrec_lock_take(&flusher->order_lock))
        return false;
    bool has_page = mmrec_pool_count_free(pool) || mmrec_pool_grow(pool, pool->count > 0);
    mmrec_lock_release(&flusher->order_lock);
    return has_page;
}

void mmrec_flusher_hurry(struct mmrec_flusher *flusher)
{
    if (mmrec_flusher_is_running(flusher) && (flusher->pool->queue || flusher->control->has_offers))
        mmrec_control_ring(flusher->control);
}

static int order_thread(struct mmrec_flusher *flusher, enum mmrec_order order, uint64_t operand)
{
    struct mmrec_control *control = flusher->control;
    if (control->order == MMREC_ORDER_NONE && !mmrec_flusher_is_running(flusher))
        return carry_out(flusher, order, operand);
    if (!mmrec_control_post(control, order, operand) ||
        mmrec_control_await(control, MMREC_FOR_EVER) != MMREC_REPLY_DONE)
        return -ETIMEDOUT;
    if (is_final(order))
        join(flusher);
    return control->result;
}

/* A stalled mmrec may yet make the profile longer, so the close stays its job. */
static int order_close(struct mmrec_flusher *flusher, uint64_t time)
{
    struct mmrec_control *control = flusher->control;
    if (!mmrec_control_post(control, MMREC_ORDER_CLOSE, time))
        return -ETIMEDOUT;
    switch (mmrec_control_await(control, control->is_stalled ? MMREC_STALL_TIME : CLOSE_PATIENCE)) {
    case MMREC_REPLY_DONE:
        return control->result;
    case MMREC_REPLY_GONE:
        return carry_out(flusher, MMREC_ORDER_CLOSE, time);
    default:
        return -EBUSY;
    }
}

static int order_mmrec(struct mmrec_flusher *flusher, enum mmrec_order order, uint64_t operand)
{
    int result = 0;
    if (order == MMREC_ORDER_CLOSE)
        return order_close(flusher, operand);
    /* Extending maps memory here, and the store asks mmrec only for the disk space. */
    if (order == MMREC_ORDER_EXTEND ||
        (order == MMREC_ORDER_FLUSH && !mmrec_store_ask(flusher->pool->store, order, 0, &result)))
        return carry_out(flusher, order, operand);
    return result;
}

static int give_order(struct mmrec_flusher *flusher, enum mmrec_order order, uint64_t operand)
{
    return (is_served(flusher) ? order_mmrec : order_thread)(flusher, order, operand);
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
