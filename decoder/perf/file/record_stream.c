#include "decoder/perf/file/record_stream.h"

#include <inttypes.h>
#include <zstd.h>

#include "decoder/perf/file/description.h"

enum {
    WINDOW_SIZE = 256 * 1024, /* a record has at most 64 KiB */
    /* Unpacking may cost this much for each compressed byte, beyond a first allowance. A record
     * costs its size but at least the smallest cost: no two real ones are alike, so none packs
     * into less than a byte. */
    EXPANSION_LIMIT = 4096,
    SMALLEST_RECORD_COST = EXPANSION_LIMIT / 2,
    FIRST_ALLOWANCE = 64 * 1024 * 1024,
};

void perf_record_stream_init(struct perf_record_stream *stream, struct perf_file *file)
{
    *stream = (struct perf_record_stream){.file = file,
                                          .plain = {.bytes = g_malloc(WINDOW_SIZE)},
                                          .offset = file->data_start,
                                          .allowance = FIRST_ALLOWANCE};
}

bool perf_record_stream_finish(struct perf_record_stream *stream, GError **error)
{
    ZSTD_freeDCtx(stream->unpacker);
    g_free(stream->unpacked.bytes);
    g_free(stream->plain.bytes);
    if (!stream->error)
        return true;
    error_set(error, stream->error->code, "%s", stream->error->message);
    g_error_free(stream->error);
    return false;
}

static bool end_at_damage(struct perf_record_stream *stream, const char *what, uint64_t offset)
{
    perf_file_report_damage(stream->file, "%s at byte %" PRIu64, what, offset);
    stream->has_ended = true;
    return false;
}

/* Takes a record if the window holds a whole one. */
static bool cut(struct perf_record_stream *stream, struct perf_window *window, uint64_t offset,
                struct perf_raw_record *record)
{
    if (window->end - window->start < PERF_RECORD_HEADER_SIZE)
        return false;
    struct cursor cursor = {window->bytes + window->start, window->end - window->start,
                            stream->file->is_big_endian, false};
    record->offset = offset;
    record->type = cursor_take_u32(&cursor);
    record->misc = cursor_take_u16(&cursor);
    const uint16_t size = cursor_take_u16(&cursor);
    if (size < PERF_RECORD_HEADER_SIZE)
        return end_at_damage(stream, "a record is damaged", offset);
    record->body_size = (uint16_t)(size - PERF_RECORD_HEADER_SIZE);
    record->body = cursor_take(&cursor, record->body_size);
    if (record->body)
        window->start += size;
    return record->body != NULL;
}

static void make_room(struct perf_window *window)
{
    memmove(window->bytes, window->bytes + window->start, window->end - window->start);
    window->end -= window->start;
    window->start = 0;
}

static void read_more(struct perf_record_stream *stream)
{
    struct perf_window *window = &stream->plain;
    make_room(window);
    const uint64_t from = stream->offset + window->end;
    const size_t size = (size_t)MIN(WINDOW_SIZE - window->end, stream->file->data_end - from);
    if (size == 0 && (window->end || stream->unpacked.end > stream->unpacked.start))
        end_at_damage(stream, "the last record is cut short", stream->offset);
    stream->has_ended =
        size == 0 ||
        !source_read(stream->file->source, from, window->bytes + window->end, size, &stream->error);
    window->end += size;
}

static void unpack_more(struct perf_record_stream *stream)
{
    struct perf_window *window = &stream->unpacked;
    make_room(window);
    ZSTD_inBuffer input = {stream->packed.next, stream->packed.left, 0};
    ZSTD_outBuffer output = {window->bytes, WINDOW_SIZE, window->end};
    if (ZSTD_isError(ZSTD_decompressStream(stream->unpacker, &output, &input))) {
        end_at_damage(stream, "the compressed data is damaged", stream->packed_offset);
        return;
    }
    cursor_take(&stream->packed, input.pos);
    window->end = output.pos;
    stream->may_unpack_more = stream->packed.left || output.pos == output.size;
}

static void start_unpacking(struct perf_record_stream *stream, const struct perf_raw_record *record)
{
    if (!stream->unpacker) {
        stream->unpacker = ZSTD_createDCtx();
        stream->unpacked.bytes = g_malloc(WINDOW_SIZE);
    }
    if (!stream->unpacker) {
        error_set(&stream->error, ENOMEM, "cannot unpack %s: %s", stream->file->source->name,
                  strerror(ENOMEM));
        stream->has_ended = true;
        return;
    }
    struct cursor body = perf_raw_body(stream->file, record);
    const uint64_t size = record->type == RECORD_COMPRESSED2 ? cursor_take_u64(&body) : body.left;
    stream->packed = cursor_take_part(&body, size);
    stream->packed_offset = record->offset;
    stream->allowance += (uint64_t)stream->packed.left * EXPANSION_LIMIT;
    stream->may_unpack_more = true;
    if (body.has_overrun)
        end_at_damage(stream, "the compressed data is damaged", record->offset);
}

static bool charge(struct perf_record_stream *stream, const struct perf_raw_record *record)
{
    const uint64_t cost = MAX(record->body_size, SMALLEST_RECORD_COST);
    if (cost > stream->allowance)
        return end_at_damage(stream, "the compressed data expands more than a recording can",
                             record->offset);
    stream->allowance -= cost;
    return true;
}

static void load_tracing_data(struct perf_record_stream *stream, size_t size)
{
    uint8_t *bytes = g_malloc(size);
    if (source_read(stream->file->source, stream->offset, bytes, size, &stream->error))
        stream->file->tracing_data = g_bytes_new_take(g_steal_pointer(&bytes), size);
    else
        stream->has_ended = true;
    g_free(bytes);
}

/* Two kinds of record are followed by bytes that their size does not count. */
static void pass_attachment(struct perf_record_stream *stream, const struct perf_raw_record *record)
{
    struct cursor body = perf_raw_body(stream->file, record);
    const bool is_tracing_data = record->type == RECORD_HEADER_TRACING_DATA;
    const uint64_t size = is_tracing_data ? cursor_take_u32(&body) : cursor_take_u64(&body);
    if (size > stream->file->data_end - stream->offset) {
        end_at_damage(stream, "the last record is cut short", record->offset);
        return;
    }
    if (is_tracing_data && size && !stream->file->tracing_data)
        load_tracing_data(stream, (size_t)size);
    stream->offset += size;
    stream->plain.start += (size_t)MIN(size, stream->plain.end - stream->plain.start);
}

static void learn_from(struct perf_record_stream *stream, const struct perf_raw_record *record)
{
    struct perf_file *file = stream->file;
    if (record->type == RECORD_HEADER_TRACING_DATA || record->type == RECORD_AUXTRACE)
        pass_attachment(stream, record);
    if (record->offset < file->described_until)
        return;
    file->described_until = stream->offset;
    perf_describe_from_record(file, record->type, record->misc, perf_raw_body(file, record));
}

bool perf_record_stream_next(struct perf_record_stream *stream, struct perf_raw_record *record)
{
    while (!stream->has_ended) {
        if (cut(stream, &stream->unpacked, stream->packed_offset, record))
            return charge(stream, record);
        if (stream->has_ended)
            break;
        if (stream->may_unpack_more) {
            unpack_more(stream);
        } else if (cut(stream, &stream->plain, stream->offset, record)) {
            stream->offset += PERF_RECORD_HEADER_SIZE + (uint64_t)record->body_size;
            if (record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2) {
                start_unpacking(stream, record);
                continue;
            }
            if (record->type >= RECORD_HEADER_ATTR)
                learn_from(stream, record);
            return true;
        } else if (!stream->has_ended) {
            read_more(stream);
        }
    }
    return false;
}
