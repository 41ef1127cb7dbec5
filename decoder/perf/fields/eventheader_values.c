/* Turns the bytes of one EventHeader value into what its format says they mean. */
#include <arpa/inet.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "decoder/base/encoding.h"
#include "decoder/perf/fields/eventheader_types.h"

enum value_format {
    AS_DEFAULT,
    AS_UNSIGNED,
    AS_SIGNED,
    AS_HEXADECIMAL,
    AS_ERRNO,
    AS_PID,
    AS_TIME,
    AS_BOOLEAN,
    AS_REAL,
    AS_BYTES,
    AS_LATIN1,
    AS_UNICODE,
    AS_MARKED_UNICODE, /* a byte order mark, if there is one, says how it is encoded */
    AS_XML,
    AS_JSON,
    AS_UUID,
    AS_PORT,
    AS_ADDRESS,
    AS_OLD_ADDRESS,
    FORMAT_COUNT
};

/* The sizes that suit each format of a single value. Each is a power of two, so they add up. */
static const uint8_t sizes_of_format[FORMAT_COUNT] = {
    [AS_UNSIGNED] = 1 | 2 | 4 | 8,
    [AS_SIGNED] = 1 | 2 | 4 | 8,
    [AS_HEXADECIMAL] = 1 | 2 | 4 | 8,
    [AS_ERRNO] = 4,
    [AS_PID] = 4,
    [AS_TIME] = 4 | 8,
    [AS_BOOLEAN] = 1 | 2 | 4,
    [AS_REAL] = 4 | 8,
    [AS_UUID] = 16,
    [AS_PORT] = 2,
    [AS_ADDRESS] = 4 | 16,
    [AS_OLD_ADDRESS] = 4 | 16,
};

struct value {
    const char *name;
    const uint8_t *bytes;
    size_t size;
    size_t unit_size;
    bool is_big_endian;
};

void eventheader_add_uuid(struct data *data, const char *name, const uint8_t *bytes)
{
    char text[sizeof "01234567-0123-0123-0123-0123456789ab"];
    snprintf(
        text, sizeof text, "%08" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%012" PRIx64,
        number_at(bytes, 4, true), number_at(bytes + 4, 2, true), number_at(bytes + 6, 2, true),
        number_at(bytes + 8, 2, true), number_at(bytes + 10, 6, true));
    data_add_word(data, name, DATUM_WORD, text);
}

static void add_address(struct data *data, const struct value *value)
{
    char text[INET6_ADDRSTRLEN];
    struct in6_addr address;
    memcpy(&address, value->bytes, value->size);
    inet_ntop(value->size == 4 ? AF_INET : AF_INET6, &address, text, sizeof text);
    data_add_word(data, value->name, DATUM_WORD, text);
}

/* With no more digits than it takes to read back the same number. %g drops the zeros. */
static void add_real(struct data *data, const struct value *value, uint64_t bits)
{
    const union {
        uint32_t bits;
        float real;
    } narrow = {(uint32_t)bits};
    const union {
        uint64_t bits;
        double real;
    } wide = {bits};
    const double real = value->size == 4 ? narrow.real : wide.real;
    if (!isfinite(real)) {
        data_add_word(data, value->name, DATUM_WORD,
                      isnan(real) ? "NaN"
                      : real < 0  ? "-inf"
                                  : "inf");
        return;
    }
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    const bool is_normal = value->size == 4 ? isnormal(narrow.real) : isnormal(real);
    const unsigned safe_digits = value->size == 4 ? FLT_DIG : DBL_DIG;
    for (unsigned digits = is_normal ? safe_digits : 1; digits <= DBL_DECIMAL_DIG; digits++) {
        char format[sizeof "%.4294967295g"];
        snprintf(format, sizeof format, "%%.%ug", digits);
        const double read = g_ascii_strtod(g_ascii_formatd(text, sizeof text, format, real), NULL);
        if (value->size == 4 ? (float)read == narrow.real : read == real)
            break;
    }
    data_add_word(data, value->name, DATUM_LITERAL, text);
}

/* Outside the years 1 to 9999, it stays a number of seconds. */
static void add_time(struct data *data, const char *name, int64_t seconds)
{
    g_autoptr(GDateTime) date =
        seconds > -INT64_C(1000000000000) && seconds < INT64_C(1000000000000)
            ? g_date_time_new_from_unix_utc(seconds)
            : NULL;
    g_autofree char *text = date ? g_date_time_format(date, "%C%y-%m-%dT%H:%M:%SZ") : NULL;
    if (text)
        data_add_word(data, name, DATUM_WORD, text);
    else
        data_add(data, name, DATUM_SIGNED, (uint64_t)seconds);
}

static void add_errno(struct data *data, const char *name, int number)
{
    const char *symbol = number > 0 ? strerrorname_np(number) : NULL;
    g_autofree char *text = g_strdup_printf("%s(%d)", symbol ? symbol : "ERRNO", number);
    data_add_word(data, name, DATUM_WORD, text);
}

/* The value's size suits the format. */
static void add_single(struct data *data, const struct value *value, enum value_format format)
{
    const size_t size = MIN(value->size, sizeof(uint64_t));
    const uint64_t number =
        number_at(value->bytes, size, value->is_big_endian || format == AS_PORT);
    const uint64_t extended = extend_sign(number, size);
    switch (format) {
    case AS_SIGNED:
    case AS_PID:
        data_add(data, value->name, DATUM_SIGNED, extended);
        break;
    case AS_HEXADECIMAL:
        data_add(data, value->name, DATUM_HEXADECIMAL, number);
        break;
    case AS_ERRNO:
        add_errno(data, value->name, (int)extended);
        break;
    case AS_TIME:
        add_time(data, value->name, (int64_t)extended);
        break;
    case AS_BOOLEAN: /* Of these, only the one of 32 bits is a signed type. */
        if (number > 1)
            data_add(data, value->name, DATUM_SIGNED, size == 4 ? extended : number);
        else
            data_add_word(data, value->name, DATUM_LITERAL, number ? "true" : "false");
        break;
    case AS_REAL:
        add_real(data, value, number);
        break;
    case AS_UUID:
        eventheader_add_uuid(data, value->name, value->bytes);
        break;
    case AS_ADDRESS:
    case AS_OLD_ADDRESS:
        add_address(data, value);
        break;
    default:
        data_add(data, value->name, DATUM_UNSIGNED, number);
    }
}

static const char *encoding_of(const struct value *value, enum value_format format)
{
    if (value->unit_size == 1)
        return format == AS_LATIN1 ? "ISO-8859-1" : "UTF-8";
    if (value->unit_size == 2)
        return value->is_big_endian ? "UTF-16BE" : "UTF-16LE";
    return value->is_big_endian ? "UTF-32BE" : "UTF-32LE";
}

static void add_text(struct data *data, const struct value *value, enum value_format format)
{
    g_autoptr(GString) text = g_string_new_len((const char *)value->bytes, (gssize)value->size);
    encoding_decode(text, encoding_of(value, format),
                    format >= AS_MARKED_UNICODE && format <= AS_JSON);
    const size_t start = data->texts->len;
    g_string_append_len(data->texts, text->str, (gssize)text->len);
    data_take_text(data, value->name, DATUM_TEXT, start);
}

static void take_value(struct value *value, unsigned encoding, struct cursor *cursor)
{
    if (encoding <= ENCODING_VALUE128) {
        value->size = value->unit_size = (size_t)1 << (encoding - ENCODING_VALUE8);
        value->bytes = cursor_take(cursor, value->size);
        return;
    }
    value->unit_size = (size_t)1 << (encoding - ENCODING_TERMINATED8) % 3;
    if (encoding < ENCODING_COUNTED8) {
        value->bytes = cursor->next;
        while (cursor_take_number(cursor, value->unit_size))
            value->size += value->unit_size;
    } else {
        value->size = cursor_take_u16(cursor) * value->unit_size;
        value->bytes = cursor_take(cursor, value->size);
    }
}

/* A format that is unknown, or does not suit the value, gives way to the encoding's own. */
static enum value_format choose_format(const struct definition *definition, size_t size)
{
    const unsigned encoding = definition->encoding;
    const enum value_format format = definition->format < FORMAT_COUNT ? definition->format : 0;
    const bool is_fixed = encoding <= ENCODING_VALUE128;
    const bool is_counted_bytes = encoding == ENCODING_COUNTED8 || encoding == ENCODING_BINARY;
    if (sizes_of_format[format] && (is_fixed || is_counted_bytes) &&
        (size == 0 || ((size & (size - 1)) == 0 && size & sizes_of_format[format])))
        return format;
    if (format == AS_BYTES || (format == AS_LATIN1 && (!is_fixed || size == 1)) ||
        (format == AS_UNICODE && size <= 4) ||
        (format >= AS_UNICODE && format <= AS_JSON && !is_fixed))
        return format;
    if (encoding == ENCODING_VALUE128 || encoding == ENCODING_BINARY)
        return AS_BYTES;
    return is_fixed ? AS_UNSIGNED : AS_UNICODE;
}

void eventheader_add_value(struct data *data, const char *name, const struct definition *definition,
                           struct cursor *cursor)
{
    struct value value = {.name = name, .is_big_endian = cursor->is_big_endian};
    take_value(&value, definition->encoding, cursor);
    if (cursor->has_overrun)
        return;
    const enum value_format format = choose_format(definition, value.size);
    if (format == AS_BYTES)
        data_add_bytes(data, name, value.bytes, value.size);
    else if (!sizes_of_format[format])
        add_text(data, &value, format);
    else if (value.size == 0)
        data_add_word(data, name, DATUM_LITERAL, "null");
    else
        add_single(data, &value, format);
}
