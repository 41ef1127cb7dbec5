/* A flight recorder's extents have only strings and index entries. An excerpt is a copy of them,
 * and a trailer with everything else. The trailer's own strings follow the extents', so the copy
 * starts again if a thread reserves an extent meanwhile. */
#include "recorder/store/excerpt.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "counters/clock.h"
#include "recorder/os/backoff.h"
#include "recorder/os/disk_reserve.h"
#include "recorder/store/side_sums.h"

enum {
    MOST_ATTEMPTS = 50,
    MOST_SNAPSHOTS = 1000000,
};

struct excerpt {
    struct mmrec_store *store;
    enum mmrec_trailer_purpose purpose;
    uint32_t ticket;
    int file;
    struct mmrec_side_view view;
    struct mmrec_ring_copy ring;
    uint64_t end;           /* of the extents */
    unsigned char *image;   /* of the profile, up to there */
    unsigned char *is_held; /* for each block: the side file has it */
    char path[PATH_MAX];
};

static int write_bytes(void *context, const unsigned char *bytes, size_t size, uint64_t offset)
{
    const struct excerpt *excerpt = context;
    return mmrec_system_write(excerpt->file, bytes, size, offset);
}

static uint64_t find_time(const struct mmrec_side_view *view)
{
    const struct mmrec_side_ring *ring = mmrec_side_locate(view, view->header->ring, sizeof *ring);
    uint64_t now = mmrec_monotonic_now(), start = ring ? ring->monotonic_start : now;
    return view->header->facts & MMREC_FACT_SHARED_CLOCK && now > start ? now - start : 0;
}

/* The ring is copied only once, since its threads go on to overwrite it. */
static int copy_ring(struct excerpt *excerpt)
{
    const struct mmrec_side_view *view = &excerpt->view;
    int error =
        excerpt->ring.bytes ? 0 : mmrec_ring_copy_init(&excerpt->ring, view, find_time(view));
    if (error)
        mmrec_ring_copy_finish(&excerpt->ring);
    else if (excerpt->ticket)
        excerpt->store->control->snapshots.copied = excerpt->ticket;
    excerpt->ticket = error ? excerpt->ticket : 0;
    return error;
}

static int take_extent(void *context, const struct mmrec_held_extent *extent)
{
    struct excerpt *excerpt = context;
    if (extent->offset + extent->size <= excerpt->end &&
        mmrec_side_copy_extent(extent, excerpt->image + extent->offset))
        memset(excerpt->is_held + extent->offset / MMREC_BLOCK_SIZE, true,
               extent->size / MMREC_BLOCK_SIZE);
    return 0;
}

/* An extent that the side file no longer holds is in the profile. */
static int copy_extents(struct excerpt *excerpt)
{
    size_t size = (size_t)(excerpt->end + excerpt->end / MMREC_BLOCK_SIZE);
    int profile = mmrec_file_get(&excerpt->store->profile), error = profile < 0 ? profile : 0;
    if (!(excerpt->image = mmrec_system_map(size)))
        return -ENOMEM;
    excerpt->is_held = excerpt->image + excerpt->end;
    /* Index entries name strings, so the strings come last. */
    static const enum mm_stream order[] = {MM_STREAM_EVENTS, MM_STREAM_INDEX, MM_STREAM_STRINGS};
    for (size_t i = 0; !error && i < MM_STREAM_COUNT; i++)
        error = mmrec_side_visit_extents(&excerpt->view, order[i], take_extent, excerpt);
    for (uint64_t at = 0; !error && at < excerpt->end; at += MMREC_BLOCK_SIZE)
        if (!excerpt->is_held[at / MMREC_BLOCK_SIZE] &&
            mmrec_system_read(profile, excerpt->image + at, MMREC_BLOCK_SIZE, at) !=
                MMREC_BLOCK_SIZE)
            error = -EIO;
    if (!error)
        error = write_bytes(excerpt, excerpt->image, (size_t)excerpt->end, 0);
    mmrec_system_unmap(excerpt->image, size);
    return error;
}

/* -EBADMSG may only mean that a thread has changed the files. */
static int write_from_view(struct excerpt *excerpt)
{
    const struct mmrec_side_view *view = &excerpt->view;
    const struct mmrec_side_ring *ring = mmrec_side_locate(view, view->header->ring, sizeof *ring);
    mmrec_frontier frontier = view->header->frontier;
    excerpt->end = mmrec_frontier_file(frontier);
    if (!ring || mmrec_side_unannounced(view))
        return -EBADMSG;
    if (mmrec_disk_room(excerpt->file, excerpt->store->control->reserve) <
        view->size + excerpt->end)
        return -ENOSPC;
    struct mmrec_trailer trailer = {.view = view,
                                    .sink = {write_bytes, excerpt},
                                    .ring_copy = &excerpt->ring,
                                    .purpose = excerpt->purpose,
                                    .offset = excerpt->end,
                                    .strings = mmrec_frontier_strings(frontier)};
    struct mmrec_file_status status;
    int error = mmrec_system_status(excerpt->file, &status);
    trailer.verdict.inode = status.inode;
    if (!error && status.size)
        error = mmrec_system_truncate(excerpt->file, 0);
    if (!error)
        error = mmrec_trailer_write_events(&trailer, find_time(view));
    if (!error)
        error = copy_extents(excerpt);
    if (!error && view->header->frontier != frontier)
        error = -EBADMSG;
    if (!error)
        error = mmrec_trailer_write_metadata(&trailer, true);
    mmrec_trailer_end_period(&trailer, !error);
    return error;
}

static int write_file(struct excerpt *excerpt)
{
    _Atomic uint32_t never = 0;
    int error = -EBADMSG;
    for (int attempt = 0; error == -EBADMSG && attempt < MOST_ATTEMPTS; attempt++) {
        if (attempt)
            mmrec_system_wait(&never, 0, (uint64_t)attempt * MMREC_MILLISECOND / 4);
        int side = mmrec_file_get(&excerpt->store->side);
        error = side < 0 ? side : mmrec_side_view_init(&excerpt->view, side, true);
        if (!error)
            error = copy_ring(excerpt);
        if (!error)
            error = write_from_view(excerpt);
        mmrec_side_view_finish(&excerpt->view);
    }
    return error;
}

int mmrec_excerpt_write(struct mmrec_store *store, const char *folder,
                        enum mmrec_trailer_purpose purpose, uint32_t ticket)
{
    if (!store->header->ring)
        return -ENOTSUP;
    struct excerpt *excerpt = mmrec_system_map(sizeof *excerpt);
    if (!excerpt)
        return -ENOMEM;
    excerpt->store = store;
    excerpt->purpose = purpose;
    excerpt->ticket = ticket;
    int error = mmrec_path_absolute(excerpt->path, folder, strrchr(store->profile.path, '/'));
    excerpt->file = error ? error : mmrec_system_open(excerpt->path, O_RDWR | O_CREAT | O_EXCL);
    error = excerpt->file < 0 ? excerpt->file : write_file(excerpt);
    mmrec_ring_copy_finish(&excerpt->ring);
    mmrec_system_close(excerpt->file);
    if (error && excerpt->file >= 0)
        MMREC_MARKED(unlink, unlink(excerpt->path));
    mmrec_system_unmap(excerpt, sizeof *excerpt);
    return error;
}

struct snapshot_folders {
    char draft[PATH_MAX + 64];
    char final[PATH_MAX + 64];
};

/* Other processes may be numbering snapshots too. rename() does not replace a folder with files. */
static int number_snapshot(struct mmrec_store *store, struct snapshot_folders *folders, int length)
{
    int error = -EEXIST;
    while ((error == -EEXIST || error == -ENOTEMPTY) && store->last_snapshot < MOST_SNAPSHOTS) {
        snprintf(folders->final, sizeof folders->final, "%.*s/" MM_SNAPSHOT_PREFIX "%d", length,
                 store->profile.path, ++store->last_snapshot);
        error = MMREC_MARKED(rename, rename(folders->draft, folders->final)) == 0 ? 0 : -errno;
    }
    return error ? error : store->last_snapshot;
}

int mmrec_excerpt_write_snapshot(struct mmrec_store *store, uint32_t ticket)
{
    struct snapshot_folders *folders = mmrec_system_map(sizeof *folders);
    if (!folders)
        return -ENOMEM;
    const char *path = store->profile.path, *name = strrchr(path, '/');
    snprintf(folders->draft, sizeof folders->draft, "%.*s/" MM_DRAFT_FOLDER "-%" PRIu64,
             (int)(name - path), path, store->profile.identity.inode);
    int result = MMREC_MARKED(mkdir, mkdir(folders->draft, 0777)) == 0 ? 0 : -errno;
    if (!result)
        result = mmrec_excerpt_write(store, folders->draft, MMREC_FOR_SNAPSHOT, ticket);
    if (!result)
        result = number_snapshot(store, folders, (int)(name - path));
    if (result < 0 && mmrec_path_absolute(folders->final, folders->draft, name) == 0) {
        MMREC_MARKED(unlink, unlink(folders->final));
        MMREC_MARKED(rmdir, rmdir(folders->draft));
    }
    mmrec_system_unmap(folders, sizeof *folders);
    return result;
}
