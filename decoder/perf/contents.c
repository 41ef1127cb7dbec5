/* A perf.data file once it is loaded. */
#include "decoder/perf/contents.h"

static void destroy(struct bundle *bundle)
{
    struct perf_contents *contents = (struct perf_contents *)bundle;
    g_ptr_array_unref(contents->processes);
    names_finish(&contents->names);
    g_ptr_array_unref(contents->frames);
    g_array_unref(contents->notes);
    g_string_chunk_free(contents->payloads);
    tracepoints_destroy(contents->tracepoints);
    g_array_unref(contents->facts);
    g_ptr_array_unref(contents->warnings);
    g_free(contents);
}

struct perf_contents *perf_contents_create(void)
{
    struct perf_contents *contents = g_new(struct perf_contents, 1);
    *contents = (struct perf_contents){
        .bundle = {.destroy = destroy},
        .processes = g_ptr_array_new_with_free_func(perf_process_destroy),
        .frames = g_ptr_array_new_with_free_func(g_free),
        .notes = g_array_new(false, false, sizeof(struct marker_payload)),
        .payloads = g_string_chunk_new(65536),
        .tracepoints = tracepoints_create(),
        .facts = g_array_new(false, false, sizeof(struct fact)),
        .warnings = g_ptr_array_new_with_free_func(g_free),
    };
    names_init(&contents->names);
    return contents;
}

const char *perf_contents_keep(struct perf_contents *contents, const char *text)
{
    return names_text(&contents->names, names_intern(&contents->names, text));
}

void perf_contents_warn(struct perf_contents *contents, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(contents->warnings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

uint32_t perf_contents_add_note(struct perf_contents *contents, struct marker_payload note)
{
    if (note.tracepoint)
        note.payload = (const uint8_t *)g_string_chunk_insert_len(
            contents->payloads, (const char *)note.payload, note.payload_size);
    g_array_append_val(contents->notes, note);
    return contents->notes->len - 1;
}
