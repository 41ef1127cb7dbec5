/* Events name their strings in no useful order, and following references all over the stream is
 * slow. So, as for labels, one sweep over the index notes what each virtual id's string is. Nearly
 * all are a plain label, or have the shape
 *
 *     0xFE | id of a plain label | 0x1E | 0xFE | id of the argument | 0xFF
 *
 * An argument's string mostly lies close by, so the sweep expands those too, as far as its share of
 * memory goes. The rest are expanded when an event asks, and the latest of them are kept. */
#include "decoder/mm/event_arguments.h"

#include "decoder/base/huge_pages.h"

#include "decoder/base/hash.h"
#include "decoder/model/source.h"

enum {
    /* What the table holds for a virtual id. */
    SHAPE_OTHER,
    SHAPE_NO_ARGUMENTS,
    SHAPE_BASE,               /* plus the offset of the argument's string */
    SHAPE_EXPANDED = 1 << 30, /* plus that of its text in the arena */

    SLOT_BITS = 16,
    RECENT_SIZE = 4 << 20, /* the start of the arena; what the sweep expanded follows */
    SWEPT_FILE_SHARE = 4,
    LONGEST_KEPT = 4096,
    CACHE_LINE_SIZE = 64,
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
    char *arena;
    size_t recent_end;
    size_t swept_end;
    size_t arena_size;
    struct slot slots[1 << SLOT_BITS];
};

/* There is room for LONGEST_KEPT bytes at *end. False for longer text. */
static bool keep(struct mm_arguments *arguments, size_t *end, struct slot entry,
                 const GString *text)
{
    if (text->len >= LONGEST_KEPT)
        return false;
    entry.start = (uint32_t)*end;
    memcpy(&arguments->arena[*end], text->str, text->len + 1);
    *end += text->len + 1;
    arguments->slots[hash_to_bits(entry.id, SLOT_BITS)] = entry;
    return true;
}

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

static uint32_t shape_with_argument(struct mm_arguments *arguments, uint64_t owner, uint64_t id)
{
    struct slot *slot = &arguments->slots[hash_to_bits(id, SLOT_BITS)];
    GString *text = arguments->strings->text;
    /* An argument just before its event's string is new, so the slot is not worth waiting for. */
    if (owner - id > LONGEST_KEPT && slot->id == id)
        return SHAPE_EXPANDED | slot->start;
    if (arguments->swept_end + LONGEST_KEPT <= arguments->arena_size &&
        mm_strings_expand(arguments->strings, id, MM_EXPAND_ALL_IF_EASY) &&
        !memchr(text->str, MM_ARGUMENT_SEPARATOR, text->len)) {
        text_make_valid(text);
        if (keep(arguments, &arguments->swept_end, (struct slot){.id = id, .count = 1}, text))
            return SHAPE_EXPANDED | slot->start;
    }
    const uint64_t offset = id - MM_FIRST_DIRECT_ID;
    return offset < SHAPE_EXPANDED - SHAPE_BASE ? SHAPE_BASE + (uint32_t)offset : SHAPE_OTHER;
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
        rest[2 + word_size] != MM_STRING_END || argument < MM_FIRST_DIRECT_ID)
        return SHAPE_OTHER;
    return shape_with_argument(arguments, id, argument);
}

struct mm_arguments *mm_arguments_create(struct mm_strings *strings)
{
    struct mm_arguments *arguments = g_new0(struct mm_arguments, 1);
    const uint64_t share = strings->file->profile->source->size / SWEPT_FILE_SHARE + LONGEST_KEPT;
    arguments->arena_size = (size_t)MIN(RECENT_SIZE + share, SHAPE_EXPANDED);
    arguments->arena = g_malloc(arguments->arena_size);
    ask_for_huge_pages(arguments->arena + RECENT_SIZE, arguments->arena_size - RECENT_SIZE);
    arguments->swept_end = RECENT_SIZE;
    arguments->strings = strings;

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
    mm_strings_widen_cache(strings);
    return arguments;
}

void mm_arguments_destroy(struct mm_arguments *arguments)
{
    if (!arguments)
        return;
    mm_id_table_finish(&arguments->shapes);
    g_free(arguments->arena);
    g_free(arguments);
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
    if (arguments->recent_end + LONGEST_KEPT > RECENT_SIZE) {
        memset(arguments->slots, 0, sizeof arguments->slots);
        arguments->recent_end = 0;
    }
    keep(arguments, &arguments->recent_end, (struct slot){.id = id, .count = count}, text);
    return (struct arguments){text->str, count};
}

static inline uint32_t shape_of(const struct mm_arguments *arguments, uint64_t id)
{
    return id <= MM_LAST_VIRTUAL_ID ? mm_id_table_get(&arguments->shapes, id) : SHAPE_OTHER;
}

void mm_arguments_prefetch(const struct mm_arguments *arguments, const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        const uint32_t shape = shape_of(arguments, batch->events[i].detail);
        const char *text = arguments->arena + (shape & SHAPE_EXPANDED ? shape ^ SHAPE_EXPANDED : 0);
        __builtin_prefetch(text, 0, 2);
        __builtin_prefetch(text + CACHE_LINE_SIZE, 0, 2);
    }
}

struct arguments mm_arguments_find(struct mm_arguments *arguments, uint64_t id)
{
    const uint32_t shape = shape_of(arguments, id);
    if (shape & SHAPE_EXPANDED)
        return (struct arguments){&arguments->arena[shape ^ SHAPE_EXPANDED], 1};
    if (shape == SHAPE_NO_ARGUMENTS)
        return (struct arguments){0};
    if (shape != SHAPE_OTHER)
        return split(arguments, mm_direct_id(shape - SHAPE_BASE));
    struct arguments pieces = split(arguments, id);
    arguments_next(&pieces); /* the label */
    return pieces;
}
