#include "decoder/mm/strings.h"

#include <inttypes.h>

#include "decoder/model/source.h"

enum {
    BLOCK_SIZE = 2048,
    READ_AHEAD_BLOCKS = 16,
    NARROW_CACHE_SIZE = 1 << 20,
    WIDE_CACHE_BASE_SIZE = 8 << 20,
    WIDE_CACHE_FILE_SHARE = 8,

    DEPTH_LIMIT = 100000,
    REFERENCE_LIMIT = 1000000,
    LENGTH_LIMIT = 64 << 20,

    /* A small file could ask for a string near those limits with every event. Effort is in bytes of
     * text. Each expansion has an allowance, and the file a reserve for those that need more. */
    EFFORT_OF_REFERENCE = 64,
    EFFORT_ALLOWANCE = 64 << 10,
    EFFORT_RESERVE = 512 << 20,
    KEPT_BASE_SIZE = 128 << 20,
    KEPT_FILE_MULTIPLE = 16,

    EASY_REFERENCE_LIMIT = 16,
    EASY_LABEL_LIMIT = 256,
    EASY_LENGTH_LIMIT = 2048,
};

/* What stopped a run of text. */
enum stop {
    STOP_END,
    STOP_REFERENCE,
    STOP_SEPARATOR,
    STOP_MISSING,
    STOP_TOO_LONG
};

static bool is_optional(enum mm_expansion expansion)
{
    return expansion >= MM_EXPAND_LABEL_IF_EASY;
}

static uint64_t stream_size(const struct mm_strings *strings)
{
    return strings->file->sizes[MM_STREAM_STRINGS];
}

static void grow_cache(struct mm_strings *strings, uint64_t size)
{
    size_t slots = (size_t)(MIN(size, stream_size(strings)) / BLOCK_SIZE + 1);
    if (slots <= strings->slots)
        return;
    g_free(strings->blocks);
    g_free(strings->block_numbers);
    strings->slots = slots;
    strings->blocks = g_malloc_n(slots, BLOCK_SIZE);
    strings->block_numbers = g_new0(uint64_t, slots);
}

void mm_strings_init(struct mm_strings *strings, struct mm_file *file)
{
    *strings = (struct mm_strings){
        .file = file,
        .text = g_string_new(NULL),
        .returns = g_array_new(false, false, sizeof(uint64_t)),
    };
    grow_cache(strings, NARROW_CACHE_SIZE);
}

void mm_strings_finish(struct mm_strings *strings)
{
    if (!strings->file)
        return;
    g_string_free(strings->text, true);
    g_array_unref(strings->returns);
    g_free(strings->blocks);
    g_free(strings->block_numbers);
    mm_id_table_finish(&strings->low_offsets);
    mm_id_table_finish(&strings->high_offsets);
}

void mm_strings_widen_cache(struct mm_strings *strings)
{
    uint64_t file_size = strings->file->profile->source->size;
    grow_cache(strings, WIDE_CACHE_BASE_SIZE + file_size / WIDE_CACHE_FILE_SHARE);
}

/* A miss just after the blocks that were last read is taken for a sweep, and reads ahead. */
static bool load_blocks(struct mm_strings *strings, uint64_t number, size_t slot)
{
    const uint64_t start = number * BLOCK_SIZE;
    const bool follows = number == strings->sweep_block || number == strings->missed_block + 1;
    const size_t wanted = follows ? MIN(READ_AHEAD_BLOCKS, strings->slots - slot) : 1;
    const size_t size = (size_t)MIN(wanted * BLOCK_SIZE, stream_size(strings) - start);
    const size_t count = (size + BLOCK_SIZE - 1) / BLOCK_SIZE;
    const bool is_read = mm_file_read(strings->file, MM_STREAM_STRINGS, start,
                                      &strings->blocks[slot * BLOCK_SIZE], size);
    for (size_t i = 0; i < count; i++)
        strings->block_numbers[slot + i] = is_read ? number + i + 1 : 0;
    strings->missed_block = number;
    if (follows)
        strings->sweep_block = number + count;
    return is_read;
}

const uint8_t *mm_strings_peek(struct mm_strings *strings, uint64_t offset, size_t *available)
{
    if (offset >= stream_size(strings))
        return NULL;
    uint64_t number = offset / BLOCK_SIZE;
    size_t slot = (uint32_t)number % (uint32_t)strings->slots;
    uint8_t *block = &strings->blocks[slot * BLOCK_SIZE];
    size_t size = (size_t)MIN(BLOCK_SIZE, stream_size(strings) - number * BLOCK_SIZE);
    if (strings->block_numbers[slot] != number + 1 && !load_blocks(strings, number, slot))
        return NULL;
    *available = size - (size_t)(offset % BLOCK_SIZE);
    return block + offset % BLOCK_SIZE;
}

bool mm_strings_copy(struct mm_strings *strings, uint64_t offset, uint8_t *bytes, size_t size)
{
    for (size_t done = 0, available = 0; done < size; done += available) {
        const uint8_t *cached = mm_strings_peek(strings, offset + done, &available);
        if (!cached)
            return false;
        memcpy(bytes + done, cached, MIN(available, size - done));
    }
    return true;
}

static void load_offsets(struct mm_strings *strings)
{
    struct mm_index_cursor cursor;
    mm_index_cursor_init(&cursor, strings->file);
    bool needs_high_half = stream_size(strings) >= UINT32_MAX;
    mm_id_table_init(&strings->low_offsets, cursor.total);
    if (needs_high_half)
        mm_id_table_init(&strings->high_offsets, cursor.total);
    while (mm_index_cursor_next(&cursor)) {
        for (size_t i = 0; i < cursor.count; i++) {
            const struct mm_index_entry *entry = &cursor.entries[i];
            if (entry->id > MM_METADATA_ID)
                continue;
            uint64_t stored = MIN(entry->offset, stream_size(strings)) + 1;
            mm_id_table_set(&strings->low_offsets, entry->id, (uint32_t)stored);
            if (needs_high_half)
                mm_id_table_set(&strings->high_offsets, entry->id, (uint32_t)(stored >> 32));
        }
    }
    mm_index_cursor_finish(&cursor);
    strings->has_offsets = true;
}

/* False for an id that names no string. */
static bool find_offset(struct mm_strings *strings, uint64_t id, uint64_t *offset)
{
    if (id >= MM_INVALID_ID) {
        *offset = id - MM_FIRST_DIRECT_ID;
        return id != MM_INVALID_ID;
    }
    if (!strings->has_offsets)
        load_offsets(strings);
    uint64_t stored = mm_id_table_get(&strings->low_offsets, id);
    if (strings->high_offsets.flat)
        stored |= (uint64_t)mm_id_table_get(&strings->high_offsets, id) << 32;
    *offset = stored - 1;
    return stored != 0;
}

/* GLib's own function takes as long as all the rest of an expansion. */
static inline void add_bytes(GString *text, const uint8_t *bytes, size_t length)
{
    if (G_UNLIKELY(text->len + length >= text->allocated_len)) {
        g_string_append_len(text, (const char *)bytes, (gssize)length);
    } else if (length) {
        memcpy(text->str + text->len, bytes, length);
        text->len += length;
        text->str[text->len] = '\0';
    }
}

/* Appends text from *offset, and leaves *offset after the byte that stopped it. */
static enum stop append_text(struct mm_strings *strings, uint64_t *offset,
                             enum mm_expansion expansion)
{
    const bool wants_all = expansion == MM_EXPAND_ALL || expansion == MM_EXPAND_ALL_IF_EASY;
    const uint8_t separator = wants_all ? MM_STRING_END : MM_ARGUMENT_SEPARATOR;
    const size_t limit = !is_optional(expansion) ? LENGTH_LIMIT
                         : wants_all             ? EASY_LENGTH_LIMIT
                                                 : EASY_LABEL_LIMIT;
    size_t available;
    const uint8_t *bytes;
    while ((bytes = mm_strings_peek(strings, *offset, &available))) {
        const size_t length = mm_text_length(bytes, available, separator);
        if (strings->text->len + length > limit)
            return STOP_TOO_LONG;
        add_bytes(strings->text, bytes, length);
        *offset += length;
        if (length < available) {
            *offset += 1;
            if (bytes[length] == MM_STRING_END)
                return STOP_END;
            return bytes[length] == MM_STRING_REFERENCE ? STOP_REFERENCE : STOP_SEPARATOR;
        }
    }
    return STOP_MISSING;
}

/* Reads the id at *offset, and moves there. */
static bool follow_reference(struct mm_strings *strings, uint64_t *offset,
                             enum mm_expansion expansion)
{
    const size_t word_size = strings->file->word_size;
    uint8_t word[sizeof(uint64_t)] = {0};
    if (!mm_strings_copy(strings, *offset, word, word_size))
        return false;
    uint64_t id = mm_load_word(word, word_size);
    if (id < MM_FIRST_DIRECT_ID && is_optional(expansion))
        return false;
    uint64_t next = *offset + word_size;
    if (find_offset(strings, id, offset)) {
        g_array_append_val(strings->returns, next);
    } else {
        g_string_append(strings->text, MM_UNKNOWN_TEXT);
        *offset = next;
    }
    return true;
}

static enum stop expand_from(struct mm_strings *strings, uint64_t *offset,
                             enum mm_expansion expansion)
{
    GArray *returns = strings->returns;
    unsigned references_left = is_optional(expansion) ? EASY_REFERENCE_LIMIT : REFERENCE_LIMIT;
    returns->len = 0;
    for (;;) {
        enum stop stop = append_text(strings, offset, expansion);
        if (stop == STOP_END && returns->len) {
            *offset = g_array_index(returns, uint64_t, --returns->len);
            continue;
        }
        if (stop != STOP_REFERENCE || returns->len >= DEPTH_LIMIT || references_left-- == 0)
            return stop;
        strings->effort_owed += EFFORT_OF_REFERENCE;
        if (!follow_reference(strings, offset, expansion))
            return STOP_MISSING;
    }
}

static bool check_effort(const struct mm_strings *strings)
{
    struct profile *profile = strings->file->profile;
    return strings->effort_owed <= EFFORT_RESERVE ||
           FAIL(&profile->error, ERROR_DAMAGED,
                "%s is damaged: its events keep naming huge strings, past the limit of %d KiB or "
                "%d references for each; record it again",
                profile->name, EFFORT_ALLOWANCE >> 10, EFFORT_ALLOWANCE / EFFORT_OF_REFERENCE);
}

bool mm_strings_expand(struct mm_strings *strings, uint64_t id, enum mm_expansion expansion)
{
    struct profile *profile = strings->file->profile;
    uint64_t offset;
    g_string_truncate(strings->text, 0);
    strings->effort_owed -= MIN(strings->effort_owed, EFFORT_ALLOWANCE);
    if (profile->error || !check_effort(strings))
        return false;
    if (!find_offset(strings, id, &offset)) {
        g_string_append(strings->text, MM_UNKNOWN_TEXT);
        return true;
    }
    enum stop stop = expand_from(strings, &offset, expansion);
    if (stop == STOP_END || stop == STOP_SEPARATOR)
        return true;
    if (is_optional(expansion))
        return false;
    if (stop != STOP_MISSING)
        return FAIL(&profile->error, ERROR_DAMAGED,
                    "%s is damaged: string %" PRIu64 " refers to itself, or %s; record it again",
                    profile->name, id,
                    stop == STOP_TOO_LONG ? "is longer than 64 MiB"
                                          : "has over 1,000,000 references, or 100,000 deep");
    g_string_append_printf(strings->text, "<missing %" PRIu64 ">", offset);
    mm_file_report_damage(strings->file, "some names are missing, so placeholders stand in");
    return true;
}

bool mm_strings_expand_name(struct mm_strings *strings, uint64_t id, enum mm_expansion expansion)
{
    if (!mm_strings_expand(strings, id, expansion))
        return false;
    text_make_valid(strings->text);
    strings->effort_owed += strings->text->len;
    return true;
}

void mm_strings_note_kept(struct mm_strings *strings)
{
    struct profile *profile = strings->file->profile;
    strings->kept_size += strings->text->len;
    if (strings->kept_size > KEPT_BASE_SIZE + KEPT_FILE_MULTIPLE * profile->source->size)
        error_set(&profile->error, ERROR_DAMAGED,
                  "%s is damaged: its names expand past the limit of %d MiB and %d times its size; "
                  "record it again",
                  profile->name, KEPT_BASE_SIZE >> 20, KEPT_FILE_MULTIPLE);
}
