#include "analyzers/export/exports.h"

exporter *export_find(enum mmprof_export_format format, GError **error)
{
    static exporter *const exporters[] = {
        [MMPROF_EXPORT_CHROME] = export_chrome,
        [MMPROF_EXPORT_FOLDED] = export_folded,
        [MMPROF_EXPORT_FLAMEGRAPH] = export_flamegraph,
        [MMPROF_EXPORT_PPROF] = export_pprof,
        [MMPROF_EXPORT_MM] = export_mm,
        [MMPROF_EXPORT_FIREFOX] = export_firefox,
    };
    if ((size_t)format < G_N_ELEMENTS(exporters))
        return exporters[format];
    error_set(error, EINVAL, "there is no export format %d", (int)format);
    return NULL;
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
