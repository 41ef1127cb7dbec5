/* Reads the fields of a payload where its tracefs format says they are. */
#include "decoder/base/byte_cursor.h"
#include "decoder/perf/fields/eventheader.h"
#include "decoder/perf/fields/expansion.h"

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
