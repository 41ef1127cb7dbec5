/* The parsers behind perf.data, each by itself: a mutation of a whole file seldom gets so far. */
#include "decoder/perf/fields/eventheader.h"
#include "decoder/perf/fields/tracefs.h"
#include "decoder/symbols/jitdump.h"
#include "decoder/symbols/text_files.h"
#include "tests/fuzz/targets.h"

enum {
    PAYLOAD_SIZE = 64,
    TRIED_IDS = 4
};

/* Even a failure leaves valid text, with every list and group closed. */
static void check_data(const struct data *data)
{
    long depth = 0;
    for (size_t i = 0; i < data->count; i++) {
        const struct datum *item = &data->items[i];
        depth += item->type == DATUM_LIST || item->type == DATUM_GROUP;
        depth -= item->type == DATUM_LIST_END || item->type == DATUM_GROUP_END;
        g_assert_true(depth >= 0 && (!item->name || g_utf8_validate(item->name, -1, NULL)));
    }
    g_assert_true(depth == 0);
    g_autoptr(GString) buffer = g_string_new(NULL);
    struct arguments arguments = data_as_arguments(data, buffer);
    for (const char *argument; (argument = arguments_next(&arguments));)
        g_assert_true(g_utf8_validate(argument, -1, NULL));
}

static void decode(const struct tracepoint *tracepoint, const uint8_t *payload, size_t size)
{
    g_autoptr(GError) error = NULL;
    struct data data;
    data_init(&data);
    struct eventheader header;
    if (tracepoint->is_eventheader && eventheader_read(tracepoint, payload, size, &header, NULL)) {
        g_free(eventheader_label(&header));
        eventheader_describe(&header, &data);
    }
    if (!tracepoint_decode(tracepoint, payload, size, &data, &error))
        note_outcome(error->message);
    check_data(&data);
    data_finish(&data);

    for (size_t i = 0; i < tracepoint->field_count; i++) {
        int64_t number;
        const char *text;
        size_t length;
        tracepoint_read_number(&tracepoint->fields[i], payload, size, &number);
        if (tracepoint_read_text(&tracepoint->fields[i], payload, size, &text, &length))
            g_free(g_memdup2(text, length));
    }
}

/* The input is a payload, and then tracing data to decode it by. */
void fuzz_tracing_data(const uint8_t *data, size_t size)
{
    if (size < PAYLOAD_SIZE)
        return;
    g_autofree uint8_t *payload = g_memdup2(data, PAYLOAD_SIZE); /* so that ASan guards its end */
    g_autoptr(GError) error = NULL;
    struct tracepoints *tracepoints = tracepoints_create();
    if (!tracepoints_load(tracepoints, data + PAYLOAD_SIZE, size - PAYLOAD_SIZE, &error))
        note_outcome(error->message);
    for (uint64_t id = 0; id < TRIED_IDS; id++)
        if (tracepoints_find(tracepoints, id))
            decode(tracepoints_find(tracepoints, id), payload, PAYLOAD_SIZE);
    tracepoints_destroy(tracepoints);
}

/* The input is an event, from its flags on. */
void fuzz_eventheader(const uint8_t *data, size_t size)
{
    static const uint8_t format[] =
        "name: Provider_L5K1Gname\nID: 1\nformat:\n"
        "\tfield:u8 eventheader_flags;\toffset:0;\tsize:1;\tsigned:0;\n";
    static struct tracefs tracefs;
    static const struct tracepoint *tracepoint;
    if (!tracepoint) {
        tracefs_init(&tracefs);
        tracepoint = tracefs_parse(&tracefs, "user_events", format, sizeof format - 1);
        g_assert_true(tracepoint && tracepoint->is_eventheader);
    }
    decode(tracepoint, data, size);
}

static void finish_warnings(struct names *warnings)
{
    for (uint32_t i = 0; i < names_count(warnings); i++)
        note_outcome(names_text(warnings, i));
    names_finish(warnings);
}

void fuzz_jitdump(const uint8_t *data, size_t size)
{
    struct names warnings;
    names_init(&warnings);
    struct jitdump *dump = jitdump_parse(data, size, INPUT, &warnings);
    const struct jit_change *changes = (const void *)dump->changes->data;
    for (unsigned i = 1; i < dump->changes->len; i++)
        g_assert_true(changes[i - 1].time <= changes[i].time);
    jitdump_drop_times(dump);
    jitdump_free(dump);
    finish_warnings(&warnings);
}

static char *copy_text(GStringChunk *copies, const uint8_t *data, size_t size)
{
    return g_string_chunk_insert_len(copies, size ? (const char *)data : "", (gssize)size);
}

/* Perf maps, marker files and the kernel's symbols are near enough alike to share their inputs. */
void fuzz_symbol_lists(const uint8_t *data, size_t size)
{
    GStringChunk *copies = g_string_chunk_new(1);
    struct names warnings;
    names_init(&warnings);
    g_array_unref(perf_map_parse(copy_text(copies, data, size), size, "map", &warnings));
    g_array_unref(marker_file_parse(copy_text(copies, data, size), size, "markers", &warnings));
    g_array_unref(kallsyms_parse(copy_text(copies, data, size), size));
    finish_warnings(&warnings);
    g_string_chunk_free(copies);
}
