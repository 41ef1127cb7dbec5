/* Reads the definitions of an EventHeader event's fields. Each is:
 *
 *     name NUL, u8 encoding, [u8 format, [u16 tag]], [u16 count]
 *
 * The top bits of the encoding and of the format say whether the next part is there. */
#include "decoder/perf/fields/eventheader_types.h"

enum {
    ENCODING_MASK = 0x1F,
    IS_FIXED_ARRAY = 0x20,
    IS_VARIABLE_ARRAY = 0x40,
    HAS_MORE = 0x80,
    DEPTH_LIMIT = 32
};

struct reading {
    struct cursor cursor;
    GArray *definitions;
    GStringChunk *names;
};

char *definitions_take_word(const char **text, const char *ends)
{
    g_autoptr(GString) word = g_string_new(NULL);
    const char *at = *text;
    for (; *at && !strchr(ends, *at) && (*at != ';' || at[1] == ';'); at += *at == ';' ? 2 : 1)
        g_string_append_c(word, *at);
    *text = at;
    return g_utf8_make_valid(word->str, (gssize)word->len);
}

static bool read_definition(struct reading *reading, GHashTable *seen,
                            struct definition *definition, GError **error)
{
    struct cursor *cursor = &reading->cursor;
    definition->attributes = cursor_take_text(cursor);
    g_autofree char *name = definitions_take_word(&definition->attributes, "");
    const uint64_t encoding = cursor_take_u8(cursor);
    const uint64_t format = encoding & HAS_MORE ? cursor_take_u8(cursor) : 0;
    definition->name = data_unique_name(seen, reading->names, name);
    definition->encoding = encoding & ENCODING_MASK;
    definition->format = format & (HAS_MORE - 1);
    definition->tag = format & HAS_MORE ? cursor_take_u16(cursor) : 0;
    definition->is_array = encoding & (IS_FIXED_ARRAY | IS_VARIABLE_ARRAY);
    definition->count = encoding & IS_FIXED_ARRAY ? cursor_take_u16(cursor) : 0;

    if (cursor->has_overrun)
        return FAIL(error, ERROR_DAMAGED, "the definitions of its fields are cut short");
    if (definition->encoding < ENCODING_STRUCT || definition->encoding > ENCODING_BINARY)
        return FAIL(error, ERROR_UNSUPPORTED, "the field '%s' has the unknown encoding %u", name,
                    definition->encoding);
    if (encoding & IS_FIXED_ARRAY && (encoding & IS_VARIABLE_ARRAY || definition->count == 0))
        return FAIL(error, ERROR_DAMAGED, "the array '%s' has no valid length", name);
    if (definition->encoding == ENCODING_STRUCT && definition->format == 0)
        return FAIL(error, ERROR_DAMAGED, "the struct '%s' has no members", name);
    return true;
}

/* The end of the bytes ends every struct that has a member: producers may declare too many. */
static bool read_members(struct reading *reading, unsigned count, unsigned depth, GError **error)
{
    if (depth > DEPTH_LIMIT)
        return FAIL(error, ERROR_UNSUPPORTED, "its structs nest more than %d deep", DEPTH_LIMIT);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GArray *definitions = reading->definitions;
    for (unsigned i = 0; i < count && (reading->cursor.left || (depth && i == 0)); i++) {
        const unsigned index = definitions->len;
        struct definition definition = {0};
        if (!read_definition(reading, seen, &definition, error))
            return false;
        g_array_append_val(definitions, definition);
        const bool is_whole = definition.encoding != ENCODING_STRUCT ||
                              read_members(reading, definition.format, depth + 1, error);
        if (!is_whole) {
            /* Without all of its members, nothing says where an element of it ends. */
            g_array_set_size(definitions, index);
            return false;
        }
        g_array_index(definitions, struct definition, index).end = definitions->len;
    }
    return true;
}

bool definitions_read(struct cursor cursor, GArray *definitions, GStringChunk *names,
                      GError **error)
{
    struct reading reading = {cursor, definitions, names};
    return read_members(&reading, UINT_MAX, 0, error);
}
