/* Opens a perf.data file. A section is a u64 offset and a u64 size.
 *
 *   file mode:  magic | 104 | entry size | attributes | data | unused | 256 feature bits
 *                                          section      section section
 *               an entry of the attributes is a perf_event_attr, then the section of its ids
 *               after the data comes a section for each feature bit that is set
 *   pipe mode:  magic | 16 | records, of which the first describe the rest
 */
#include "decoder/perf/file/header.h"

#include "decoder/perf/file/description.h"
#include "decoder/perf/file/record_stream.h"

#define LITTLE_ENDIAN_MAGIC "PERFILE2"
#define BIG_ENDIAN_MAGIC "2ELIFREP"
#define VERSION_1_MAGIC "PERFFILE"
#define SWAPPED_VERSION_1_MAGIC "ELIFFREP"

enum {
    MAGIC_SIZE = 8,
    PIPE_HEADER_SIZE = 16,
    FILE_HEADER_SIZE = 104,
    SECTION_SIZE = 16,
    SMALLEST_ENTRY = 64 + SECTION_SIZE,
    KNOWN_FEATURE_BITS = 64,
};

struct file_section {
    uint64_t offset;
    uint64_t size;
};

static bool is_version_1(const uint8_t *head)
{
    return memcmp(head, VERSION_1_MAGIC, MAGIC_SIZE) == 0 ||
           memcmp(head, SWAPPED_VERSION_1_MAGIC, MAGIC_SIZE) == 0;
}

bool perf_file_recognise(const uint8_t *head, size_t size)
{
    return size >= MAGIC_SIZE &&
           (memcmp(head, LITTLE_ENDIAN_MAGIC, MAGIC_SIZE) == 0 ||
            memcmp(head, BIG_ENDIAN_MAGIC, MAGIC_SIZE) == 0 || is_version_1(head));
}

void perf_file_report_damage(struct perf_file *file, const char *format, ...)
{
    if (file->why_incomplete)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    file->why_incomplete = g_string_chunk_insert(file->texts, text);
}

static struct file_section take_section(struct cursor *cursor)
{
    const uint64_t offset = cursor_take_u64(cursor);
    return (struct file_section){offset, cursor_take_u64(cursor)};
}

static bool is_within(const struct perf_file *file, struct file_section section)
{
    return section.offset <= file->source->size &&
           section.size <= MIN(file->source->size - section.offset, G_MAXINT32);
}

/* Points `content` at a copy in `buffer` of a section that is within the file. */
static bool load(const struct perf_file *file, struct file_section section, GByteArray *buffer,
                 struct cursor *content, GError **error)
{
    g_byte_array_set_size(buffer, (unsigned)section.size + 1);
    *content = (struct cursor){buffer->data, (size_t)section.size, file->is_big_endian, false};
    return source_read(file->source, section.offset, buffer->data, content->left, error);
}

static bool fail_in_header(const struct perf_file *file, GError **error)
{
    return FAIL(error, ERROR_DAMAGED,
                "%s is cut short or damaged before its first event; record or copy it again",
                file->source->name);
}

static bool read_events(struct perf_file *file, struct file_section table, uint64_t entry_size,
                        GError **error)
{
    g_autoptr(GByteArray) table_buffer = g_byte_array_new();
    g_autoptr(GByteArray) id_buffer = g_byte_array_new();
    struct cursor entries, ids;
    if (entry_size < SMALLEST_ENTRY || !is_within(file, table))
        return fail_in_header(file, error);
    if (!load(file, table, table_buffer, &entries, error))
        return false;
    uint64_t room = file->source->size; /* which lists that overlap would outgrow */
    while (entries.left >= entry_size) {
        const struct cursor attribute = cursor_take_part(&entries, entry_size - SECTION_SIZE);
        const struct file_section list = take_section(&entries);
        if (!is_within(file, list) || list.size > room)
            return fail_in_header(file, error);
        room -= list.size;
        if (!load(file, list, id_buffer, &ids, error))
            return false;
        perf_describe_event(file, attribute,
                            cursor_take_words(&ids, ids.left / sizeof(uint64_t), 1));
    }
    return true;
}

static bool read_features(struct perf_file *file, uint64_t bits, GError **error)
{
    /* The bits are an array of longs, so a 32-bit big-endian machine has the halves the other way
     * round. Every perf writes the host's name. */
    if (file->is_big_endian && !(bits >> FEATURE_HOSTNAME & 1) &&
        bits >> 32 >> FEATURE_HOSTNAME & 1)
        bits = bits << 32 | bits >> 32;
    g_autoptr(GByteArray) buffer = g_byte_array_new();
    struct file_section entry = {file->data_end, SECTION_SIZE};
    for (unsigned feature = 0; feature < KNOWN_FEATURE_BITS; feature++) {
        if (!(bits >> feature & 1))
            continue;
        struct cursor content;
        struct file_section section = entry;
        if (is_within(file, entry)) {
            if (!load(file, entry, buffer, &content, error))
                return false;
            section = take_section(&content);
        }
        entry.offset += SECTION_SIZE;
        if (!is_within(file, section)) {
            perf_file_report_damage(file, "the description at its end is cut short");
        } else if (perf_feature_is_used(feature)) {
            if (!load(file, section, buffer, &content, error))
                return false;
            perf_describe_feature(file, feature, content);
        }
    }
    return true;
}

static bool read_sections(struct perf_file *file, struct cursor *header, GError **error)
{
    const uint64_t entry_size = cursor_take_u64(header);
    const struct file_section attributes = take_section(header);
    const struct file_section data = take_section(header);
    take_section(header);
    const uint64_t feature_bits = cursor_take_u64(header);
    if (header->has_overrun || data.offset < FILE_HEADER_SIZE || data.offset > file->data_end)
        return fail_in_header(file, error);
    if (!read_events(file, attributes, entry_size, error))
        return false;
    file->data_start = data.offset;
    if (data.size == 0) {
        perf_file_report_damage(file, "perf was killed, or is still recording");
    } else if (data.size > file->data_end - data.offset) {
        perf_file_report_damage(file, "the file is cut short");
    } else {
        file->data_end = data.offset + data.size;
        return read_features(file, feature_bits, error);
    }
    return true;
}

/* The stream learns from the records as it passes them. */
static bool read_leading_records(struct perf_file *file, GError **error)
{
    struct perf_record_stream stream;
    struct perf_raw_record record;
    perf_record_stream_init(&stream, file);
    while (perf_record_stream_next(&stream, &record) && record.type != RECORD_SAMPLE)
        continue;
    return perf_record_stream_finish(&stream, error);
}

static bool read_header(struct perf_file *file, GError **error)
{
    g_autoptr(GByteArray) buffer = g_byte_array_new();
    struct cursor header;
    const struct file_section start = {0, MIN(file->source->size, FILE_HEADER_SIZE)};
    if (!load(file, start, buffer, &header, error))
        return false;
    if (header.left >= MAGIC_SIZE && is_version_1(buffer->data))
        return FAIL(error, ERROR_UNSUPPORTED,
                    "%s is a perf.data of version 1, and mmprof reads version 2; record it again "
                    "with a newer perf",
                    file->source->name);
    if (header.left < PIPE_HEADER_SIZE)
        return fail_in_header(file, error);
    file->is_big_endian = memcmp(buffer->data, BIG_ENDIAN_MAGIC, MAGIC_SIZE) == 0;
    header.is_big_endian = file->is_big_endian;
    cursor_take(&header, MAGIC_SIZE);
    file->is_pipe = cursor_take_u64(&header) == PIPE_HEADER_SIZE;
    file->data_start = PIPE_HEADER_SIZE;
    file->data_end = file->source->size;
    if (!(file->is_pipe ? read_leading_records(file, error) : read_sections(file, &header, error)))
        return false;
    if (file->is_part_of_folder && !file->is_pipe)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "%s is from perf record --threads, which spreads its events over a folder; "
                    "join them with perf inject -i FOLDER -o - > FILE",
                    file->source->name);
    return file->events->len || fail_in_header(file, error);
}

struct perf_file *perf_file_open(struct source *source, GError **error)
{
    struct perf_file *file = g_new(struct perf_file, 1);
    *file = (struct perf_file){
        .source = source,
        .events = g_ptr_array_new_with_free_func(g_free),
        .build_ids = g_array_new(false, false, sizeof(struct perf_build_id)),
        .events_by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .texts = g_string_chunk_new(1024),
    };
    if (read_header(file, error))
        return file;
    perf_file_close(file);
    return NULL;
}

void perf_file_close(struct perf_file *file)
{
    if (!file)
        return;
    g_ptr_array_unref(file->events);
    g_array_unref(file->build_ids);
    g_bytes_unref(file->tracing_data);
    g_hash_table_destroy(file->events_by_id);
    g_string_chunk_free(file->texts);
    g_free(file);
}
