/* Turns the numbers of a side file around in a private mapping. Events and strings are in the
 * profile's byte order already. */
#include "recorder/offline/side_order.h"

#include <errno.h>
#include <sys/mman.h>

#include "recorder/os/system.h"

/* Some numbers of one width, from one member of a structure up to another. */
struct run {
    size_t start;
    size_t end;
    size_t width;
};

#define RUN(type, first, after, width)                                                        \
    {                                                                                         \
        offsetof(struct mmrec_side_##type, first), offsetof(struct mmrec_side_##type, after), \
            width                                                                             \
    }

static const struct run buffer_runs[] = {RUN(buffer, state, offset, 4),
                                         RUN(buffer, offset, size, 8),
                                         RUN(buffer, size, data, 4),
                                         RUN(buffer, data, unused, 8),
                                         {0}};
static const struct run lane_runs[] = {
    RUN(lane, next, thread, 8),
    RUN(lane, thread, unused, 4),
    {offsetof(struct mmrec_side_lane, frames), sizeof(struct mmrec_side_lane), 8},
    {0}};
static const struct run header_runs[] = {RUN(header, version, head_checksum, 4),
                                         RUN(header, head_checksum, facts, 8),
                                         RUN(header, facts, first_lane, 4),
                                         RUN(header, first_lane, count_slots, 8),
                                         RUN(header, count_slots, words, 4),
                                         RUN(header, words, pages, 8),
                                         {0}};

static void turn(void *structure, const struct run *run)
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

/* The visit reads the link to the next lane after this. */
static int turn_lane(void *context, const struct mmrec_side_lane *found)
{
    (void)context;
    struct mmrec_side_lane *lane = (struct mmrec_side_lane *)(uintptr_t)found;
    turn(lane, lane_runs);
    for (size_t stream = 0; stream < MM_STREAM_COUNT; stream++)
        turn(&lane->own[stream], buffer_runs);
    return 0;
}

int mmrec_side_view_init_any_order(struct mmrec_side_view *view, int file)
{
    int error = mmrec_side_view_init(view, file);
    struct mmrec_file_status status;
    if (error != -EPROTO || mmrec_system_status(file, &status) ||
        status.size < sizeof *view->header)
        return error;
    struct mmrec_side_header *header =
        mmap(NULL, (size_t)status.size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
    if (header == MAP_FAILED)
        return -errno;
    *view = (struct mmrec_side_view){(unsigned char *)header, (size_t)status.size, header};
    turn(header, header_runs);
    for (size_t page = 0; page < MMREC_MOST_PAGES; page++)
        turn(&header->pages[page], buffer_runs);
    if (header->version == MMREC_SIDE_VERSION)
        error = mmrec_side_visit_lanes(view, turn_lane, NULL);
    if (error)
        mmrec_side_view_finish(view);
    return error;
}
