/* Finds the formats in perf's tracing data:
 *
 *     17 08 44 "tracing", version NUL, u8 big-endian, u8 size of long, u32 page size
 *     "header_page" NUL, text; "header_event" NUL, text           (text: u64 size, bytes)
 *     u32 count, the formats of the system "ftrace"
 *     u32 count of systems, each: name NUL, u32 count, formats
 *     kallsyms, printk formats and command lines, which are not needed
 */
#include "decoder/perf/fields/tracepoints.h"

#include "decoder/base/byte_cursor.h"
#include "decoder/perf/fields/tracefs.h"

struct tracepoints {
    struct tracefs tracefs;
    GHashTable *by_id;
};

struct tracepoints *tracepoints_create(void)
{
    struct tracepoints *tracepoints = g_new(struct tracepoints, 1);
    tracefs_init(&tracepoints->tracefs);
    tracepoints->by_id =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, tracefs_free_tracepoint);
    return tracepoints;
}

void tracepoints_destroy(struct tracepoints *tracepoints)
{
    if (!tracepoints)
        return;
    g_hash_table_destroy(tracepoints->by_id);
    tracefs_finish(&tracepoints->tracefs);
    g_free(tracepoints);
}

static void load_system(struct tracepoints *tracepoints, struct cursor *cursor, const char *system)
{
    for (uint64_t left = cursor_take_u32(cursor); left; left--) {
        const uint64_t size = cursor_take_u64(cursor);
        const uint8_t *text = cursor_take(cursor, size);
        if (!text)
            return;
        struct tracepoint *found = tracefs_parse(&tracepoints->tracefs, system, text, (size_t)size);
        if (found && tracepoints_find(tracepoints, found->id))
            tracefs_free_tracepoint(found); /* The first may be in use already. */
        else if (found)
            g_hash_table_insert(tracepoints->by_id, &found->id, found);
    }
}

bool tracepoints_load(struct tracepoints *tracepoints, const uint8_t *bytes, size_t size,
                      GError **error)
{
    static const char magic[] = "\x17\x08\x44tracing";
    struct cursor cursor = {.next = bytes, .left = size};
    const uint8_t *start = cursor_take(&cursor, sizeof magic - 1);
    if (!start || memcmp(start, magic, sizeof magic - 1) != 0)
        return FAIL(error, ERROR_DAMAGED, "the tracing data does not start as it should");
    cursor_take_text(&cursor);
    cursor.is_big_endian = cursor_take_u8(&cursor);
    tracepoints->tracefs.is_big_endian = cursor.is_big_endian;
    tracepoints->tracefs.long_size = cursor_take_u8(&cursor);
    cursor_take(&cursor, 4);
    for (int header = 0; header < 2; header++) {
        cursor_take_text(&cursor);
        cursor_take(&cursor, cursor_take_u64(&cursor));
    }
    load_system(tracepoints, &cursor, "ftrace");
    for (uint64_t left = cursor_take_u32(&cursor); left && !cursor.has_overrun; left--)
        load_system(tracepoints, &cursor, cursor_take_text(&cursor));
    return !cursor.has_overrun || FAIL(error, ERROR_DAMAGED, "the tracing data is cut short");
}

const struct tracepoint *tracepoints_find(const struct tracepoints *tracepoints, uint64_t id)
{
    return g_hash_table_lookup(tracepoints->by_id, &id);
}
