/* Patches a profile with the extents that only its side file has, fills the holes of threads that
 * died while reserving, and adds a trailer.
 *
 * A running writer is never stopped. Its events are cut at the frontier as it is at first, and
 * strings are taken up to a later frontier, so that every event has its name:
 *
 *     | head | extents, all kept | strings kept, events blanked | trailer |
 *                               cut                          frontier
 */
#include "recorder/offline/salvage.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "recorder/os/system.h"
#include "recorder/store/side.h"
#include "recorder/store/trailer.h"

/* A side file from a machine of the other byte order has its numbers swapped in a private
 * mapping. Events and strings are in the profile's byte order already. */

/* Some numbers of one width, from one member of a structure up to another. */
struct swapped_range {
    size_t start;
    size_t end;
    size_t width;
};

#define RUN(type, first, after, width)                                                        \
    {                                                                                         \
        offsetof(struct mmrec_side_##type, first), offsetof(struct mmrec_side_##type, after), \
            width                                                                             \
    }

static const struct swapped_range buffer_runs[] = {RUN(buffer, state, offset, 4),
                                                   RUN(buffer, offset, size, 8),
                                                   RUN(buffer, size, data, 4),
                                                   RUN(buffer, data, unused, 8),
                                                   {0}};
static const struct swapped_range lane_runs[] = {
    RUN(lane, next, thread, 8),
    RUN(lane, thread, summing, 4),
    RUN(lane, summing, unused, 8),
    {offsetof(struct mmrec_side_lane, frames), sizeof(struct mmrec_side_lane), 8},
    {0}};
static const struct swapped_range header_runs[] = {RUN(header, version, head_checksum, 4),
                                                   RUN(header, head_checksum, facts, 8),
                                                   RUN(header, facts, first_lane, 4),
                                                   RUN(header, first_lane, count_slots, 8),
                                                   RUN(header, count_slots, words, 4),
                                                   RUN(header, words, pages, 8),
                                                   {0}};

static void swap_bytes(void *structure, const struct swapped_range *run)
{
    for (unsigned char *bytes = structure; run->width; run++) {
        for (size_t at = run->start; at < run->end; at += run->width) {
            for (size_t low = at, high = at + run->width - 1; low < high; low++, high--) {
                unsigned char byte = bytes[low];
                bytes[low] = bytes[high];
                bytes[high] = byte;
            }
        }
    }
}

/* mmrec_side_visit_lanes() reads the link to the next lane after this call, and so finds it
 * swapped. */
static int swap_lane(void *context, const struct mmrec_side_lane *found)
{
    (void)context;
    struct mmrec_side_lane *lane = (struct mmrec_side_lane *)(uintptr_t)found;
    swap_bytes(lane, lane_runs);
    for (size_t stream = 0; stream < MM_STREAM_COUNT; stream++)
        swap_bytes(&lane->own[stream], buffer_runs);
    return 0;
}

/* As mmrec_side_view_init(), for a file in either byte order. */
static int view_in_any_order(struct mmrec_side_view *view, int file)
{
    int error = mmrec_side_view_init(view, file, false);
    struct mmrec_file_status status;
    if (error != -EPROTO || mmrec_system_status(file, &status) ||
        status.size < sizeof *view->header)
        return error;
    struct mmrec_side_header *header =
        mmap(NULL, (size_t)status.size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
    if (header == MAP_FAILED)
        return -errno;
    *view = (struct mmrec_side_view){(unsigned char *)header, (size_t)status.size, header, true};
    swap_bytes(header, header_runs);
    for (size_t page = 0; page < MMREC_MOST_PAGES; page++)
        swap_bytes(&header->pages[page], buffer_runs);
    if (header->version <= MMREC_SIDE_VERSION)
        error = mmrec_side_visit_lanes(view, swap_lane, NULL);
    if (error)
        mmrec_side_view_finish(view);
    return error;
}

/* Salvage */

enum {
    ATTEMPTS_WHILE_RUNNING = 50
};

struct salvage {
    struct mmrec_side_view view;
    struct mmrec_overlay *overlay;
    struct mmrec_overlay repairs; /* holes and blanked extents, found while overlay is in use */
    struct mmrec_overlay tail;    /* the trailer, at offsets from its own start */
    int profile;
    uint64_t cut;
    mmrec_frontier frontier;
    uint64_t hole_allowance;
    size_t first_open_hole; /* in repairs: those from here on follow the last string extent */
    uint64_t strings;       /* bytes of the string stream so far */
};

static int open_side(const char *path)
{
    char side[PATH_MAX];
    if (snprintf(side, sizeof side, "%s" MM_SIDE_SUFFIX, path) >= (int)sizeof side)
        return -ENOENT;
    int file = mmrec_system_open(side, O_RDONLY | O_NONBLOCK);
    return file == -ENAMETOOLONG ? -ENOENT : file;
}

bool mmrec_salvage_writer_is_alive(const char *path)
{
    int side = open_side(path);
    bool alive = side >= 0 && mmrec_system_is_in_use(side);
    mmrec_system_close(side);
    return alive;
}

static int add_blank(struct mmrec_overlay *overlay, uint64_t offset, size_t size)
{
    unsigned char *bytes = mmrec_overlay_add(overlay, offset, size);
    if (bytes)
        mmrec_extent_pad(bytes, size);
    return bytes ? 0 : -ENOMEM;
}

static int take_extent(void *context, const struct mmrec_held_extent *extent)
{
    struct salvage *salvage = context;
    if (extent->offset >= mmrec_frontier_file(salvage->frontier))
        return 0;
    unsigned char *bytes = mmrec_overlay_add(salvage->overlay, extent->offset, extent->size);
    if (bytes && !mmrec_side_copy_extent(extent, bytes))
        mmrec_overlay_drop_last(salvage->overlay);
    return bytes ? 0 : -ENOMEM;
}

static int blank_late_extent(void *context, const struct mmrec_held_extent *extent)
{
    struct salvage *salvage = context;
    bool is_late =
        extent->offset >= salvage->cut && extent->offset < mmrec_frontier_file(salvage->frontier);
    return is_late ? add_blank(salvage->overlay, extent->offset, extent->size) : 0;
}

static int take_bytes(void *context, const unsigned char *bytes, size_t size, uint64_t offset)
{
    unsigned char *copy = mmrec_overlay_add(context, offset, size);
    if (copy)
        memcpy(copy, bytes, size);
    return copy ? 0 : -ENOMEM;
}

/* Index entries name strings as events do, so both are cut before the strings are taken. */
static int take_side_file(struct salvage *salvage)
{
    const struct mmrec_side_view *view = &salvage->view;
    salvage->frontier = atomic_load(&view->header->frontier);
    const uint64_t strings = mmrec_frontier_strings(salvage->frontier);
    struct mmrec_trailer trailer = {
        .view = view, .sink = {take_bytes, &salvage->tail}, .strings = strings};
    salvage->cut = mmrec_frontier_file(salvage->frontier);
    int error = mmrec_side_visit_extents(view, MM_STREAM_EVENTS, take_extent, salvage);
    if (!error)
        error = mmrec_side_visit_extents(view, MM_STREAM_INDEX, take_extent, salvage);
    if (!error)
        error = mmrec_trailer_write_events(&trailer, 0);

    salvage->frontier = atomic_load(&view->header->frontier);
    /* The trailer's own strings have their ids by now, so no extent may come before them. */
    if (trailer.strings == strings)
        trailer.strings = mmrec_frontier_strings(salvage->frontier);
    else if (!error && mmrec_frontier_strings(salvage->frontier) != strings)
        error = -EBADMSG;
    if (!error)
        error = mmrec_side_visit_extents(view, MM_STREAM_STRINGS, take_extent, salvage);
    if (!error)
        error = mmrec_side_visit_extents(view, MM_STREAM_EVENTS, blank_late_extent, salvage);
    if (!error)
        error = mmrec_side_visit_extents(view, MM_STREAM_INDEX, blank_late_extent, salvage);
    if (!error)
        error = mmrec_trailer_write_metadata(&trailer, false);
    salvage->hole_allowance = mmrec_side_unannounced(view);
    salvage->overlay->size = mmrec_frontier_file(salvage->frontier) + trailer.offset;
    return error ? error : mmrec_overlay_sort(salvage->overlay);
}

struct found_extent {
    uint64_t size; /* 0 for a hole */
    enum mm_stream stream;
    uint64_t string_offset;
};

/* No page of an extent but its last ends on the edge of a block. */
static int measure_extent(const struct salvage *salvage, uint64_t offset,
                          struct found_extent *found)
{
    unsigned char window[MMREC_EXTENT_OVERHEAD];
    uint64_t window_start = 0;
    *found = (struct found_extent){0};
    do {
        if (!found->size || found->size + MM_PAGE_HEADER_SIZE > window_start + sizeof window) {
            window_start = found->size;
            int error = mmrec_overlay_read(salvage->overlay, salvage->profile, window,
                                           sizeof window, offset + window_start);
            if (error)
                return error;
        }
        const unsigned char *page = window + (found->size - window_start);
        uint64_t payload = mmrec_get(page + 1, 4);
        if (!found->size && !page[0] && !payload)
            return 0;
        if (!found->size) {
            found->stream = page[0];
            found->string_offset = mmrec_get(page + MM_PAGE_HEADER_SIZE, MMREC_STRING_PREAMBLE);
        }
        found->size += MM_PAGE_HEADER_SIZE + payload;
        if (page[0] >= MM_STREAM_COUNT || !payload || found->size > MMREC_PAGE_SIZE)
            return -EBADMSG;
    } while (found->size % MMREC_BLOCK_SIZE);
    return 0;
}

/* Some holes were meant for strings, and later ids count on their room. No event names a string
 * in them, so it does not matter which of the latest holes make up the difference. */
static int reach_string_offset(struct salvage *salvage, uint64_t offset)
{
    if (offset % MMREC_STRING_UNIT)
        return -EBADMSG;
    for (; salvage->first_open_hole < salvage->repairs.count; salvage->first_open_hole++) {
        const struct mmrec_patch *hole = &salvage->repairs.patches[salvage->first_open_hole];
        size_t size = hole->size - MMREC_EXTENT_OVERHEAD;
        if (salvage->strings >= offset)
            continue;
        size = offset - salvage->strings < size ? (size_t)(offset - salvage->strings) : size;
        mmrec_page_header_encode(hole->bytes, MM_STREAM_STRINGS, size);
        memset(hole->bytes + MM_PAGE_HEADER_SIZE, MM_STRING_END, size);
        mmrec_extent_pad(hole->bytes + MM_PAGE_HEADER_SIZE + size,
                         hole->size - MM_PAGE_HEADER_SIZE - size);
        salvage->strings += size;
    }
    return salvage->strings == offset ? 0 : -EBADMSG;
}

static int repair_extent(struct salvage *salvage, uint64_t offset, const struct found_extent *found)
{
    if (found->stream == MM_STREAM_STRINGS) {
        int error = reach_string_offset(salvage, found->string_offset);
        salvage->strings += found->size - MMREC_EXTENT_OVERHEAD;
        return error;
    }
    bool needs_blank = offset >= salvage->cut && !mmrec_overlay_covers(salvage->overlay, offset);
    return needs_blank ? add_blank(&salvage->repairs, offset, (size_t)found->size) : 0;
}

static int repair(struct salvage *salvage)
{
    uint64_t offset = mmrec_frontier_file(salvage->view.header->head_end), hole = 0;
    uint64_t end = mmrec_frontier_file(salvage->frontier);
    salvage->strings = mmrec_frontier_strings(salvage->view.header->head_end);
    int error = 0;
    while (!error && offset < end) {
        struct found_extent found;
        error = measure_extent(salvage, offset, &found);
        if (!error && !found.size) {
            /* More than threads were reserving means that the profile has lost extents. */
            if (salvage->hole_allowance < MMREC_BLOCK_SIZE)
                return -EBADMSG;
            salvage->hole_allowance -= MMREC_BLOCK_SIZE;
            hole += MMREC_BLOCK_SIZE;
            offset += MMREC_BLOCK_SIZE;
        }
        if (!error && hole && (found.size || offset == end)) {
            error = add_blank(&salvage->repairs, offset - hole, (size_t)hole);
            hole = 0;
        }
        if (!error && found.size)
            error = repair_extent(salvage, offset, &found);
        offset += found.size;
    }
    if (!error && offset != end)
        error = -EBADMSG;
    return error ? error : reach_string_offset(salvage, mmrec_frontier_strings(salvage->frontier));
}

static int merge(struct mmrec_overlay *overlay, const struct mmrec_overlay *more, uint64_t shift)
{
    int error = 0;
    for (size_t i = 0; !error && i < more->count; i++)
        error = take_bytes(overlay, more->patches[i].bytes, more->patches[i].size,
                           more->patches[i].offset + shift);
    return error;
}

static int check_pair(const struct salvage *salvage)
{
    unsigned char head[MMREC_BLOCK_SIZE];
    int64_t size = mmrec_system_read(salvage->profile, head, sizeof head, 0);
    if (size < 0)
        return (int)size;
    if (mmrec_checksum(head, (size_t)size) != salvage->view.header->head_checksum)
        return -ESTALE;
    return atomic_load(&salvage->view.header->facts) & MMREC_FACT_CLOSED ? -EALREADY : 0;
}

static int attempt(int side, int profile, struct mmrec_overlay *overlay)
{
    struct salvage salvage = {.overlay = overlay, .profile = profile};
    int error = view_in_any_order(&salvage.view, side);
    if (!error)
        error = check_pair(&salvage);
    if (!error)
        error = take_side_file(&salvage);
    if (!error)
        error = repair(&salvage);
    if (!error)
        error = merge(overlay, &salvage.repairs, 0);
    if (!error)
        error = merge(overlay, &salvage.tail, mmrec_frontier_file(salvage.frontier));
    if (!error)
        error = mmrec_overlay_sort(overlay);
    if (error)
        mmrec_overlay_finish(overlay);
    mmrec_overlay_finish(&salvage.repairs);
    mmrec_overlay_finish(&salvage.tail);
    mmrec_side_view_finish(&salvage.view);
    return error;
}

int mmrec_salvage(const char *path, int profile, struct mmrec_overlay *overlay)
{
    *overlay = (struct mmrec_overlay){0};
    int side = open_side(path);
    if (side < 0)
        return side;
    /* Reading ahead could cache the zeros of extents that a running writer is writing directly. */
    posix_fadvise(profile, 0, 0, POSIX_FADV_RANDOM);
    /* A writer that grows its files, or passes a reservation, looks like damage for a moment. */
    int error, attempts = 0;
    bool was_alive;
    do {
        was_alive = mmrec_salvage_writer_is_alive(path);
        error = attempt(side, profile, overlay);
    } while (error == -EBADMSG && was_alive && ++attempts < ATTEMPTS_WHILE_RUNNING);
    mmrec_system_close(side);
    return error;
}

int mmrec_salvage_in_place(const char *path)
{
    if (mmrec_salvage_writer_is_alive(path))
        return -EBUSY;
    int profile = mmrec_system_open(path, O_RDWR);
    if (profile < 0)
        return profile;
    struct mmrec_overlay overlay;
    int error = mmrec_salvage(path, profile, &overlay);
    if (!error)
        error = mmrec_overlay_apply(&overlay, profile);
    mmrec_overlay_finish(&overlay);
    mmrec_system_close(profile);

    char side[PATH_MAX + sizeof MM_SIDE_SUFFIX];
    snprintf(side, sizeof side, "%s" MM_SIDE_SUFFIX, path);
    if (error && error != -EALREADY)
        return error;
    return unlink(side) ? -errno : 0;
}

const char *mmrec_salvage_explain(int error)
{
    switch (-error) {
    case ENODATA:
        return "the process ended while it was setting up its side file";
    case ESTALE:
        return "its side file belongs to another profile";
    case EPROTO:
        return "its side file is from a newer mmrec";
    case EBADMSG:
        return "it or its side file is damaged";
    case EBUSY:
        return "its process is still running";
    default:
        return strerror(-error);
    }
}
