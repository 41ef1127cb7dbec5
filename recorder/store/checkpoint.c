#include "recorder/store/checkpoint.h"

#include <errno.h>

#include "recorder/store/trailer.h"

enum {
    MOST_ATTEMPTS = 100
};

struct checkpoint {
    int profile;
    unsigned char *image;
};

static int write_bytes(void *context, const unsigned char *bytes, size_t size, uint64_t offset)
{
    const struct checkpoint *checkpoint = context;
    return mmrec_system_write(checkpoint->profile, bytes, size, offset);
}

static int write_extent(void *context, const struct mmrec_held_extent *extent)
{
    const struct checkpoint *checkpoint = context;
    mmrec_side_copy_extent(extent, checkpoint->image);
    return write_bytes(context, checkpoint->image, extent->size, extent->offset);
}

static int add_filled(void *total, const struct mmrec_held_extent *extent)
{
    *(uint64_t *)total += extent->filled;
    return 0;
}

static uint64_t measure_events(const struct mmrec_side_view *view)
{
    uint64_t total = 0;
    mmrec_side_visit_extents(view, MM_STREAM_EVENTS, add_filled, &total);
    return total;
}

/* A thread that was ending a scope when the close began may move it from its stack to its buffer
 * between the copies of the two, and then neither has it. Each thread does that only once. */
static int write_events(struct checkpoint *checkpoint, struct mmrec_trailer *trailer, bool close,
                        uint64_t time)
{
    const struct mmrec_trailer blank = *trailer;
    for (int attempt = 1;; attempt++) {
        uint64_t before = measure_events(trailer->view);
        int error = mmrec_system_truncate(checkpoint->profile, trailer->offset);
        if (!error)
            error =
                mmrec_side_visit_extents(trailer->view, MM_STREAM_EVENTS, write_extent, checkpoint);
        if (!error && close)
            error = mmrec_trailer_write_events(trailer, time);
        if (error || !close || attempt == MOST_ATTEMPTS || measure_events(trailer->view) == before)
            return error;
        *trailer = blank;
    }
}

static int write_checkpoint(const struct mmrec_side_view *view, struct checkpoint *checkpoint,
                            bool close, uint64_t time)
{
    mmrec_frontier frontier = atomic_load(&view->header->frontier);
    struct mmrec_trailer trailer = {.view = view,
                                    .sink = {write_bytes, checkpoint},
                                    .offset = mmrec_frontier_file(frontier),
                                    .strings = mmrec_frontier_strings(frontier)};
    /* Threads may still be adding to their buffers, so whatever names a string is copied before
     * the strings are. */
    int error = write_events(checkpoint, &trailer, close, time);
    if (!error)
        error = mmrec_side_visit_extents(view, MM_STREAM_INDEX, write_extent, checkpoint);
    if (!error)
        error = mmrec_side_visit_extents(view, MM_STREAM_STRINGS, write_extent, checkpoint);
    if (!error && close)
        error = mmrec_trailer_write_metadata(&trailer, true);
    return error;
}

int mmrec_checkpoint(struct mmrec_store *store, bool close, uint64_t time)
{
    if (store->header->facts & MMREC_FACT_CLOSED)
        return 0; /* by an mmrec that was killed before it could say so */
    struct mmrec_side_view view;
    int side = mmrec_file_get(&store->side);
    int error = side < 0 ? side : mmrec_side_view_init(&view, side, false);
    if (error)
        return error;

    struct checkpoint checkpoint = {mmrec_file_get(&store->profile),
                                    mmrec_system_map(MMREC_PAGE_SIZE)};
    if (checkpoint.profile < 0)
        error = checkpoint.profile;
    else
        error = checkpoint.image ? write_checkpoint(&view, &checkpoint, close, time) : -ENOMEM;
    mmrec_system_unmap(checkpoint.image, MMREC_PAGE_SIZE);
    mmrec_side_view_finish(&view);
    if (close && !error) {
        store->header->facts |= MMREC_FACT_CLOSED;
        mmrec_file_remove(&store->side);
    }
    return error;
}
