/* The layout of the side file, and a checked view of one.
 *
 * Everything that is recorded but not yet in the profile lives here, in shared mappings, so it
 * outlives the process. Writers keep it consistent at every instruction: data first, then a
 * release store that publishes it. The file is in the writer's byte order.
 *
 *     | header, with the pool's descriptors | pages, lanes and padding, in any order |
 *
 * Users keep side files, so a change to this layout needs a new version and a reader for the old.
 * recorder/offline/salvage.c knows the widths of the members. */
#ifndef MMREC_STORE_SIDE_H
#define MMREC_STORE_SIDE_H

#include <stdatomic.h>
#include <stdbool.h>

#include "recorder/format/extent.h"

#define MMREC_SIDE_MAGIC "MMRECSID"

enum {
    MMREC_SIDE_VERSION = 2, /* 1 has zeros in place of the links to side_sums.h and to spills */
    MMREC_MOST_PAGES = 1024,
    MMREC_MOST_COUNTS = 512,
    MMREC_MOST_FRAMES = 1024,
    MMREC_MOST_DEFERRED = 64,
    MMREC_SPILL_SIZE = 4 << 20,
    MMREC_OWN_BUFFER_SIZE = 8192,
};

enum mmrec_buffer_state {
    MMREC_BUFFER_FREE,
    MMREC_BUFFER_TAKEN,   /* by a thread that is about to reserve an extent for it */
    MMREC_BUFFER_HOLDING, /* an extent that the profile does not have in full */
};

/* How a sealed buffer passes to mmrec, where that is the flusher. */
enum mmrec_hand_over {
    MMREC_NOT_OFFERED,
    MMREC_OFFERED,
    MMREC_CLAIMED,
};

enum mmrec_side_fact {
    MMREC_FACT_IO_URING = 1 << 0,
    MMREC_FACT_DIRECT_IO = 1 << 1,
    /* Threads read one clock, so one thread's last time is a bound for all. */
    MMREC_FACT_SHARED_CLOCK = 1 << 2,
    /* The profile is whole. A host that gave up its privileges cannot remove the side file. */
    MMREC_FACT_CLOSED = 1 << 3,
    /* A thread was forbidden the TSC, and read the clock by the system call. */
    MMREC_FACT_TSC_BAN = 1 << 4,
    /* A thread that added its scopes up also stored an interval of the handle API. */
    MMREC_FACT_UNNESTED = 1 << 5,
};

/* One cache line each, since a recording thread stores to its own with every event. */
struct mmrec_side_buffer {
    _Atomic uint32_t state;
    _Atomic uint32_t filled; /* bytes of payload */
    _Atomic uint64_t offset; /* of the extent, in the profile */
    _Atomic uint32_t size;   /* of the extent */
    _Atomic uint32_t stream;
    uint64_t data;              /* where in the side file its bytes are */
    _Atomic uint32_t hand_over; /* means nothing once the process has ended */
    uint32_t unused[7];
};

struct mmrec_side_frame {
    _Atomic uint64_t id;
    _Atomic uint64_t start;
};

struct mmrec_side_lane {
    uint64_t next;
    _Atomic uint64_t events; /* where the descriptor of its current event buffer is, or 0 */
    _Atomic uint64_t last_time;
    _Atomic uint32_t thread;
    _Atomic uint32_t depth;         /* may exceed the frames that there is room for */
    _Atomic uint32_t deferred_size; /* in bytes */
    uint32_t gap;
    _Atomic uint64_t summing; /* where its struct mmrec_side_summing is, or 0 */
    _Atomic uint64_t spill;   /* where MMREC_SPILL_SIZE bytes for `deferred` are, or 0 */
    uint32_t unused[2];
    /* Small buffers of its own, so that no thread depends on the pool. */
    struct mmrec_side_buffer own[MM_STREAM_COUNT];
    /* Events of signal handlers that interrupted another event. A kind of 0 marks a free one.
     * Further ones lie in the spill, at the offsets that they would have had here. */
    unsigned char deferred[MMREC_MOST_DEFERRED * MMREC_EVENT_SIZE];
    struct mmrec_side_frame frames[MMREC_MOST_FRAMES];
    _Atomic uint64_t counts[MMREC_MOST_COUNTS];
};

struct mmrec_side_header {
    char magic[8];
    _Atomic uint32_t version; /* 0 until the rest is filled in */
    uint32_t process_id;
    /* The profile's first extent, by which a side file is matched to its profile. */
    uint64_t head_checksum;
    mmrec_frontier head_end;
    _Atomic uint32_t facts;
    _Atomic uint32_t page_count;
    _Atomic uint64_t first_lane;
    _Atomic uint32_t count_slots;
    _Atomic uint32_t faults; /* of the threads' meters */
    struct mmrec_vocabulary words;
    _Atomic mmrec_frontier frontier;
    uint64_t frontier_line[7];
    _Atomic uint64_t lost;
    _Atomic uint64_t description; /* the id of more members for the metadata, or 0 */
    _Atomic uint64_t first_table; /* of sums, or 0 */
    _Atomic uint64_t ring;        /* or 0 */
    uint64_t lost_line[4];
    _Atomic uint64_t count_labels[MMREC_MOST_COUNTS];
    struct mmrec_side_buffer pages[MMREC_MOST_PAGES];
};

_Static_assert(sizeof(struct mmrec_side_buffer) == 64, "the side file's layout is fixed");
_Static_assert(sizeof(struct mmrec_side_lane) == 22784, "the side file's layout is fixed");
_Static_assert(sizeof(struct mmrec_side_header) == 69888, "the side file's layout is fixed");

/* A whole side file in memory. It may be damaged, or change while it is read. */
struct mmrec_side_view {
    const unsigned char *bytes;
    size_t size;
    const struct mmrec_side_header *header;
    bool is_swapped; /* what side_sums.h describes is still in the other byte order */
};

/* A buffer's descriptor at one moment, checked against the view. */
struct mmrec_held_extent {
    const struct mmrec_side_buffer *descriptor;
    const unsigned char *bytes;
    uint64_t offset;
    uint32_t size;
    uint32_t filled;
    enum mm_stream stream;
};

/* Visitors return 0 to go on. */
typedef int mmrec_extent_visitor(void *context, const struct mmrec_held_extent *extent);
typedef int mmrec_lane_visitor(void *context, const struct mmrec_side_lane *lane);

uint64_t mmrec_checksum(const unsigned char *bytes, size_t size);

/* Maps an open side file. Returns -ENODATA if its writer had not set it up, -EPROTO if it has
 * another version or byte order, and -EBADMSG if it is damaged; so do the functions below. */
int mmrec_side_view_init(struct mmrec_side_view *view, int file, bool is_writable);
void mmrec_side_view_finish(struct mmrec_side_view *view);

/* The bytes at an offset, or NULL if the file does not have them all. */
const void *mmrec_side_locate(const struct mmrec_side_view *view, uint64_t offset, size_t size);

int mmrec_side_visit_lanes(const struct mmrec_side_view *view, mmrec_lane_visitor *visit,
                           void *context);

/* Visits the extents of one stream that the side file holds. */
int mmrec_side_visit_extents(const struct mmrec_side_view *view, enum mm_stream stream,
                             mmrec_extent_visitor *visit, void *context);

/* How many bytes threads may have reserved without having said so yet. */
uint64_t mmrec_side_unannounced(const struct mmrec_side_view *view);

/* The last event in a lane's current buffer, or NULL. */
const unsigned char *mmrec_side_last_event(const struct mmrec_side_view *view,
                                           const struct mmrec_side_lane *lane);

/* Seals a copy of the extent in image, which has room for its size. False means that a running
 * writer has reused the buffer meanwhile, and so that the profile has the extent in full. */
bool mmrec_side_copy_extent(const struct mmrec_held_extent *extent, unsigned char *image);

#endif
