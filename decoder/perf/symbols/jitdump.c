/* Reads the format of Linux's jitdump-specification.txt, in the byte order of its writer. The
 * numbers are sizes in bytes:
 *
 *   header  magic 4 | version 4 | size 4 | machine 4 | padding 4 | pid 4 | time 8 | flags 8
 *   record  type 4 | size 4 | time 8 | body
 *   load    pid 4 | tid 4 | vma 8 | start 8 | size 8 | index 8 | name, NUL | code
 *   move    pid 4 | tid 4 | vma 8 | old start 8 | start 8 | size 8 | index 8 */
#include "decoder/perf/symbols/jitdump.h"

#include "decoder/perf/symbols/warnings.h"

enum {
    MAGIC = 0x4A695444,
    HEADER_SIZE = 40,
    FLAG_CYCLE_TIMES = 1,
    PREFIX_SIZE = 16,
    LOAD_SIZE = 56,
    MOVE_SIZE = 64,
};

enum record_type {
    RECORD_LOAD = 0,
    RECORD_MOVE = 1,
    RECORD_CLOSE = 3
};

struct parser {
    struct jitdump *dump;
    const char *path;
    bool is_big_endian;
    GHashTable *names_by_index;
};

static uint64_t read_number(const struct parser *parser, const uint8_t *data, unsigned size)
{
    uint64_t number = 0;
    for (unsigned i = 0; i < size; i++)
        number = number << 8 | data[parser->is_big_endian ? i : size - 1 - i];
    return number;
}

static bool read_load(struct parser *parser, const uint8_t *record, size_t size,
                      struct jit_change *change)
{
    if (size <= LOAD_SIZE || !memchr(record + LOAD_SIZE, 0, size - LOAD_SIZE))
        return false;
    const char *written = (const char *)record + LOAD_SIZE;
    char *name = g_string_chunk_insert_const(parser->dump->names, *written ? written : "[jit]");
    change->code.name = name;
    change->code.start = read_number(parser, record + 32, 8);
    change->code.size = read_number(parser, record + 40, 8);
    const uint64_t index = read_number(parser, record + 48, 8);
    g_hash_table_insert(parser->names_by_index, g_memdup2(&index, sizeof index), name);
    return true;
}

static bool read_move(struct parser *parser, const uint8_t *record, size_t size,
                      struct jit_change *change)
{
    if (size < MOVE_SIZE)
        return false;
    change->old_start = read_number(parser, record + 32, 8);
    change->code.start = read_number(parser, record + 40, 8);
    change->code.size = read_number(parser, record + 48, 8);
    const uint64_t index = read_number(parser, record + 56, 8);
    /* Code that was never loaded still displaces what was there. */
    const char *name = g_hash_table_lookup(parser->names_by_index, &index);
    change->code.name = name ? name : "[jit]";
    return true;
}

static bool read_record(struct parser *parser, const uint8_t *record, size_t size)
{
    struct jit_change change = {.code = {.module = parser->path, .frame = NO_FRAME},
                                .time = read_number(parser, record + 8, 8)};
    const uint64_t type = read_number(parser, record, 4);
    if ((type == RECORD_LOAD && !read_load(parser, record, size, &change)) ||
        (type == RECORD_MOVE && !read_move(parser, record, size, &change)))
        return false;
    if (change.code.name || type == RECORD_CLOSE)
        g_array_append_val(parser->dump->changes, change);
    return true;
}

static void read_records(struct parser *parser, const uint8_t *data, size_t size, uint64_t at,
                         struct names *warnings)
{
    while (at != size) {
        const bool has_prefix = at < size && size - at >= PREFIX_SIZE;
        const size_t length = has_prefix ? (size_t)read_number(parser, data + at + 4, 4) : 0;
        const bool is_whole = has_prefix && length <= size - at;
        if (!is_whole || length < PREFIX_SIZE || !read_record(parser, data + at, length)) {
            warnings_add(warnings, "%s is %s at byte %zu, so code compiled later has no names",
                         parser->path, is_whole ? "damaged" : "cut short", (size_t)MIN(at, size));
            return;
        }
        at += length;
    }
}

static int compare_times(const void *left_pointer, const void *right_pointer)
{
    const struct jit_change *left = left_pointer, *right = right_pointer;
    return (left->time > right->time) - (left->time < right->time);
}

struct jitdump *jitdump_parse(const uint8_t *data, size_t size, const char *path,
                              struct names *warnings)
{
    struct jitdump *dump = g_new0(struct jitdump, 1);
    dump->changes = g_array_new(FALSE, FALSE, sizeof(struct jit_change));
    dump->names = g_string_chunk_new(1 << 14);
    struct parser parser = {dump, path, size && data[0] == MAGIC >> 24, NULL};
    if (size < HEADER_SIZE || read_number(&parser, data, 4) != MAGIC ||
        read_number(&parser, data + 8, 4) < HEADER_SIZE) {
        warnings_add(warnings, "%s has no whole jitdump header, so its code has no names", path);
        return dump;
    }
    dump->has_cycle_times = read_number(&parser, data + 32, 8) & FLAG_CYCLE_TIMES;
    parser.names_by_index = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    read_records(&parser, data, size, read_number(&parser, data + 8, 4), warnings);
    g_hash_table_unref(parser.names_by_index);
    g_array_sort(dump->changes, compare_times);
    return dump;
}

void jitdump_free(struct jitdump *dump)
{
    if (!dump)
        return;
    g_array_unref(dump->changes);
    g_string_chunk_free(dump->names);
    g_free(dump);
}

size_t jitdump_drop_times(struct jitdump *dump)
{
    listed_code_sort(dump->changes);
    struct jit_change *changes = (void *)dump->changes->data;
    guint kept = 0;
    size_t dropped = 0;
    /* Each round takes a run of code that overlaps. */
    for (guint first = 0, next; first < dump->changes->len; first = next) {
        struct listed_code code = changes[first].code;
        bool is_contested = false;
        for (next = first + 1; next < dump->changes->len; next++) {
            const struct listed_code *other = &changes[next].code;
            if (other->start - code.start >= code.size)
                break;
            code.size = MAX(code.size, other->start - code.start + other->size);
            is_contested |= other->name != code.name;
        }
        if (is_contested)
            dropped += next - first;
        else if (code.name)
            changes[kept++] = (struct jit_change){.code = code};
    }
    g_array_set_size(dump->changes, kept);
    return dropped;
}
