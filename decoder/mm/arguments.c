/* Finds the arguments of event ids.
 *
 * Events name their strings in no useful order, and following references all over the stream is
 * slow. So, as for labels, one sweep over the index notes what each virtual id's string is. Nearly
 * all are a plain label, or have the shape
 *
 *     0xFE | id of a plain label | 0x1E | 0xFE | id of the argument | 0xFF
 *
 * Many events share each argument, so the text of recent ones is kept too. */
#include "decoder/mm/arguments.h"

#include "decoder/hash.h"

enum {
    /* What the table holds for a virtual id. */
    SHAPE_OTHER,
    SHAPE_NO_ARGUMENTS,
    SHAPE_ARGUMENT_BASE, /* plus the offset of the argument's string */

    SLOT_BITS = 17,
    ARENA_SIZE = 8 << 20,
    LONGEST_KEPT = 4096,
};

/* An expansion, with NUL for each separator. */
struct slot {
    uint64_t id;
    uint32_t start; /* in the arena */
    uint32_t count; /* of its pieces; 0 in an empty slot */
};

struct mm_arguments {
    struct mm_strings *strings;
    struct mm_id_table shapes;
    uint64_t last_plain_id;
    size_t arena_used;
    struct slot slots[1 << SLOT_BITS];
    char arena[ARENA_SIZE];
};

/* Whether a string is surely all text, with no reference and no separator. */
static bool is_plain(struct mm_arguments *arguments, uint64_t id)
{
    if (id < MM_FIRST_DIRECT_ID)
        return false;
    if (id == arguments->last_plain_id)
        return true;
    size_t available = 0;
    const uint8_t *bytes = mm_strings_peek(arguments->strings, id - MM_FIRST_DIRECT_ID, &available);
    const size_t length = mm_text_length(bytes, available, MM_ARGUMENT_SEPARATOR);
    if (length == available || bytes[length] != MM_STRING_END)
        return false;
    arguments->last_plain_id = id;
    return true;
}

static uint32_t find_shape(struct mm_arguments *arguments, uint64_t id)
{
    const size_t word_size = arguments->strings->file->word_size;
    uint8_t bytes[2 * sizeof(uint64_t) + 4] = {0};
    if (!mm_strings_copy(arguments->strings, id - MM_FIRST_DIRECT_ID, bytes, 2 * word_size + 4))
        return SHAPE_OTHER;
    if (bytes[0] != MM_STRING_REFERENCE)
        return is_plain(arguments, id) ? SHAPE_NO_ARGUMENTS : SHAPE_OTHER;
    if (!is_plain(arguments, mm_load_word(bytes + 1, word_size)))
        return SHAPE_OTHER;
    const uint8_t *rest = bytes + 1 + word_size;
    if (rest[0] == MM_STRING_END)
        return SHAPE_NO_ARGUMENTS;
    const uint64_t argument = mm_load_word(rest + 2, word_size);
    if (rest[0] != MM_ARGUMENT_SEPARATOR || rest[1] != MM_STRING_REFERENCE ||
        rest[2 + word_size] != MM_STRING_END || argument < MM_FIRST_DIRECT_ID ||
        argument > UINT32_MAX)
        return SHAPE_OTHER;
    return (uint32_t)(argument - MM_FIRST_DIRECT_ID) + SHAPE_ARGUMENT_BASE;
}

struct mm_arguments *mm_arguments_create(struct mm_strings *strings)
{
    struct mm_arguments *arguments = g_malloc(sizeof *arguments);
    memset(arguments, 0, offsetof(struct mm_arguments, arena));
    arguments->strings = strings;
    mm_strings_widen_cache(strings);

    struct mm_index_cursor cursor;
    mm_index_cursor_init(&cursor, strings->file);
    mm_id_table_init(&arguments->shapes, cursor.total);
    uint64_t last_offset = UINT64_MAX;
    uint32_t shape = SHAPE_OTHER;
    while (mm_index_cursor_next(&cursor)) {
        for (size_t i = 0; i < cursor.count; i++) {
            const struct mm_index_entry *entry = &cursor.entries[i];
            if (entry->id > MM_LAST_VIRTUAL_ID)
                continue;
            if (entry->offset != last_offset)
                shape = find_shape(arguments, mm_direct_id(entry->offset));
            last_offset = entry->offset;
            mm_id_table_set(&arguments->shapes, entry->id, shape);
        }
    }
    mm_index_cursor_finish(&cursor);
    return arguments;
}

void mm_arguments_destroy(struct mm_arguments *arguments)
{
    if (arguments)
        mm_id_table_finish(&arguments->shapes);
    g_free(arguments);
}

static void keep(struct mm_arguments *arguments, struct slot *slot, struct slot entry,
                 const GString *text)
{
    if (text->len >= LONGEST_KEPT)
        return;
    if (arguments->arena_used + LONGEST_KEPT > ARENA_SIZE) {
        memset(arguments->slots, 0, sizeof arguments->slots);
        arguments->arena_used = 0;
    }
    entry.start = (uint32_t)arguments->arena_used;
    memcpy(&arguments->arena[entry.start], text->str, text->len + 1);
    arguments->arena_used += text->len + 1;
    *slot = entry;
}

/* A string's pieces between separators: at least one, unless it fails. */
static struct arguments split(struct mm_arguments *arguments, uint64_t id)
{
    struct slot *slot = &arguments->slots[hash_to_bits(id, SLOT_BITS)];
    if (slot->id == id && slot->count)
        return (struct arguments){&arguments->arena[slot->start], slot->count};
    if (!mm_strings_expand(arguments->strings, id, MM_EXPAND_ALL))
        return (struct arguments){0};
    GString *text = arguments->strings->text;
    text_make_valid(text);
    uint32_t count = 1;
    for (char *at = text->str; (at = strchr(at, MM_ARGUMENT_SEPARATOR)); count++)
        *at++ = '\0';
    keep(arguments, slot, (struct slot){.id = id, .count = count}, text);
    return (struct arguments){text->str, count};
}

struct arguments mm_arguments_find(struct mm_arguments *arguments, uint64_t id)
{
    const uint32_t shape =
        id <= MM_LAST_VIRTUAL_ID ? mm_id_table_get(&arguments->shapes, id) : SHAPE_OTHER;
    if (shape == SHAPE_NO_ARGUMENTS)
        return (struct arguments){0};
    if (shape != SHAPE_OTHER)
        return split(arguments, mm_direct_id(shape - SHAPE_ARGUMENT_BASE));
    struct arguments pieces = split(arguments, id);
    arguments_next(&pieces); /* the label */
    return pieces;
}
