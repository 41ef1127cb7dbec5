#include "decoder/mm/truncate.h"

#include "decoder/mm/events.h"
#include "decoder/mm/reader.h"
#include "decoder/model/source.h"

/* Records may straddle pages, and a first page may hold only the stream's header. So this is the
 * size of the event stream up to the end of the record in which its first `size` bytes end. */
static uint64_t round_up_to_event(uint64_t size, size_t word_size)
{
    const uint64_t event_size = 2 * word_size + MM_RECORD_TAIL_SIZE;
    uint64_t events = (MAX(size, MM_HEADER_SIZE + 1) - MM_HEADER_SIZE - 1) / event_size + 1;
    return MM_HEADER_SIZE + events * event_size;
}

static bool copy_pages(const struct mm_file *file, mm_part_writer *write_part, void *context,
                       GError **error)
{
    struct source *source = file->profile->source;
    uint64_t left[MM_STREAM_COUNT]; /* The reader has found where damage ends each stream. */
    memcpy(left, file->sizes, sizeof left);
    for (uint64_t offset = MM_HEADER_SIZE; offset + MM_PAGE_HEADER_SIZE < source->size;) {
        uint8_t header[MM_PAGE_HEADER_SIZE];
        if (!source_read(source, offset, header, sizeof header, error))
            return false;
        const uint8_t stream = header[0];
        const uint32_t size = mm_load_u32(header + 1);
        if (stream >= MM_STREAM_COUNT || size == 0)
            break;
        if (stream == MM_STREAM_EVENTS && left[stream] == file->sizes[stream])
            left[stream] = MIN(left[stream], round_up_to_event(size, file->word_size));
        const uint32_t kept = (uint32_t)MIN(size, left[stream]);
        const uint32_t stored_size = GUINT32_TO_LE(kept);
        memcpy(header + 1, &stored_size, sizeof stored_size);
        if (kept && !write_part(context, header, sizeof header, source, offset + sizeof header,
                                kept, error))
            return false;
        left[stream] -= kept;
        offset += sizeof header + (uint64_t)size;
    }
    return true;
}

bool mm_truncate(struct profile *profile, mm_part_writer *write_part, void *context, GError **error)
{
    if (profile->format != &mm_format)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "%s is not a .mm_profdata file, so it has no pages to drop; see mmprof edit",
                    profile->name);
    struct mm_file file;
    bool is_copied =
        mm_file_init(&file, profile) &&
        write_part(context, (const uint8_t *)"", 0, profile->source, 0, MM_HEADER_SIZE, error) &&
        copy_pages(&file, write_part, context, error);
    profile->has_events |= file.sizes[MM_STREAM_EVENTS] > MM_HEADER_SIZE;
    mm_file_finish(&file);
    return is_copied;
}
