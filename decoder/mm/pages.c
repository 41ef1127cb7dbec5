/* A stream is a list of segments. A segment is one page, or a run of small neighbouring pages,
 * such as mmrec's padding, which then cost one entry and one read between them:
 *
 *   file       | h events...... | h i | h i | h i | h strings... | h events...... |
 *   segments     events 0         index 0           strings 0      events 1        */
#include "decoder/mm/pages.h"

#include <inttypes.h>

#include "decoder/model/source.h"
#include "recorder/format/extent.h"

enum {
    RUN_LIMIT = 4096,
    SCAN_BUFFER_SIZE = 4096,
    PAGES_EXPECTED = 32,
};

struct segment {
    uint64_t stream_offset;
    uint64_t file_offset; /* of its first page's header */
    uint32_t payload_size;
    uint32_t pages;
};

struct scan_buffer {
    uint64_t offset;
    size_t size;
    uint8_t bytes[SCAN_BUFFER_SIZE];
};

static const char *const stream_magics[] = {MM_EVENTS_MAGIC, MM_STRINGS_MAGIC, MM_INDEX_MAGIC};

void mm_file_report_damage(struct mm_file *file, const char *symptom)
{
    if (!file->is_damaged)
        profile_warn(file->profile, "incomplete: %s; showing what it holds", symptom);
    file->is_damaged = true;
    file->profile->is_incomplete = true;
}

static uint64_t size_in_file(const struct segment *segment)
{
    return segment->payload_size + (uint64_t)segment->pages * MM_PAGE_HEADER_SIZE;
}

static void add_page(struct mm_file *file, enum mm_stream stream, uint64_t offset, uint32_t size)
{
    GArray *segments = file->segments[stream];
    struct segment page = {file->sizes[stream], offset, size, 1};
    file->sizes[stream] += size;
    file->last_page_sizes[stream] = size;
    memmove(file->last_streams, file->last_streams + 1, MM_STREAM_COUNT - 1);
    file->last_streams[MM_STREAM_COUNT - 1] = (uint8_t)stream;
    if (segments->len) {
        struct segment *last = &g_array_index(segments, struct segment, segments->len - 1);
        if (last->file_offset + size_in_file(last) == offset &&
            size_in_file(last) + size_in_file(&page) <= RUN_LIMIT) {
            last->payload_size += size;
            last->pages++;
            return;
        }
    }
    g_array_append_val(segments, page);
}

static const uint8_t *peek_page_header(struct profile *profile, struct scan_buffer *buffer,
                                       uint64_t offset)
{
    if (offset + MM_PAGE_HEADER_SIZE > buffer->offset + buffer->size) {
        buffer->offset = offset;
        buffer->size = (size_t)MIN(sizeof buffer->bytes, profile->source->size - offset);
        if (!source_read(profile->source, offset, buffer->bytes, buffer->size, &profile->error))
            return NULL;
    }
    return &buffer->bytes[offset - buffer->offset];
}

static bool scan_pages(struct mm_file *file)
{
    const uint64_t end = file->profile->source->size;
    struct scan_buffer buffer = {0};
    uint64_t offset = MM_HEADER_SIZE;
    while (offset + MM_PAGE_HEADER_SIZE < end) {
        const uint8_t *header = peek_page_header(file->profile, &buffer, offset);
        if (!header)
            return false;
        uint32_t size = mm_load_u32(header + 1);
        if (header[0] >= MM_STREAM_COUNT || size == 0) {
            g_autofree char *symptom =
                g_strdup_printf("there is no valid page at byte %" PRIu64, offset);
            mm_file_report_damage(file, symptom);
            return true;
        }
        /* A fresh profile is on the disk, not in the cache, and most of it is full extents. */
        if (size > MMREC_PAGE_SIZE / 2)
            source_expect(file->profile->source,
                          offset + (uint64_t)PAGES_EXPECTED * MMREC_PAGE_SIZE - MMREC_BLOCK_SIZE,
                          (size_t)2 * MMREC_BLOCK_SIZE);
        add_page(file, header[0], offset, (uint32_t)MIN(size, end - offset - MM_PAGE_HEADER_SIZE));
        offset += MM_PAGE_HEADER_SIZE + (uint64_t)size;
    }
    if (offset != end)
        mm_file_report_damage(file, "the file is cut short");
    return true;
}

static bool read_version(struct mm_file *file)
{
    struct profile *profile = file->profile;
    uint8_t header[MM_HEADER_SIZE];
    if (profile->source->size < sizeof header)
        return FAIL(&profile->error, ERROR_DAMAGED,
                    "%s is cut short within its header; record or copy it again", profile->name);
    if (!source_read(profile->source, 0, header, sizeof header, &profile->error))
        return false;
    file->version = mm_load_u32(header + strlen(MM_FILE_MAGIC));
    file->word_size = file->version >= 9 ? sizeof(uint64_t) : sizeof(uint32_t);
    if (file->version < MM_OLDEST_VERSION || file->version > MM_VERSION)
        return FAIL(&profile->error, ERROR_UNSUPPORTED,
                    "%s has format version %" PRIu32 ", but this mmprof reads %d to %d; %s",
                    profile->name, file->version, MM_OLDEST_VERSION, MM_VERSION,
                    file->version > MM_VERSION ? "it needs a newer mmprof" : "record it again");
    return true;
}

static bool check_stream_header(struct mm_file *file, enum mm_stream stream)
{
    const char *magic = stream_magics[stream];
    uint8_t header[MM_HEADER_SIZE];
    if (file->sizes[stream] < sizeof header) {
        mm_file_report_damage(file, stream == MM_STREAM_EVENTS
                                        ? "its events were never written"
                                        : "its names were never written, so placeholders stand in");
        return true;
    }
    if (!mm_file_read(file, stream, 0, header, sizeof header))
        return false;
    if (memcmp(header, magic, strlen(magic)) != 0 ||
        mm_load_u32(header + strlen(magic)) != file->version)
        return FAIL(&file->profile->error, ERROR_DAMAGED,
                    "%s is damaged: its %s stream has a wrong header; record or copy it again",
                    file->profile->name, magic);
    return true;
}

bool mm_file_init(struct mm_file *file, struct profile *profile)
{
    *file = (struct mm_file){.profile = profile};
    for (int stream = 0; stream < MM_STREAM_COUNT; stream++)
        file->segments[stream] = g_array_new(false, false, sizeof(struct segment));
    return read_version(file) && scan_pages(file) && check_stream_header(file, MM_STREAM_EVENTS) &&
           check_stream_header(file, MM_STREAM_STRINGS) &&
           check_stream_header(file, MM_STREAM_INDEX);
}

void mm_file_finish(struct mm_file *file)
{
    for (int stream = 0; stream < MM_STREAM_COUNT; stream++)
        g_array_unref(file->segments[stream]);
}

uint64_t mm_file_count_records(struct mm_file *file, enum mm_stream stream, size_t record_size)
{
    uint64_t size = MAX(file->sizes[stream], MM_HEADER_SIZE) - MM_HEADER_SIZE;
    if (size % record_size)
        mm_file_report_damage(file, "the file is cut short within a record");
    return size / record_size;
}

/* While measureme runs, its writer emits a page when that has no room for another record, or in
 * bulk at half that size. */
static bool is_full_page(uint32_t size)
{
    enum {
        WHOLE = 256 * 1024,
        HALF = WHOLE / 2,
        LARGEST_RECORD = 32
    };
    return (size > WHOLE - LARGEST_RECORD && size <= WHOLE) || size == HALF ||
           size == HALF + MM_HEADER_SIZE;
}

/* Closing adds one page to each stream, in one of two orders. A stream whose last page is full, in
 * a file that ends otherwise, has lost its closing page. */
bool mm_file_lacks_closing_pages(const struct mm_file *file)
{
    static const uint8_t closings[][MM_STREAM_COUNT] = {
        {MM_STREAM_EVENTS, MM_STREAM_STRINGS, MM_STREAM_INDEX},
        {MM_STREAM_STRINGS, MM_STREAM_INDEX, MM_STREAM_EVENTS},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(closings); i++)
        if (memcmp(file->last_streams, closings[i], MM_STREAM_COUNT) == 0)
            return false;
    return is_full_page(file->last_page_sizes[MM_STREAM_EVENTS]) ||
           is_full_page(file->last_page_sizes[MM_STREAM_INDEX]);
}

static const struct segment *find_segment(const GArray *list, uint64_t offset)
{
    const struct segment *first = &g_array_index(list, struct segment, 0);
    for (size_t count = list->len; count > 1; count -= count / 2)
        if (first[count / 2].stream_offset <= offset)
            first += count / 2;
    return first;
}

static bool read_segment(struct source *source, const struct segment *segment, size_t skip,
                         uint8_t *buffer, size_t size, GError **error)
{
    if (segment->pages == 1)
        return source_read(source, segment->file_offset + MM_PAGE_HEADER_SIZE + skip, buffer, size,
                           error);
    uint8_t run[RUN_LIMIT];
    size_t run_size = (size_t)size_in_file(segment);
    if (!source_read(source, segment->file_offset, run, run_size, error))
        return false;
    size_t joined = 0;
    for (size_t at = 0; at + MM_PAGE_HEADER_SIZE < run_size;) {
        size_t claimed = mm_load_u32(&run[at + 1]);
        at += MM_PAGE_HEADER_SIZE;
        size_t payload = MIN(claimed, run_size - at); /* The last page may be cut short. */
        memmove(&run[joined], &run[at], payload);
        joined += payload;
        at += payload;
    }
    memcpy(buffer, &run[skip], size);
    return true;
}

bool mm_file_try_read(const struct mm_file *file, enum mm_stream stream, uint64_t offset,
                      void *buffer, size_t size, GError **error)
{
    const struct segment *segment = find_segment(file->segments[stream], offset);
    for (size_t done = 0; done < size; segment++) {
        size_t skip = (size_t)(offset + done - segment->stream_offset);
        size_t part = MIN(size - done, segment->payload_size - skip);
        if (!read_segment(file->profile->source, segment, skip, (uint8_t *)buffer + done, part,
                          error))
            return false;
        done += part;
    }
    return true;
}

bool mm_file_read(const struct mm_file *file, enum mm_stream stream, uint64_t offset, void *buffer,
                  size_t size)
{
    return mm_file_try_read(file, stream, offset, buffer, size, &file->profile->error);
}
