#include "decoder/model/data.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    WEIGHT_OF_A_DATUM = 8
};

void data_init(struct data *data)
{
    *data = (struct data){.texts = g_string_new(NULL), .names = g_string_chunk_new(512)};
}

void data_finish(struct data *data)
{
    g_free(data->items);
    g_string_free(data->texts, true);
    g_string_chunk_free(data->names);
}

void data_clear(struct data *data)
{
    data->count = 0;
    data->weight = 0;
    g_string_truncate(data->texts, 0);
    g_string_chunk_clear(data->names);
}

void data_add(struct data *data, const char *name, enum datum_type type, uint64_t number)
{
    if (data->count == data->capacity) {
        data->capacity = MAX(64, 2 * data->capacity);
        data->items = g_renew(struct datum, data->items, data->capacity);
    }
    data->items[data->count++] = (struct datum){name, type, number, 0};
    data->weight += WEIGHT_OF_A_DATUM + (name ? strlen(name) : 0);
}

void data_take_text(struct data *data, const char *name, enum datum_type type, size_t start)
{
    const size_t length = data->texts->len - start;
    data_add(data, name, type, start);
    data->items[data->count - 1].length = length;
    data->weight += length;
    g_string_append_c(data->texts, '\0');
}

void data_add_word(struct data *data, const char *name, enum datum_type type, const char *word)
{
    const size_t start = data->texts->len;
    g_string_append(data->texts, word);
    data_take_text(data, name, type, start);
}

void data_add_string(struct data *data, const char *name, const void *bytes, size_t size)
{
    g_autofree char *valid = g_utf8_make_valid(bytes, (gssize)strnlen(bytes, size));
    data_add_word(data, name, DATUM_TEXT, valid);
}

void data_add_bytes(struct data *data, const char *name, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    const size_t start = data->texts->len;
    for (size_t i = 0; i < size; i++) {
        g_string_append_c(data->texts, digits[bytes[i] >> 4]);
        g_string_append_c(data->texts, digits[bytes[i] & 15]);
    }
    data_take_text(data, name, size ? DATUM_WORD : DATUM_TEXT, start);
}

static void append_value(GString *out, const struct data *data, const struct datum *datum)
{
    static const char brackets[] = "[{]}";
    char digits[sizeof "-9223372036854775808"];
    if (datum->type >= DATUM_LIST) {
        g_string_append_c(out, brackets[datum->type - DATUM_LIST]);
    } else if (datum->type >= DATUM_LITERAL) {
        const char *text = data_text(data, datum);
        for (const char *piece = text; piece <= text + datum->length; piece += strlen(piece) + 1)
            g_string_append(g_string_append(out, piece == text ? "" : "\\0"), piece);
    } else {
        if (datum->type == DATUM_SIGNED)
            snprintf(digits, sizeof digits, "%" PRId64, (int64_t)datum->number);
        else
            snprintf(digits, sizeof digits,
                     datum->type == DATUM_UNSIGNED ? "%" PRIu64 : "0x%" PRIx64, datum->number);
        g_string_append(out, digits);
    }
}

struct arguments data_as_arguments(const struct data *data, GString *buffer)
{
    size_t count = 0;
    size_t depth = 0;
    bool is_first = true;
    g_string_truncate(buffer, 0);
    for (size_t i = 0; i < data->count; i++) {
        const struct datum *datum = &data->items[i];
        const bool is_end = datum->type >= DATUM_LIST_END;
        if (depth && !is_first && !is_end)
            g_string_append(buffer, ", ");
        if (datum->name)
            g_string_append(g_string_append(buffer, datum->name), "=");
        append_value(buffer, data, datum);
        is_first = datum->type >= DATUM_LIST && !is_end;
        depth = depth + is_first - is_end;
        if (depth == 0) {
            g_string_append_c(buffer, '\0');
            count++;
        }
    }
    return (struct arguments){buffer->str, count};
}

const char *data_unique_name(GHashTable *seen, GStringChunk *texts, const char *name)
{
    char *first = g_string_chunk_insert(texts, name);
    char *unique = first;
    unsigned uses = GPOINTER_TO_UINT(g_hash_table_lookup(seen, first));
    while (uses && g_hash_table_contains(seen, unique)) {
        g_autofree char *numbered = g_strdup_printf("%s#%u", name, ++uses);
        unique = g_string_chunk_insert(texts, numbered);
    }
    if (uses)
        g_hash_table_insert(seen, first, GUINT_TO_POINTER(uses));
    g_hash_table_insert(seen, unique, GUINT_TO_POINTER(1));
    return unique;
}
