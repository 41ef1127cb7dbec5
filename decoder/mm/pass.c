/* One pass over the event stream. */
#include "decoder/mm/pass.h"

#include "decoder/base/prefetch.h"

enum {
    /* A second thread pays only on a long pass, and not for one who just looks at the start. */
    FIRST_BATCH_AHEAD = 4,
    FEWEST_BATCHES_AHEAD = 64,
};

struct mm_prefetch_buffers {
    struct mm_records records;
    struct mm_batch batches[AHEAD_SLOTS];
};

void mm_pass_begin(struct mm_pass *pass, struct mm_events *events, enum direction direction)
{
    mm_pass_end(pass);
    pass->events = events;
    pass->direction = direction;
    pass->next_batch = 0;
}

void mm_pass_end(struct mm_pass *pass)
{
    g_clear_pointer(&pass->prefetch, prefetch_destroy);
    g_clear_pointer(&pass->prefetch_buffers, g_free);
}

static struct mm_slice slice_of(const struct mm_pass *pass, uint64_t batch)
{
    const uint64_t passed = batch * MM_BATCH_SIZE;
    const uint64_t left = pass->events->total - passed;
    const uint64_t count = MIN(left, MM_BATCH_SIZE);
    const uint64_t first = pass->direction == FORWARD ? passed : left - count;
    return (struct mm_slice){first, first + count};
}

static bool decode_ahead(void *context, uint64_t number)
{
    const struct mm_pass *pass = context;
    struct mm_prefetch_buffers *buffers = pass->prefetch_buffers;
    return mm_events_try_decode(pass->events, slice_of(pass, number), &buffers->records,
                                &buffers->batches[number % AHEAD_SLOTS]);
}

bool mm_pass_read(struct mm_pass *pass, struct batch *batch)
{
    struct mm_events *events = pass->events;
    const uint64_t count = (events->total + MM_BATCH_SIZE - 1) / MM_BATCH_SIZE;
    const uint64_t number = pass->next_batch;
    if (number == count) {
        mm_pass_end(pass);
        return false;
    }
    if (number == FIRST_BATCH_AHEAD && count >= FEWEST_BATCHES_AHEAD) {
        pass->prefetch_buffers = g_new(struct mm_prefetch_buffers, 1);
        pass->prefetch = prefetch_create(decode_ahead, pass, count);
    }
    pass->next_batch++;
    events->file->profile->pass_fraction = (double)pass->next_batch / (double)count;

    struct mm_batch *decoded = &pass->batch;
    if (prefetch_take(pass->prefetch, number)) {
        decoded = &pass->prefetch_buffers->batches[number % AHEAD_SLOTS];
        mm_events_add_labels(events, decoded);
    } else if (!mm_events_decode(events, slice_of(pass, number), &pass->records, decoded)) {
        return false;
    }
    *batch = (struct batch){decoded->events, decoded->count};
    return true;
}
