/* Stores each text once, and hands events to the recorder. */
#include "tools/record/probes/writer.h"

#include "bpf/pairing.h"
#include "recorder/naming.h"

enum {
    POOL_SIZE = 2 << 20,
    /* Captured values may all differ, so the table of texts is emptied at this size. */
    MOST_REMEMBERED = 1 << 18
};

int writer_open(struct writer *writer, const char *folder, struct mmrec_options options,
                uint64_t origin)
{
    options.size = sizeof options;
    options.pool_size = POOL_SIZE;
    options.flags = MMREC_GIVEN_TIMES | MMREC_NO_FLUSHER | MMREC_PLAIN_WRITES;
    *writer = (struct writer){.origin = origin};
    int failure = mmrec_profiler_open_in(&writer->profiler, folder, &options);
    if (!failure)
        writer->strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return failure;
}

int writer_close(struct writer *writer)
{
    g_hash_table_unref(writer->strings);
    return mmrec_profiler_close(writer->profiler);
}

static mmrec_string intern(struct writer *writer, const char *text)
{
    mmrec_string id = GPOINTER_TO_SIZE(g_hash_table_lookup(writer->strings, text));
    if (id)
        return id;
    if (strstr(text, ARGUMENT_SEPARATOR)) {
        g_auto(GStrv) parts = g_strsplit(text, ARGUMENT_SEPARATOR, 0);
        guint count = g_strv_length(parts);
        mmrec_string *ids = g_new0(mmrec_string, count + 1);
        for (guint i = 0; i < count; i++)
            ids[i] = intern(writer, parts[i]);
        id = mmrec_string_with_arguments(writer->profiler, ids[0], ids + 1, count - 1);
        g_free(ids);
    } else {
        id = mmrec_string_create(writer->profiler, text);
    }
    if (g_hash_table_size(writer->strings) == MOST_REMEMBERED)
        g_hash_table_remove_all(writer->strings);
    g_hash_table_insert(writer->strings, g_strdup(text), GSIZE_TO_POINTER(id));
    return id;
}

void writer_add(struct writer *writer, const struct timed_event *timed)
{
    struct mmrec_profiler *profiler = writer->profiler;
    struct mmrec_event event = {intern(writer, timed->kind), intern(writer, timed->text),
                                timed->thread};
    uint64_t start = MAX(timed->start, writer->origin) - writer->origin;
    uint64_t end = MAX(timed->end, writer->origin) - writer->origin;
    if (timed->type == EVENT_VALUE)
        mmrec_record_integer(profiler, &event, timed->value,
                             timed->is_untimed ? MMREC_NO_TIME : start);
    else if (timed->type == EVENT_INSTANT)
        mmrec_record_instant(profiler, &event, start);
    else if (timed->is_unfinished)
        mmrec_record_unfinished(profiler, &event, start, end);
    else
        mmrec_record_interval(profiler, &event, start, end);
}
