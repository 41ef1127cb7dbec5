/* Finds the formats in perf's tracing data:
 *
 *     17 08 44 "tracing", version NUL, u8 big-endian, u8 size of long, u32 page size
 *     "header_page" NUL, text; "header_event" NUL, text           (text: u64 size, bytes)
 *     u32 count, the formats of the system "ftrace"
 *     u32 count of systems, each: name NUL, u32 count, formats
 *     kallsyms, printk formats and command lines, which are not needed
 */
#include "decoder/perf/fields/tracepoints.h"

#include "decoder/base/byte_cursor.h"
#include "decoder/perf/fields/eventheader.h"
#include "decoder/perf/fields/tracefs.h"

struct tracepoints {
    struct tracefs tracefs;
    GHashTable *by_id;
};

struct tracepoints *tracepoints_create(void)
{
    struct tracepoints *tracepoints = g_new(struct tracepoints, 1);
    tracefs_init(&tracepoints->tracefs);
    tracepoints->by_id =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, tracefs_free_tracepoint);
    return tracepoints;
}

void tracepoints_destroy(struct tracepoints *tracepoints)
{
    if (!tracepoints)
        return;
    g_hash_table_destroy(tracepoints->by_id);
    tracefs_finish(&tracepoints->tracefs);
    g_free(tracepoints);
}

static void load_system(struct tracepoints *tracepoints, struct cursor *cursor, const char *system)
{
    for (uint64_t left = cursor_take_u32(cursor); left; left--) {
        const uint64_t size = cursor_take_u64(cursor);
        const uint8_t *text = cursor_take(cursor, size);
        if (!text)
            return;
        struct tracepoint *found = tracefs_parse(&tracepoints->tracefs, system, text, (size_t)size);
        if (found && tracepoints_find(tracepoints, found->id))
            tracefs_free_tracepoint(found); /* The first may be in use already. */
        else if (found)
            g_hash_table_insert(tracepoints->by_id, &found->id, found);
    }
}

bool tracepoints_load(struct tracepoints *tracepoints, const uint8_t *bytes, size_t size,
                      GError **error)
{
    static const char magic[] = "\x17\x08\x44tracing";
    struct cursor cursor = {.next = bytes, .left = size};
    const uint8_t *start = cursor_take(&cursor, sizeof magic - 1);
    if (!start || memcmp(start, magic, sizeof magic - 1) != 0)
        return FAIL(error, ERROR_DAMAGED, "the tracing data does not start as it should");
    cursor_take_text(&cursor);
    cursor.is_big_endian = cursor_take_u8(&cursor);
    tracepoints->tracefs.is_big_endian = cursor.is_big_endian;
    tracepoints->tracefs.long_size = cursor_take_u8(&cursor);
    cursor_take(&cursor, 4);
    for (int header = 0; header < 2; header++) {
        cursor_take_text(&cursor);
        cursor_take(&cursor, cursor_take_u64(&cursor));
    }
    load_system(tracepoints, &cursor, "ftrace");
    for (uint64_t left = cursor_take_u32(&cursor); left && !cursor.has_overrun; left--)
        load_system(tracepoints, &cursor, cursor_take_text(&cursor));
    return !cursor.has_overrun || FAIL(error, ERROR_DAMAGED, "the tracing data is cut short");
}

const struct tracepoint *tracepoints_find(const struct tracepoints *tracepoints, uint64_t id)
{
    return g_hash_table_lookup(tracepoints->by_id, &id);
}

/* Reads the fields of a payload where its tracefs format says they are. */

const struct tracepoint_field *tracepoint_find_field(const struct tracepoint *tracepoint,
                                                     const char *name)
{
    for (size_t i = 0; tracepoint && i < tracepoint->field_count; i++)
        if (strcmp(tracepoint->fields[i].name, name) == 0)
            return &tracepoint->fields[i];
    return NULL;
}

/* The field's bytes, or NULL if they are not all within the payload. */
static const uint8_t *locate(const struct tracepoint_field *field, const uint8_t *payload,
                             size_t size, size_t *length)
{
    size_t offset = field->offset;
    if (offset > size || field->size > size - offset)
        return NULL;
    *length = field->place == PLACE_REST ? size - offset : field->size;
    if (field->place == PLACE_ABSOLUTE || field->place == PLACE_RELATIVE) {
        const size_t locator =
            (size_t)number_at(payload + offset, field->size, field->is_big_endian);
        offset = (field->place == PLACE_RELATIVE ? offset + field->size : 0) + (locator & 0xFFFF);
        *length = locator >> 16;
    }
    return offset <= size && *length <= size - offset ? payload + offset : NULL;
}

static uint64_t read_number(const struct tracepoint_field *field, const uint8_t *bytes)
{
    const uint64_t number = number_at(bytes, field->number_size, field->is_big_endian);
    return field->number_type == DATUM_SIGNED ? extend_sign(number, field->number_size) : number;
}

bool tracepoint_read_number(const struct tracepoint_field *field, const uint8_t *payload,
                            size_t size, int64_t *number)
{
    size_t length;
    const uint8_t *bytes =
        field && field->shape == SHAPE_NUMBER ? locate(field, payload, size, &length) : NULL;
    if (bytes)
        *number = (int64_t)read_number(field, bytes);
    return bytes;
}

bool tracepoint_read_text(const struct tracepoint_field *field, const uint8_t *payload, size_t size,
                          const char **text, size_t *length)
{
    const uint8_t *bytes =
        field && field->shape == SHAPE_STRING ? locate(field, payload, size, length) : NULL;
    if (bytes) {
        *text = (const char *)bytes;
        *length = strnlen(*text, *length);
    }
    return bytes;
}

static void add_field(struct data *data, const struct tracepoint_field *field, const uint8_t *bytes,
                      size_t length)
{
    switch (field->shape) {
    case SHAPE_NUMBER:
        data_add(data, field->name, field->number_type, read_number(field, bytes));
        break;
    case SHAPE_NUMBERS:
        data_add(data, field->name, DATUM_LIST, 0);
        for (size_t at = 0; at + field->number_size <= length; at += field->number_size)
            data_add(data, NULL, field->number_type, read_number(field, bytes + at));
        data_add(data, NULL, DATUM_LIST_END, 0);
        break;
    case SHAPE_STRING:
        data_add_string(data, field->name, bytes, length);
        break;
    case SHAPE_BYTES:
        data_add_bytes(data, field->name, bytes, length);
        break;
    }
}

bool tracepoint_decode(const struct tracepoint *tracepoint, const uint8_t *payload, size_t size,
                       struct data *data, GError **error)
{
    if (tracepoint->problem)
        return FAIL(error, ERROR_DAMAGED, "%s", tracepoint->problem);
    if (tracepoint->is_eventheader) {
        struct eventheader header;
        return eventheader_read(tracepoint, payload, size, &header, error) &&
               eventheader_decode(&header, data, error);
    }
    const size_t allowance = expansion_allowance(data, size);
    for (size_t i = tracepoint->common_count; i < tracepoint->field_count; i++) {
        const struct tracepoint_field *field = &tracepoint->fields[i];
        size_t length;
        const uint8_t *bytes = locate(field, payload, size, &length);
        if (!bytes)
            return FAIL(error, ERROR_DAMAGED, "the field '%s' lies outside the event", field->name);
        add_field(data, field, bytes, length);
        if (!expansion_check(data, allowance, error))
            return false;
    }
    return true;
}
