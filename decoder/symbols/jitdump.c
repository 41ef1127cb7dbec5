/* Reads the format of Linux's jitdump-specification.txt, in the byte order of its writer. The
 * numbers are sizes in bytes:
 *
 *   header  magic 4 | version 4 | size 4 | machine 4 | padding 4 | pid 4 | time 8 | flags 8
 *   record  type 4 | size 4 | time 8 | body
 *   load    pid 4 | tid 4 | vma 8 | start 8 | size 8 | index 8 | name, NUL | code
 *   move    pid 4 | tid 4 | vma 8 | old start 8 | start 8 | size 8 | index 8 */
#include "decoder/symbols/jitdump.h"

#include "decoder/base/byte_cursor.h"
#include "decoder/symbols/recording.h"

enum {
    MAGIC = 0x4A695444,
    HEADER_SIZE = 40,
    FLAG_CYCLE_TIMES = 1,
    PREFIX_SIZE = 8,       /* a record's type and size */
    UNUSED_BODY_SIZE = 16, /* pid, tid and vma */
};

enum record_type {
    RECORD_LOAD = 0,
    RECORD_MOVE = 1,
    RECORD_CLOSE = 3
};

struct jitdump_parser {
    struct jitdump *dump;
    const char *path;
    GHashTable *names_by_index;
};

static void read_load(struct jitdump_parser *parser, struct cursor *body, struct jit_change *change)
{
    cursor_take(body, UNUSED_BODY_SIZE);
    change->code.start = cursor_take_u64(body);
    change->code.size = cursor_take_u64(body);
    const uint64_t index = cursor_take_u64(body);
    const char *written = cursor_take_text(body);
    char *name = g_string_chunk_insert_const(parser->dump->names, *written ? written : JIT_FRAME);
    change->code.name = name;
    g_hash_table_insert(parser->names_by_index, g_memdup2(&index, sizeof index), name);
}

static void read_move(struct jitdump_parser *parser, struct cursor *body, struct jit_change *change)
{
    cursor_take(body, UNUSED_BODY_SIZE);
    change->old_start = cursor_take_u64(body);
    change->code.start = cursor_take_u64(body);
    change->code.size = cursor_take_u64(body);
    const uint64_t index = cursor_take_u64(body);
    /* Code that was never loaded still displaces what was there. */
    const char *name = g_hash_table_lookup(parser->names_by_index, &index);
    change->code.name = name ? name : JIT_FRAME;
}

static bool read_record(struct jitdump_parser *parser, struct cursor *file)
{
    const uint32_t type = cursor_take_u32(file);
    const uint32_t size = cursor_take_u32(file);
    struct cursor body = cursor_take_part(file, MAX(size, PREFIX_SIZE) - PREFIX_SIZE);
    struct jit_change change = {.code = {.module = parser->path}, .time = cursor_take_u64(&body)};
    if (type == RECORD_LOAD)
        read_load(parser, &body, &change);
    else if (type == RECORD_MOVE)
        read_move(parser, &body, &change);
    if (!body.has_overrun && (change.code.name || type == RECORD_CLOSE))
        g_array_append_val(parser->dump->changes, change);
    return !body.has_overrun;
}

static void read_records(struct jitdump_parser *parser, struct cursor file, size_t size,
                         struct names *warnings)
{
    while (file.left || file.has_overrun) {
        const size_t at = size - file.left;
        if (!read_record(parser, &file)) {
            warnings_add(warnings, "%s is %s at byte %zu, so code compiled later has no names",
                         parser->path, file.has_overrun ? "cut short" : "damaged", at);
            return;
        }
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
    struct cursor file = {data, size, size && data[0] == MAGIC >> 24, false};
    const uint32_t magic = cursor_take_u32(&file);
    cursor_take_u32(&file); /* version */
    const uint32_t header_size = cursor_take_u32(&file);
    cursor_take(&file, 3 * sizeof(uint32_t) + sizeof(uint64_t)); /* machine, padding, pid, time */
    const uint64_t flags = cursor_take_u64(&file);
    if (file.has_overrun || magic != MAGIC || header_size < HEADER_SIZE) {
        warnings_add(warnings, "%s has no whole jitdump header, so its code has no names", path);
        return dump;
    }
    cursor_take(&file, header_size - HEADER_SIZE);
    dump->has_cycle_times = flags & FLAG_CYCLE_TIMES;
    struct jitdump_parser parser = {
        dump, path, g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
    read_records(&parser, file, size, warnings);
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
