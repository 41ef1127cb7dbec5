#include "tools/record/service/flushing.h"

#include <glib.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>

#include "recorder/handles/file_names.h"
#include "recorder/store/checkpoint.h"
#include "recorder/store/excerpt.h"
#include "recorder/store/uring.h"
#include "tools/record/base/snapshot_requests.h"

/* Between two looks at whether an idle process is still there. */
#define SHORTEST_SLEEP (10 * MMREC_MILLISECOND)
#define LONGEST_SLEEP (1000 * MMREC_MILLISECOND)

enum {
    SMALLEST_VIEW = 32 << 20,
    MOST_LAST_ROUNDS = 30000, /* of waiting for a snapshot before a close */
};

struct flushing {
    struct mmrec_pool pool;      /* first, for its `collect` */
    struct mmrec_store store;    /* its files stay open, as `exposed` */
    struct mmrec_side_view view; /* writable, and mapped further than the file reaches */
    size_t mapped_size;
    bool is_view_short;
    struct mmrec_uring *uring;
    bool may_start_uring;
    _Atomic bool is_stopped;
    pthread_mutex_t trailer_lock; /* a close and a period must not take the same events */
    struct ended_profile ending;
    struct snapshot_requests *snapshots; /* or NULL, if the driver takes none */
    _Atomic uint32_t ticket;             /* of the process's request that is being served, or 0 */
    unsigned snapshot_number;            /* that the driver has given that request */
    struct robust_list_head robust_head;
    struct robust_list robust_entry;
};

static void drain(struct flushing *flushing)
{
    if (flushing->uring)
        mmrec_uring_drain(flushing->uring);
    mmrec_pool_write_queue(&flushing->pool);
}

static int follow_growth(struct flushing *flushing)
{
    struct mmrec_file_status status;
    const int error = mmrec_system_status(flushing->store.side.exposed, &status);
    if (error)
        return error;
    if (status.size > flushing->mapped_size) {
        const size_t size = MAX(2 * status.size, SMALLEST_VIEW);
        unsigned char *bytes = mmrec_system_map_file(flushing->store.side.exposed, 0, size);
        if (!bytes)
            return -errno;
        drain(flushing); /* whose buffers point into the old mapping */
        mmrec_system_unmap(flushing->view.bytes, flushing->mapped_size);
        flushing->view = (struct mmrec_side_view){bytes, 0, (void *)bytes, false};
        flushing->mapped_size = size;
    }
    flushing->store.side_size = flushing->view.size = status.size;
    flushing->is_view_short = false;
    return 0;
}

/* Only a process that has overwritten its side file offers a page twice. */
static bool is_queued(const struct mmrec_pool *pool, const struct mmrec_buffer *page)
{
    const struct mmrec_buffer *queued = pool->queue;
    while (queued && queued != page)
        queued = queued->next;
    return queued;
}

static int claim(void *context, const struct mmrec_held_extent *extent)
{
    struct flushing *flushing = context;
    struct mmrec_side_buffer *shared = (void *)(uintptr_t)extent->descriptor;
    uint32_t hand_over = MMREC_OFFERED;
    if (shared->hand_over != hand_over ||
        !atomic_compare_exchange_strong(&shared->hand_over, &hand_over, MMREC_CLAIMED))
        return 0;
    if (shared->offset != extent->offset) { /* taken back and offered anew since it was read */
        shared->hand_over = MMREC_OFFERED;
        flushing->store.control->has_offers = true;
        return 0;
    }
    struct mmrec_buffer buffer = {shared, (void *)(uintptr_t)extent->bytes, .size = extent->size,
                                  .offset = extent->offset};
    const size_t page =
        ((uintptr_t)shared - (uintptr_t)flushing->view.header->pages) / sizeof *shared;
    if (page >= MMREC_MOST_PAGES) {
        /* Not through io_uring: if mmrec is killed, the lane must be able to reuse its buffer. */
        mmrec_store_write(&flushing->store, &buffer, flushing->store.profile.exposed);
        mmrec_store_check_room(&flushing->store, flushing->store.profile.exposed);
    } else if (is_queued(&flushing->pool, &flushing->pool.pages[page])) {
        mmrec_store_note_error(&flushing->store, -EBADMSG);
    } else {
        flushing->pool.pages[page] = buffer;
        mmrec_pool_enqueue(&flushing->pool, &flushing->pool.pages[page]);
    }
    return 0;
}

static void collect(struct mmrec_pool *pool)
{
    struct flushing *flushing = (struct flushing *)pool;
    _Atomic bool *has_offers = &flushing->store.control->has_offers;
    if (!*has_offers || !atomic_exchange(has_offers, false))
        return;
    for (enum mm_stream stream = 0; stream < MM_STREAM_COUNT; stream++) {
        /* A process extends the side file by itself while mmrec is stalled. */
        if (mmrec_side_visit_extents(&flushing->view, stream, claim, flushing) != 0)
            *has_offers = flushing->is_view_short = true;
    }
}

/* Returns whether there was anything to do. */
static bool work(struct flushing *flushing, struct mmrec_pace *pace)
{
    struct mmrec_pool *pool = &flushing->pool;
    const bool has_offers = flushing->store.control->has_offers;
    if (has_offers)
        mmrec_control_step_aside(flushing->store.control, pace);
    if (flushing->is_view_short)
        follow_growth(flushing);
    /* Most processes never fill a page, and are not worth a ring. */
    if (mmrec_pool_backlog(pool) && flushing->may_start_uring) {
        flushing->may_start_uring = false;
        flushing->uring = mmrec_uring_create(pool);
    }
    if (!flushing->uring)
        mmrec_pool_write_queue(pool);
    return (flushing->uring && mmrec_uring_poll(flushing->uring)) || has_offers;
}

static int carry_out(struct flushing *flushing, enum mmrec_order order)
{
    struct mmrec_store *store = &flushing->store;
    const uint64_t operand = store->control->operand;
    if (order == MMREC_ORDER_EXTEND) {
        const int error =
            operand > store->side_size ? mmrec_store_allocate(store, store->side_size, operand) : 0;
        return error ? error : follow_growth(flushing);
    }
    collect(&flushing->pool);
    drain(flushing);
    pthread_mutex_lock(&flushing->trailer_lock);
    const int error = mmrec_checkpoint(store, order == MMREC_ORDER_CLOSE, operand);
    pthread_mutex_unlock(&flushing->trailer_lock);
    return error;
}

int flushing_save(struct flushing *flushing, const char *folder, bool is_period)
{
    struct mmrec_store *store = &flushing->store;
    pthread_mutex_lock(&flushing->trailer_lock);
    const int error =
        !store->header->ring || store->header->facts & MMREC_FACT_CLOSED
            ? 0
            : mmrec_excerpt_write(store, folder, is_period ? MMREC_FOR_PERIOD : MMREC_FOR_SNAPSHOT,
                                  is_period ? 0 : flushing->ticket);
    pthread_mutex_unlock(&flushing->trailer_lock);
    return error;
}

bool flushing_awaits_snapshot(const struct flushing *flushing)
{
    return mmrec_control_wants_snapshot(flushing->store.control);
}

static void answer_snapshot(struct flushing *flushing, int result)
{
    mmrec_control_answer_snapshot(flushing->store.control, atomic_exchange(&flushing->ticket, 0),
                                  result);
}

/* Passes the process's request on to the driver. Without --keep-last, the process has got its ring
 * in some other way, and gets a snapshot of itself alone. Returns whether a request still waits. */
static bool serve_snapshot(struct flushing *flushing, struct mmrec_pace *pace, bool at_once)
{
    struct mmrec_control *control = flushing->store.control;
    struct snapshot_requests *requests = flushing->snapshots;
    const uint32_t ticket =
        flushing->ticket ? 0 : mmrec_control_take_snapshot(control, pace, at_once);
    if (ticket) {
        flushing->ticket = ticket;
        flushing->snapshot_number =
            requests ? snapshot_requests_add(requests, control->snapshots.is_trigger, 0) : 0;
        if (!flushing->snapshot_number) {
            pthread_mutex_lock(&flushing->trailer_lock);
            answer_snapshot(flushing, requests ? -EAGAIN
                                               : mmrec_excerpt_write_snapshot(&flushing->store,
                                                                              flushing->ticket));
            pthread_mutex_unlock(&flushing->trailer_lock);
        }
    }
    const int result =
        flushing->ticket ? snapshot_requests_result(requests, flushing->snapshot_number) : 0;
    if (result)
        answer_snapshot(flushing, result);
    return mmrec_control_wants_snapshot(control);
}

static void serve_last_snapshot(struct flushing *flushing, struct mmrec_pace *pace)
{
    for (int round = 0;
         round < MOST_LAST_ROUNDS && serve_snapshot(flushing, pace, true) && !flushing->is_stopped;
         round++)
        g_usleep(MMREC_POLL_INTERVAL / 1000);
}

void flushing_run(struct flushing *flushing)
{
    struct mmrec_control *control = flushing->store.control;
    struct mmrec_pace pace = {0};
    for (uint64_t sleep = SHORTEST_SLEEP, is_last = false;;) {
        const enum mmrec_order order = mmrec_control_take_order(control, &pace);
        if (order == MMREC_ORDER_CLOSE || is_last)
            serve_last_snapshot(flushing, &pace);
        if (order != MMREC_ORDER_NONE)
            mmrec_control_report(control, carry_out(flushing, order));
        if (order == MMREC_ORDER_CLOSE || is_last)
            break;
        const bool has_request = serve_snapshot(flushing, &pace, false);
        const bool sleeps = mmrec_control_doze(control, &pace, work(flushing, &pace)) &&
                            !control->has_offers && !has_request;
        /* One more round, for a close that the process has ordered and not waited for. */
        is_last = flushing->is_stopped || ((sleeps || flushing->is_view_short) &&
                                           !mmrec_system_is_in_use(flushing->store.side.exposed));
        if (!is_last)
            mmrec_system_wait(&control->bell, pace.bell, sleeps ? sleep : MMREC_POLL_INTERVAL);
        sleep = sleeps ? MIN(2 * sleep, LONGEST_SLEEP) : SHORTEST_SLEEP;
    }
    drain(flushing);
    if (flushing->snapshots)
        snapshot_requests_add_refused(flushing->snapshots, control->snapshots.refused);
}

void flushing_stop(struct flushing *flushing)
{
    flushing->is_stopped = true;
    mmrec_control_ring(flushing->store.control);
}

/* This takes the place of libc's list, which the thread does not need: it locks no robust mutex. */
static bool become_flusher(struct flushing *flushing)
{
    _Atomic uint32_t *word = &flushing->store.control->flusher;
    struct robust_list_head *head = &flushing->robust_head;
    flushing->robust_entry.next = &head->list;
    *head = (struct robust_list_head){
        .list.next = &flushing->robust_entry,
        .futex_offset = (long)((uintptr_t)word - (uintptr_t)&flushing->robust_entry)};
    *word = mmrec_system_thread_id();
    return syscall(SYS_set_robust_list, head, sizeof *head) == 0;
}

static int create_files(void *context, const char *path)
{
    struct mmrec_store *store = context;
    int profile, side;
    const int failure = mmrec_store_create(store, path, false, &profile, &side);
    if (!failure) {
        store->profile.exposed = profile;
        store->side.exposed = side;
    }
    return failure;
}

struct flushing *flushing_create(const struct session *session,
                                 const struct mmrec_service_request *request,
                                 int files[static MMREC_GRANTED_FILE_COUNT])
{
    struct flushing *flushing = g_new0(struct flushing, 1);
    struct mmrec_store *store = &flushing->store;
    const int failure = mmrec_create_named(session->folder, request->program, request->process_id,
                                           create_files, store);
    if (failure) {
        g_free(flushing);
        errno = -failure;
        return NULL;
    }
    pthread_mutex_init(&flushing->trailer_lock, NULL);
    flushing->snapshots = session->snapshot_requests;
    flushing->ending.process = (uint32_t)request->process_id;
    flushing->ending.is_late = mmrec_budget_is_past_detail(session->budget);
    files[MMREC_GRANTED_PROFILE] = store->profile.exposed;
    files[MMREC_GRANTED_SIDE] = store->side.exposed;
    mmrec_pool_init(&flushing->pool, store, request->pool_size);
    flushing->pool.collect = collect;
    flushing->may_start_uring = !(request->flags & MMREC_PLAIN_WRITES);
    if (follow_growth(flushing) != 0 || !become_flusher(flushing) ||
        (files[MMREC_GRANTED_MARKED_SIDE] = mmrec_file_reopen(&store->side, 0)) < 0) {
        flushing_destroy(flushing);
        errno = 0;
        return NULL;
    }
    mmrec_system_mark_in_use(files[MMREC_GRANTED_MARKED_SIDE]);
    return flushing;
}

bool flushing_destroy(struct flushing *flushing)
{
    struct mmrec_store *store = &flushing->store;
    store->control->flusher = 0;
    mmrec_system_wake(&store->control->order, 1);
    syscall(SYS_set_robust_list, NULL, sizeof flushing->robust_head);

    const bool is_set_up = mmrec_system_is_in_use(store->side.exposed) || store->header->version;
    if (!is_set_up)
        mmrec_store_remove(store);
    mmrec_uring_destroy(flushing->uring);
    mmrec_system_unmap(flushing->view.bytes, flushing->mapped_size);
    mmrec_file_put_away(&store->profile);
    mmrec_file_put_away(&store->side);
    mmrec_store_finish(store);
    pthread_mutex_destroy(&flushing->trailer_lock);
    g_free(flushing);
    return is_set_up;
}

const char *flushing_path(const struct flushing *flushing)
{
    return flushing->store.profile.path;
}

struct ended_profile flushing_describe_end(const struct flushing *flushing)
{
    struct ended_profile ending = flushing->ending;
    ending.path = g_strdup(flushing_path(flushing));
    ending.charged = mmrec_frontier_file(flushing->store.header->frontier);
    return ending;
}
