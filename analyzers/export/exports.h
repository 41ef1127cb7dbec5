/* The outputs that are made straight from the inputs. Each reads them and writes to `writer`.
 * exports.c has the table of formats, and says how to add one. */
#ifndef ANALYZERS_EXPORT_EXPORTS_H
#define ANALYZERS_EXPORT_EXPORTS_H

#include "analyzers/mmprof.h"
#include "analyzers/text/writer.h"
#include "decoder/input/inputs.h"

typedef bool exporter(struct inputs *inputs, const struct mmprof_export_options *options,
                      struct writer *writer, GError **error);

exporter export_chrome;
exporter export_firefox;
exporter export_flamegraph;
exporter export_folded;
exporter export_mm;
exporter export_pprof;
exporter export_stack_rows;
exporter export_info_json;
exporter export_info_text;
exporter export_info_text_in_full;

struct export_format {
    const char *name; /* for `mmprof export --format`; NULL if the export has a verb of its own */
    exporter *write;
    bool has_timeline; /* takes --collapse-threads, --min-duration and --max-size */
    bool is_binary;
    bool lacks_command_line; /* has no place for --command-line */
};

/* The choices of `mmprof export --format`, in the order of its help, ended by NULL. */
extern const char *const export_names[];

/* `name` is one of export_names. */
const struct export_format *export_named(const char *name);
/* NULL, with *error set, if there is no such format. */
exporter *export_find(enum mmprof_export_format format, GError **error);

bool export_run(exporter *export, struct inputs *inputs,
                const struct mmprof_export_options *options, FILE *file, GError **error);

#endif
