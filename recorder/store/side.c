#include "recorder/store/side.h"

#include <errno.h>
#include <sys/mman.h>

#include "recorder/os/system.h"

uint64_t mmrec_checksum(const unsigned char *bytes, size_t size)
{
    uint64_t sum = UINT64_C(0xcbf29ce484222325); /* FNV-1a */
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ bytes[i]) * UINT64_C(0x100000001b3);
    return sum;
}

static int check_header(const struct mmrec_side_header *header)
{
    uint32_t version = atomic_load(&header->version);
    if (!version)
        return -ENODATA;
    if (memcmp(header->magic, MMREC_SIDE_MAGIC, sizeof header->magic) != 0)
        return -EBADMSG;
    return version <= MMREC_SIDE_VERSION ? 0 : -EPROTO;
}

int mmrec_side_view_init(struct mmrec_side_view *view, int file, bool is_writable)
{
    *view = (struct mmrec_side_view){0};
    struct mmrec_file_status status;
    int error = mmrec_system_status(file, &status);
    if (error)
        return error;
    if (status.size < sizeof *view->header)
        return status.size ? -EBADMSG : -ENODATA;

    mmrec_system_hide_begin();
    void *bytes =
        MMREC_MARKED(mmap, mmap(NULL, (size_t)status.size,
                                PROT_READ | (is_writable ? PROT_WRITE : 0), MAP_SHARED, file, 0));
    mmrec_system_hide_end();
    if (bytes == MAP_FAILED)
        return -errno;
    *view = (struct mmrec_side_view){.bytes = bytes, .size = (size_t)status.size, .header = bytes};
    error = check_header(view->header);
    if (error)
        mmrec_side_view_finish(view);
    return error;
}

void mmrec_side_view_finish(struct mmrec_side_view *view)
{
    mmrec_system_unmap(view->bytes, view->size);
    *view = (struct mmrec_side_view){0};
}

const void *mmrec_side_locate(const struct mmrec_side_view *view, uint64_t offset, size_t size)
{
    bool fits =
        offset % sizeof(uint64_t) == 0 && offset <= view->size && size <= view->size - offset;
    return fits ? view->bytes + offset : NULL;
}

int mmrec_side_visit_lanes(const struct mmrec_side_view *view, mmrec_lane_visitor *visit,
                           void *context)
{
    size_t room = view->size / sizeof(struct mmrec_side_lane);
    for (uint64_t offset = atomic_load(&view->header->first_lane); offset; room--) {
        const struct mmrec_side_lane *lane = mmrec_side_locate(view, offset, sizeof *lane);
        if (!lane || !room)
            return -EBADMSG;
        int result = visit(context, lane);
        if (result)
            return result;
        offset = lane->next;
    }
    return 0;
}

static bool is_well_formed(const struct mmrec_held_extent *extent)
{
    static const uint32_t record_sizes[] = {MMREC_EVENT_SIZE, 1, MMREC_INDEX_ENTRY_SIZE};
    return extent->bytes && extent->stream < MM_STREAM_COUNT && extent->size &&
           extent->size <= MMREC_PAGE_SIZE && extent->size % MMREC_BLOCK_SIZE == 0 &&
           extent->offset % MMREC_BLOCK_SIZE == 0 && extent->offset < MMREC_LARGEST_PROFILE &&
           extent->filled <= extent->size - MMREC_EXTENT_OVERHEAD &&
           extent->filled % record_sizes[extent->stream] == 0;
}

/* A buffer never holds the same offset twice, so the offset serves as a sequence number. */
static bool still_holds(const struct mmrec_side_buffer *buffer, uint64_t offset)
{
    return atomic_load(&buffer->state) == MMREC_BUFFER_HOLDING &&
           atomic_load(&buffer->offset) == offset;
}

/* Returns 1 if the buffer holds an extent, 0 if it does not, or -EBADMSG. */
static int describe(const struct mmrec_side_view *view, const struct mmrec_side_buffer *buffer,
                    struct mmrec_held_extent *extent)
{
    if (atomic_load(&buffer->state) != MMREC_BUFFER_HOLDING)
        return 0;
    extent->descriptor = buffer;
    extent->offset = atomic_load(&buffer->offset);
    if (!still_holds(buffer, extent->offset))
        return 0;
    extent->size = atomic_load(&buffer->size);
    extent->stream = (enum mm_stream)atomic_load(&buffer->stream);
    extent->filled = atomic_load(&buffer->filled);
    extent->bytes = mmrec_side_locate(view, buffer->data, extent->size);
    if (!still_holds(buffer, extent->offset))
        return 0;
    return is_well_formed(extent) ? 1 : -EBADMSG;
}

struct extent_search {
    const struct mmrec_side_view *view;
    enum mm_stream stream;
    mmrec_extent_visitor *visit;
    void *context;
};

static int visit_buffer(const struct extent_search *search, const struct mmrec_side_buffer *buffer)
{
    struct mmrec_held_extent extent;
    int result = describe(search->view, buffer, &extent);
    if (result <= 0)
        return result;
    return extent.stream == search->stream ? search->visit(search->context, &extent) : 0;
}

static int visit_own_buffer(void *context, const struct mmrec_side_lane *lane)
{
    const struct extent_search *search = context;
    return visit_buffer(search, &lane->own[search->stream]);
}

int mmrec_side_visit_extents(const struct mmrec_side_view *view, enum mm_stream stream,
                             mmrec_extent_visitor *visit, void *context)
{
    struct extent_search search = {view, stream, visit, context};
    uint32_t page_count = atomic_load(&view->header->page_count);
    int result = page_count > MMREC_MOST_PAGES ? -EBADMSG : 0;
    for (uint32_t page = 0; !result && page < page_count; page++)
        result = visit_buffer(&search, &view->header->pages[page]);
    return result ? result : mmrec_side_visit_lanes(view, visit_own_buffer, &search);
}

static uint64_t unannounced(const struct mmrec_side_buffer *buffers, size_t count,
                            uint64_t capacity)
{
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += atomic_load(&buffers[i].state) == MMREC_BUFFER_TAKEN ? capacity : 0;
    return total;
}

static int add_unannounced(void *context, const struct mmrec_side_lane *lane)
{
    *(uint64_t *)context += unannounced(lane->own, MM_STREAM_COUNT, MMREC_OWN_BUFFER_SIZE);
    return 0;
}

uint64_t mmrec_side_unannounced(const struct mmrec_side_view *view)
{
    uint64_t total = unannounced(view->header->pages, MMREC_MOST_PAGES, MMREC_PAGE_SIZE);
    mmrec_side_visit_lanes(view, add_unannounced, &total);
    return total;
}

const unsigned char *mmrec_side_last_event(const struct mmrec_side_view *view,
                                           const struct mmrec_side_lane *lane)
{
    uint64_t offset = atomic_load(&lane->events);
    const struct mmrec_side_buffer *buffer =
        offset ? mmrec_side_locate(view, offset, sizeof *buffer) : NULL;
    struct mmrec_held_extent extent;
    if (!buffer || describe(view, buffer, &extent) <= 0 || extent.stream != MM_STREAM_EVENTS ||
        !extent.filled)
        return NULL;
    return extent.bytes + MM_PAGE_HEADER_SIZE + extent.filled - MMREC_EVENT_SIZE;
}

bool mmrec_side_copy_extent(const struct mmrec_held_extent *extent, unsigned char *image)
{
    memcpy(image, extent->bytes, MM_PAGE_HEADER_SIZE + extent->filled);
    mmrec_extent_seal(image, extent->size, extent->stream, extent->filled);
    mmrec_system_order_loads(); /* the copy, before the check that it was of this extent */
    return still_holds(extent->descriptor, extent->offset);
}
