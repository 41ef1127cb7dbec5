#include "tools/record/base/snapshot_requests.h"

#include <inttypes.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "counters/clock.h"
#include "tools/record/base/message.h"

struct snapshot_requests {
    int bell;
    pthread_mutex_t lock; /* guards what follows */
    struct mmrec_trigger_limit limit;
    uint64_t refused;
    uint64_t due;
    unsigned begun;
    unsigned ended;
    unsigned last_failed;
    int failure;
};

struct snapshot_requests *snapshot_requests_create(const struct record_request *request,
                                                   GError **error)
{
    const int bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (bell < 0) {
        error_set_from_errno(error, "wait for", "snapshots");
        return NULL;
    }
    struct snapshot_requests *requests = g_new(struct snapshot_requests, 1);
    *requests = (struct snapshot_requests){.bell = bell,
                                           .lock = PTHREAD_MUTEX_INITIALIZER,
                                           .limit.left = request->most_snapshots,
                                           .due = UINT64_MAX};
    return requests;
}

void snapshot_requests_destroy(struct snapshot_requests *requests)
{
    if (!requests)
        return;
    if (requests->refused)
        say("%" PRIu64 " trigger%s left no snapshot, for the limit on their %s", requests->refused,
            requests->refused == 1 ? "" : "s",
            requests->limit.left ? "rate" : "number; see --max-snapshots");
    close(requests->bell);
    g_free(requests);
}

unsigned snapshot_requests_add(struct snapshot_requests *requests, bool is_trigger, uint64_t delay)
{
    const uint64_t now = mmrec_monotonic_now();
    pthread_mutex_lock(&requests->lock);
    const bool is_admitted = !is_trigger || requests->due != UINT64_MAX ||
                             mmrec_trigger_limit_admit(&requests->limit, now);
    if (is_admitted)
        requests->due = MIN(requests->due, now + delay);
    requests->refused += !is_admitted;
    const unsigned number = is_admitted ? requests->begun + 1 : 0;
    pthread_mutex_unlock(&requests->lock);
    if (is_admitted)
        eventfd_write(requests->bell, 1);
    return number;
}

void snapshot_requests_add_refused(struct snapshot_requests *requests, uint64_t count)
{
    pthread_mutex_lock(&requests->lock);
    requests->refused += count;
    pthread_mutex_unlock(&requests->lock);
}

int snapshot_requests_result(struct snapshot_requests *requests, unsigned number)
{
    pthread_mutex_lock(&requests->lock);
    const int result = number > requests->ended          ? 0
                       : number == requests->last_failed ? -requests->failure
                                                         : (int)number;
    pthread_mutex_unlock(&requests->lock);
    return result;
}

int snapshot_requests_descriptor(const struct snapshot_requests *requests)
{
    return requests->bell;
}

uint64_t snapshot_requests_due(struct snapshot_requests *requests)
{
    eventfd_read(requests->bell, &(eventfd_t){0});
    pthread_mutex_lock(&requests->lock);
    const uint64_t due = requests->due;
    pthread_mutex_unlock(&requests->lock);
    return due;
}

unsigned snapshot_requests_begin(struct snapshot_requests *requests)
{
    pthread_mutex_lock(&requests->lock);
    requests->due = UINT64_MAX;
    const unsigned number = ++requests->begun;
    pthread_mutex_unlock(&requests->lock);
    return number;
}

void snapshot_requests_end(struct snapshot_requests *requests, int failure)
{
    pthread_mutex_lock(&requests->lock);
    requests->ended = requests->begun;
    if (failure) {
        requests->last_failed = requests->ended;
        requests->failure = failure;
    }
    pthread_mutex_unlock(&requests->lock);
}
