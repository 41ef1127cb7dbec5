#include "recorder/lanes/string_writer.h"

enum {
    REFERENCE_SIZE = 1 + sizeof(uint64_t),
};

void mmrec_string_writer_init(struct mmrec_string_writer *text, struct mmrec_lane *lane,
                              bool entered)
{
    lane = entered ? lane : mmrec_lane_lock_shared(lane->profiler, 0);
    *text = (struct mmrec_string_writer){.lane = lane, .failed = !lane};
}

static inline mmrec_string store_piece(const struct mmrec_string_writer *text)
{
    if (text->failed)
        return MMREC_NO_STRING;
    struct mmrec_lane *lane = text->lane;
    lane->piece[text->size] = MM_STRING_END;
    const struct mmrec_cursor *cursor = &lane->cursors[MM_STREAM_STRINGS];
    unsigned char *at = mmrec_lane_append(lane, MM_STREAM_STRINGS, lane->piece, text->size + 1);
    return at ? mmrec_cursor_string_id(cursor, (uint32_t)(at - cursor->payload)) : MMREC_NO_STRING;
}

mmrec_string mmrec_string_writer_store(struct mmrec_string_writer *text)
{
    mmrec_string id = store_piece(text);
    if (text->lane && text->lane->is_shared)
        mmrec_lane_unlock_shared(text->lane);
    return id;
}

static void put_reference(struct mmrec_string_writer *text, mmrec_string id)
{
    text->lane->piece[text->size] = MM_STRING_REFERENCE;
    mmrec_put64(text->lane->piece + text->size + 1, id);
    text->size += REFERENCE_SIZE;
}

static size_t room(const struct mmrec_string_writer *text)
{
    return MMREC_PIECE_SIZE - 1 - text->size;
}

static void next_piece(struct mmrec_string_writer *text)
{
    mmrec_string id = store_piece(text);
    text->failed = id == MMREC_NO_STRING;
    text->size = 0;
    put_reference(text, id);
}

static void add(struct mmrec_string_writer *text, const char *characters, size_t length,
                unsigned char barred)
{
    const unsigned char *bytes = (const unsigned char *)characters;
    size_t allowed = text->total < MMREC_LONGEST_STRING ? MMREC_LONGEST_STRING - text->total : 0;
    length = mmrec_fitting_length(bytes, length, allowed);
    text->total += length;
    while (!text->failed) {
        size_t count = mmrec_fitting_length(bytes, length, room(text));
        unsigned char *to = text->lane->piece + text->size;
        for (size_t i = 0; i < count; i++)
            to[i] =
                bytes[i] >= MM_STRING_REFERENCE || bytes[i] == barred ? MMREC_BAD_BYTE : bytes[i];
        text->size += (uint32_t)count;
        if (count == length)
            return;
        bytes += count;
        length -= count;
        next_piece(text);
    }
}

void mmrec_string_writer_add(struct mmrec_string_writer *text, const char *bytes, size_t length)
{
    add(text, bytes, length, MM_STRING_END);
}

void mmrec_string_writer_add_field(struct mmrec_string_writer *text, const char *field)
{
    field = field ? field : "(null)";
    add(text, field, strnlen(field, MMREC_LONGEST_STRING + 1), MM_ARGUMENT_SEPARATOR);
}

void mmrec_string_writer_add_separator(struct mmrec_string_writer *text)
{
    mmrec_string_writer_add(text, &(const char){MM_ARGUMENT_SEPARATOR}, 1);
}

void mmrec_string_writer_add_reference(struct mmrec_string_writer *text, mmrec_string id)
{
    text->total += REFERENCE_SIZE;
    if (text->failed || text->total > MMREC_LONGEST_STRING)
        return;
    if (room(text) < REFERENCE_SIZE)
        next_piece(text);
    text->failed |= !mmrec_string_is_valid(text->lane->profiler, id);
    put_reference(text, id);
}

mmrec_string mmrec_string_writer_store_field(struct mmrec_lane *lane, bool entered,
                                             const char *field)
{
    struct mmrec_string_writer text;
    mmrec_string_writer_init(&text, lane, entered);
    mmrec_string_writer_add_field(&text, field);
    return mmrec_string_writer_store(&text);
}
