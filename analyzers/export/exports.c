/* To add an export: write an `exporter` as folded.c does, declare it in exports.h, give it a
 * constant in mmprof.h's enum mmprof_export_format, and list it in both arrays here. */
#include "analyzers/export/exports.h"

const char *const export_names[] = {"chrome", "firefox", "folded", "pprof", "stacks", "mm", NULL};

static const struct export_format formats[] = {
    [MMPROF_EXPORT_CHROME] = {"chrome", export_chrome, .has_timeline = true},
    [MMPROF_EXPORT_FIREFOX] = {"firefox", export_firefox, .has_timeline = true},
    [MMPROF_EXPORT_FOLDED] = {"folded", export_folded, .lacks_command_line = true},
    [MMPROF_EXPORT_PPROF] = {"pprof", export_pprof, .is_binary = true},
    [MMPROF_EXPORT_STACKS] = {"stacks", export_stack_rows, .lacks_command_line = true},
    [MMPROF_EXPORT_MM] = {"mm", export_mm, .is_binary = true},
    [MMPROF_EXPORT_FLAMEGRAPH] = {.write = export_flamegraph},
};

exporter *export_find(enum mmprof_export_format format, GError **error)
{
    if ((size_t)format < G_N_ELEMENTS(formats))
        return formats[format].write;
    error_set(error, EINVAL, "there is no export format %d", (int)format);
    return NULL;
}

const struct export_format *export_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_strcmp0(formats[i].name, name) == 0)
            return &formats[i];
    g_assert_not_reached();
}

bool export_run(exporter *export, struct inputs *inputs,
                const struct mmprof_export_options *options, FILE *file, GError **error)
{
    struct writer writer;
    writer_init(&writer, file);
    if (options->gzip)
        writer_compress(&writer);
    return writer_finish(&writer, export(inputs, options, &writer, error), error);
}
