/* The pages of a .mm_profdata file, presented as three streams that can be read at any offset.
 * recorder/format/format.h has the layout. Failures go to profile->error. */
#ifndef DECODER_MM_PAGES_H
#define DECODER_MM_PAGES_H

#include <string.h>

#include "decoder/model/model.h"
#include "recorder/format/format.h"

struct mm_file {
    struct profile *profile;
    uint32_t version;
    size_t word_size;
    uint64_t sizes[MM_STREAM_COUNT]; /* headers included */
    GArray *segments[MM_STREAM_COUNT];
    uint32_t last_page_sizes[MM_STREAM_COUNT];
    uint8_t last_streams[MM_STREAM_COUNT]; /* of the file's last pages, in their order */
    bool is_damaged;
};

/* Finds the pages. The file needs mm_file_finish() even if this fails. */
bool mm_file_init(struct mm_file *file, struct profile *profile);
void mm_file_finish(struct mm_file *file);

/* Reads exactly `size` bytes, which lie within the stream. */
bool mm_file_read(const struct mm_file *file, enum mm_stream stream, uint64_t offset, void *buffer,
                  size_t size);
/* The same for any thread: it changes nothing, and `error` may be NULL. */
bool mm_file_try_read(const struct mm_file *file, enum mm_stream stream, uint64_t offset,
                      void *buffer, size_t size, GError **error);

/* How many whole records follow a stream's header. */
uint64_t mm_file_count_records(struct mm_file *file, enum mm_stream stream, size_t record_size);

/* For a file that does not say whether it was closed: whether its last pages show that it was cut,
 * or its writer killed, exactly between two pages. */
bool mm_file_lacks_closing_pages(const struct mm_file *file);

/* Marks the profile incomplete. Only the first symptom gets a warning: the rest follow from it. */
void mm_file_report_damage(struct mm_file *file, const char *symptom);

static inline uint32_t mm_load_u32(const uint8_t *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return GUINT32_FROM_LE(value);
}

static inline uint64_t mm_load_word(const uint8_t *bytes, size_t word_size)
{
    if (word_size == sizeof(uint32_t))
        return mm_load_u32(bytes);
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return GUINT64_FROM_LE(value);
}

#endif
