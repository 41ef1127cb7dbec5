/* Reads an EventHeader event. Nothing in it is padded:
 *
 *     u8 flags, u8 version, u16 id, u16 tag, u8 opcode, u8 level
 *     extensions, each: u16 size, u16 kind, bytes
 *     the values of its fields
 *
 * One extension holds the event's name and the definitions of its fields, another activity ids. */
#include "decoder/perf/fields/eventheader.h"

#include "decoder/perf/fields/eventheader_types.h"
#include "decoder/perf/fields/tracepoints.h"

/* Reads the definitions of an EventHeader event's fields. Each is:
 *
 *     name NUL, u8 encoding, [u8 format, [u16 tag]], [u16 count]
 *
 * The top bits of the encoding and of the format say whether the next part is there. */

enum {
    ENCODING_MASK = 0x1F,
    IS_FIXED_ARRAY = 0x20,
    IS_VARIABLE_ARRAY = 0x40,
    HAS_MORE = 0x80,
    DEPTH_LIMIT = 32
};

struct definition_reader {
    struct cursor cursor;
    GArray *definitions;
    GStringChunk *names;
};

/* Takes a name, a key or a value off *text, up to a semicolon or one of `ends`. Returns it as valid
 * UTF-8, for the caller to free. */
static char *definitions_take_word(const char **text, const char *ends)
{
    g_autoptr(GString) word = g_string_new(NULL);
    const char *at = *text;
    for (; *at && !strchr(ends, *at) && (*at != ';' || at[1] == ';'); at += *at == ';' ? 2 : 1)
        g_string_append_c(word, *at);
    *text = at;
    return g_utf8_make_valid(word->str, (gssize)word->len);
}

static bool read_definition(struct definition_reader *reading, GHashTable *seen,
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
static bool read_member_definitions(struct definition_reader *reading, unsigned count,
                                    unsigned depth, GError **error)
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
                              read_member_definitions(reading, definition.format, depth + 1, error);
        if (!is_whole) {
            /* Without all of its members, nothing says where an element of it ends. */
            g_array_set_size(definitions, index);
            return false;
        }
        g_array_index(definitions, struct definition, index).end = definitions->len;
    }
    return true;
}

/* Appends to an array of struct definition, even on failure. `names` keeps their names. */
static bool definitions_read(struct cursor cursor, GArray *definitions, GStringChunk *names,
                             GError **error)
{
    struct definition_reader reading = {cursor, definitions, names};
    return read_member_definitions(&reading, UINT_MAX, 0, error);
}

enum {
    FLAG_LITTLE_ENDIAN = 2,
    FLAG_EXTENSIONS = 4,
    KNOWN_FLAGS = 7,
    EXTENSION_METADATA = 1,
    EXTENSION_ACTIVITY = 2,
    EXTENSION_HAS_NEXT = 0x8000,
};

struct decoding {
    const struct definition *definitions;
    struct cursor values;
    struct data *data;
    size_t allowance;
};

/* The name is PROVIDER_L<level>K<keyword><options>, with numbers in lowercase hexadecimal. */
void eventheader_recognise(struct tracepoint *tracepoint, GStringChunk *texts)
{
    static const char digits[] = "0123456789abcdef";
    if (tracepoint->common_count == tracepoint->field_count ||
        strcmp(tracepoint->fields[tracepoint->common_count].name, "eventheader_flags") != 0)
        return;
    tracepoint->is_eventheader = true;
    tracepoint->provider = tracepoint->name;
    tracepoint->options = "";
    const char *suffix = g_strrstr(tracepoint->name, "_L");
    const char *keyword = suffix ? suffix + 2 + strspn(suffix + 2, digits) : "";
    if (*keyword++ != 'K')
        return;
    g_autofree char *number = g_strndup(keyword, strspn(keyword, digits));
    tracepoint->provider =
        g_string_chunk_insert_len(texts, tracepoint->name, suffix - tracepoint->name);
    tracepoint->keyword = g_ascii_strtoull(number, NULL, 16);
    tracepoint->options = keyword + strlen(number);
}

static bool read_extensions(struct eventheader *header, bool has_next, GError **error)
{
    struct cursor *cursor = &header->values;
    while (has_next) {
        const size_t size = cursor_take_u16(cursor);
        const uint64_t kind = cursor_take_u16(cursor);
        const uint8_t *bytes = cursor_take(cursor, size);
        if (!bytes)
            break;
        has_next = kind & EXTENSION_HAS_NEXT;
        if (kind % EXTENSION_HAS_NEXT == EXTENSION_METADATA) {
            header->definitions = (struct cursor){bytes, size, cursor->is_big_endian, false};
            header->name = cursor_take_text(&header->definitions);
        } else if (kind % EXTENSION_HAS_NEXT == EXTENSION_ACTIVITY) {
            if (size != EVENTHEADER_ID_SIZE && size != (size_t)2 * EVENTHEADER_ID_SIZE)
                return FAIL(error, ERROR_DAMAGED, "its activity id has %zu bytes", size);
            header->activity = bytes;
            header->related_activity =
                size > EVENTHEADER_ID_SIZE ? bytes + EVENTHEADER_ID_SIZE : NULL;
        }
    }
    if (cursor->has_overrun || header->definitions.has_overrun)
        return FAIL(error, ERROR_DAMAGED, "its header is cut short");
    return header->name || FAIL(error, ERROR_UNSUPPORTED, "it does not describe its fields");
}

bool eventheader_read(const struct tracepoint *tracepoint, const uint8_t *payload, size_t size,
                      struct eventheader *header, GError **error)
{
    *header =
        (struct eventheader){tracepoint, .size = size, .values = {payload, size, false, false}};
    struct cursor *cursor = &header->values;
    cursor_take(cursor, tracepoint->fields[tracepoint->common_count].offset);
    const unsigned flags = cursor_take_u8(cursor);
    if (flags > KNOWN_FLAGS)
        return FAIL(error, ERROR_UNSUPPORTED, "its header has the unknown flags 0x%x", flags);
    cursor->is_big_endian = !(flags & FLAG_LITTLE_ENDIAN);
    header->version = cursor_take_u8(cursor);
    header->id = cursor_take_u16(cursor);
    header->tag = cursor_take_u16(cursor);
    header->opcode = cursor_take_u8(cursor);
    header->level = cursor_take_u8(cursor);
    return read_extensions(header, flags & FLAG_EXTENSIONS, error);
}

char *eventheader_label(const struct eventheader *header)
{
    const char *rest = header->name;
    g_autofree char *name = definitions_take_word(&rest, "");
    return g_strconcat(header->tracepoint->provider, ":", name, NULL);
}

static bool add_members(struct decoding *decoding, unsigned first, unsigned end, GError **error);

/* After a failure, every list and group is still closed. */
static bool add_element(struct decoding *decoding, unsigned index, const char *name, GError **error)
{
    const struct definition *definition = &decoding->definitions[index];
    if (definition->encoding != ENCODING_STRUCT) {
        eventheader_add_value(decoding->data, name, definition, &decoding->values);
        return !decoding->values.has_overrun;
    }
    data_add(decoding->data, name, DATUM_GROUP, 0);
    const bool is_whole = add_members(decoding, index + 1, definition->end, error);
    data_add(decoding->data, NULL, DATUM_GROUP_END, 0);
    return is_whole;
}

static bool add_array(struct decoding *decoding, unsigned index, GError **error)
{
    const struct definition *definition = &decoding->definitions[index];
    uint64_t left = definition->count ? definition->count : cursor_take_u16(&decoding->values);
    if (decoding->values.has_overrun)
        return false;
    data_add(decoding->data, definition->name, DATUM_LIST, 0);
    while (left && add_element(decoding, index, NULL, error))
        left--;
    data_add(decoding->data, NULL, DATUM_LIST_END, 0);
    return left == 0;
}

static bool add_members(struct decoding *decoding, unsigned first, unsigned end, GError **error)
{
    for (unsigned index = first; index < end; index = decoding->definitions[index].end) {
        const struct definition *definition = &decoding->definitions[index];
        if (definition->is_array ? !add_array(decoding, index, error)
                                 : !add_element(decoding, index, definition->name, error))
            return FAIL(error, ERROR_DAMAGED, "it ends within the field '%s'", definition->name);
        if (!expansion_check(decoding->data, decoding->allowance, error))
            return false;
    }
    return true;
}

bool eventheader_decode(const struct eventheader *header, struct data *data, GError **error)
{
    g_autoptr(GArray) definitions = g_array_new(false, false, sizeof(struct definition));
    const bool is_defined = definitions_read(header->definitions, definitions, data->names, error);
    struct decoding decoding = {(void *)definitions->data, header->values, data,
                                expansion_allowance(data, header->size)};
    return add_members(&decoding, 0, definitions->len, error) && is_defined;
}

/* Opens the group of one attribute, and before the first, their list. No field means the event. */
static void open_attribute(struct data *data, size_t list, const char *field, const char *key)
{
    if (data->count == list)
        data_add(data, "attributes", DATUM_LIST, 0);
    data_add(data, NULL, DATUM_GROUP, 0);
    if (field)
        data_add_word(data, "field", DATUM_TEXT, field);
    data_add_word(data, "key", DATUM_TEXT, key);
}

static void add_attributes(struct decoding *decoding, size_t list, const char *field,
                           const char *attributes)
{
    struct data *data = decoding->data;
    while (data->weight <= decoding->allowance && *attributes++ == ';') {
        g_autofree char *key = definitions_take_word(&attributes, "=");
        attributes += *attributes == '=';
        g_autofree char *value = definitions_take_word(&attributes, "");
        open_attribute(data, list, field, key);
        data_add_word(data, "value", DATUM_TEXT, value);
        data_add(data, NULL, DATUM_GROUP_END, 0);
    }
}

static void add_attributes_of_members(struct decoding *decoding, size_t list, GString *path,
                                      unsigned first, unsigned end)
{
    struct data *data = decoding->data;
    const size_t length = path->len;
    for (unsigned index = first; index < end && data->weight <= decoding->allowance;) {
        const struct definition *definition = &decoding->definitions[index];
        g_string_append(g_string_truncate(path, length), definition->name);
        add_attributes(decoding, list, path->str, definition->attributes);
        if (definition->tag) {
            open_attribute(data, list, path->str, "tag");
            data_add(data, "value", DATUM_HEXADECIMAL, definition->tag);
            data_add(data, NULL, DATUM_GROUP_END, 0);
        }
        add_attributes_of_members(decoding, list, g_string_append(path, "."), index + 1,
                                  definition->end);
        index = definition->end;
    }
}

static void describe_attributes(const struct eventheader *header, const char *attributes,
                                struct data *data)
{
    g_autoptr(GArray) definitions = g_array_new(false, false, sizeof(struct definition));
    g_autoptr(GString) path = g_string_new(NULL);
    definitions_read(header->definitions, definitions, data->names, NULL);
    struct decoding decoding = {(void *)definitions->data, .data = data,
                                .allowance = expansion_allowance(data, header->size)};
    const size_t list = data->count;
    add_attributes(&decoding, list, NULL, attributes);
    add_attributes_of_members(&decoding, list, path, 0, definitions->len);
    if (data->count > list)
        data_add(data, NULL, DATUM_LIST_END, 0);
    if (data->weight > decoding.allowance)
        data_add_word(data, "attributes_cut_short", DATUM_LITERAL, "true");
}

static void add_unless_zero(struct data *data, const char *name, enum datum_type type,
                            uint64_t number)
{
    if (number)
        data_add(data, name, type, number);
}

void eventheader_describe(const struct eventheader *header, struct data *data)
{
    const struct tracepoint *tracepoint = header->tracepoint;
    const char *attributes = header->name;
    g_autofree char *name = definitions_take_word(&attributes, "");
    data_add_word(data, "provider", DATUM_TEXT, tracepoint->provider);
    data_add_word(data, "name", DATUM_TEXT, name);
    data_add(data, "level", DATUM_UNSIGNED, header->level);
    add_unless_zero(data, "keyword", DATUM_HEXADECIMAL, tracepoint->keyword);
    add_unless_zero(data, "opcode", DATUM_UNSIGNED, header->opcode);
    add_unless_zero(data, "id", DATUM_UNSIGNED, header->id);
    add_unless_zero(data, "version", DATUM_UNSIGNED, header->version);
    add_unless_zero(data, "tag", DATUM_HEXADECIMAL, header->tag);
    if (*tracepoint->options)
        data_add_word(data, "options", DATUM_TEXT, tracepoint->options);
    if (header->activity)
        eventheader_add_uuid(data, "activity", header->activity);
    if (header->related_activity)
        eventheader_add_uuid(data, "related_activity", header->related_activity);
    describe_attributes(header, attributes, data);
}
