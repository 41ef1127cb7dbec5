/* With arguments, each virtual id has a string of its own, and events name them in no useful order.
 * The index does list them in the order of the string stream, so the labels are worked out ahead,
 * in one sweep over both. Nearly all of those strings start with a reference to a shared label,
 *
 *     0xFE | id of the label | 0x1E | arguments... 0xFF
 *
 * and these first bytes are all that is looked at. Any other string is put off until an event asks
 * for its label, which also keeps unused strings from costing memory or causing errors. */
#include "decoder/mm/labels.h"

enum {
    WINDOW_SIZE = 64 * 1024,
    SWEEP_STEP_LIMIT = 4096, /* Strings further apart than this are not worth a whole window. */
    EARLY_LABEL_LIMIT = 16384,
    HEAD_LIMIT = 2 + sizeof(uint64_t),
};

struct label_sweep {
    struct mm_labels *labels;
    size_t word_size;
    uint64_t previous_offset;
    uint64_t window_start;
    uint64_t window_end;
    uint8_t window[WINDOW_SIZE];
};

static struct names *catalog_labels(const struct mm_labels *labels)
{
    return &labels->strings->file->profile->catalog->labels;
}

static const char *expanded_label(const struct mm_strings *strings)
{
    return strings->text->len ? strings->text->str : "<unnamed>";
}

static struct mm_recent_label *recent_slot(struct mm_labels *labels, uint64_t id)
{
    return &labels->recent[hash_to_bits(id, MM_RECENT_LABEL_BITS)];
}

/* The direct id that a string's label consists of, given its first bytes; otherwise its own id. */
static inline uint64_t label_id_of(const uint8_t *head, size_t word_size, uint64_t own_id)
{
    uint64_t target = mm_load_word(head + 1, word_size);
    uint8_t after = head[1 + word_size];
    bool is_reference = head[0] == MM_STRING_REFERENCE && target >= MM_FIRST_DIRECT_ID &&
                        (after == MM_ARGUMENT_SEPARATOR || after == MM_STRING_END);
    return is_reference ? target : own_id;
}

static uint64_t read_label_id(struct mm_strings *strings, uint64_t direct_id)
{
    const size_t word_size = strings->file->word_size;
    uint8_t head[HEAD_LIMIT] = {0};
    if (!mm_strings_copy(strings, direct_id - MM_FIRST_DIRECT_ID, head, 2 + word_size))
        return direct_id;
    return label_id_of(head, word_size, direct_id);
}

static bool move_window(struct label_sweep *sweep, uint64_t offset)
{
    const struct mm_file *file = sweep->labels->strings->file;
    uint64_t stream_size = file->sizes[MM_STREAM_STRINGS];
    if (offset - sweep->previous_offset > SWEEP_STEP_LIMIT || offset + HEAD_LIMIT > stream_size)
        return false;
    size_t size = (size_t)MIN(WINDOW_SIZE, stream_size - offset);
    bool is_read = mm_file_read(file, MM_STREAM_STRINGS, offset, sweep->window, size);
    sweep->window_start = offset;
    sweep->window_end = is_read ? offset + size : offset;
    return is_read;
}

/* What the table gets for a string that no event has asked for yet. */
static uint32_t look_ahead(struct label_sweep *sweep, uint64_t direct_id)
{
    struct mm_labels *labels = sweep->labels;
    uint64_t offset = direct_id - MM_FIRST_DIRECT_ID;
    bool is_in_window = offset >= sweep->window_start && offset + HEAD_LIMIT <= sweep->window_end;
    uint64_t id =
        is_in_window || move_window(sweep, offset)
            ? label_id_of(&sweep->window[offset - sweep->window_start], sweep->word_size, direct_id)
            : read_label_id(labels->strings, direct_id);
    sweep->previous_offset = offset;

    struct mm_recent_label *recent = recent_slot(labels, id);
    if (recent->id != id) {
        struct names *names = catalog_labels(labels);
        if (!mm_strings_expand_name(labels->strings, id, MM_EXPAND_LABEL_IF_EASY))
            return MM_LABEL_PUT_OFF;
        const char *text = expanded_label(labels->strings);
        uint32_t label;
        if (names_count(names) < EARLY_LABEL_LIMIT)
            label = names_intern(names, text);
        else if (!names_find(names, text, &label))
            return MM_LABEL_PUT_OFF;
        *recent = (struct mm_recent_label){id, label};
    }
    return MM_LABEL_BASE + recent->label;
}

void mm_labels_init(struct mm_labels *labels, struct mm_strings *strings)
{
    struct label_sweep *sweep = g_new0(struct label_sweep, 1);
    sweep->labels = labels;
    sweep->word_size = strings->file->word_size;
    struct mm_index_cursor cursor;
    mm_index_cursor_init(&cursor, strings->file);
    labels->strings = strings;
    mm_id_table_init(&labels->virtual_ids, cursor.total);

    uint64_t last_offset = UINT64_MAX;
    uint32_t stored = MM_LABEL_PUT_OFF;
    while (mm_index_cursor_next(&cursor)) {
        const struct mm_index_entry *end = cursor.entries + cursor.count;
        for (const struct mm_index_entry *entry = cursor.entries; entry < end; entry++) {
            if (end - entry > MM_ID_LOOKAHEAD)
                mm_id_table_prefetch(&labels->virtual_ids, entry[MM_ID_LOOKAHEAD].id);
            if (G_UNLIKELY(entry->id > MM_LAST_VIRTUAL_ID)) {
                if (entry->id == MM_METADATA_ID)
                    labels->metadata_id = mm_direct_id(entry->offset);
                continue;
            }
            if (entry->offset != last_offset) {
                last_offset = entry->offset;
                stored = look_ahead(sweep, mm_direct_id(last_offset));
            }
            mm_id_table_set(&labels->virtual_ids, entry->id, stored);
        }
    }
    mm_index_cursor_finish(&cursor);
    g_free(sweep);
}

void mm_labels_finish(struct mm_labels *labels)
{
    mm_id_table_finish(&labels->virtual_ids);
}

static uint32_t expand_and_intern(struct mm_labels *labels, uint64_t id)
{
    struct names *names = catalog_labels(labels);
    if (!mm_strings_expand_name(labels->strings, id, MM_EXPAND_LABEL))
        return names_intern(names, MM_UNKNOWN_TEXT);
    const uint32_t known = names_count(names);
    const uint32_t label = names_intern(names, expanded_label(labels->strings));
    if (label == known)
        mm_strings_note_kept(labels->strings);
    return label;
}

/* A scope with run-time arguments has a string of its own, which spells its label out again.
 * False unless this is such a string, with its label in one block. */
static bool resolve_spelled_out(struct mm_labels *labels, uint64_t direct_id, uint32_t *label)
{
    size_t available = 0;
    const uint8_t *bytes =
        mm_strings_peek(labels->strings, direct_id - MM_FIRST_DIRECT_ID, &available);
    uint64_t hash = 0;
    size_t length = 0;
    for (; length < available && bytes[length] < MM_STRING_REFERENCE &&
           bytes[length] != MM_ARGUMENT_SEPARATOR;
         length++)
        hash = hash * 33 + bytes[length];
    if (length == 0 || length == available || bytes[length] != MM_ARGUMENT_SEPARATOR)
        return false;

    struct mm_recent_text *recent = &labels->recent_texts[hash_to_bits(hash, MM_RECENT_TEXT_BITS)];
    if (recent->length != length || memcmp(recent->text, bytes, length) != 0) {
        recent->label = expand_and_intern(labels, direct_id);
        recent->text = names_text(catalog_labels(labels), recent->label);
        recent->length = (uint32_t)strlen(recent->text);
    }
    *label = recent->label;
    return true;
}

static uint32_t resolve_direct(struct mm_labels *labels, uint64_t id)
{
    uint32_t label;
    if (id >= MM_FIRST_DIRECT_ID && resolve_spelled_out(labels, id, &label))
        return label;
    uint64_t label_id = id >= MM_FIRST_DIRECT_ID ? read_label_id(labels->strings, id) : id;
    struct mm_recent_label *shared = recent_slot(labels, label_id);
    if (shared->id != label_id)
        *shared = (struct mm_recent_label){label_id, expand_and_intern(labels, label_id)};
    label = shared->label;
    *recent_slot(labels, id) = (struct mm_recent_label){id, label};
    return label;
}

uint32_t mm_labels_resolve(struct mm_labels *labels, uint64_t id)
{
    if (id > MM_LAST_VIRTUAL_ID)
        return resolve_direct(labels, id);
    uint32_t stored = mm_id_table_get(&labels->virtual_ids, id);
    if (stored == MM_LABEL_UNMAPPED)
        return resolve_direct(labels, MM_INVALID_ID);
    if (stored == MM_LABEL_PUT_OFF) {
        stored = MM_LABEL_BASE + expand_and_intern(labels, id);
        mm_id_table_set(&labels->virtual_ids, id, stored);
    }
    return stored - MM_LABEL_BASE;
}
