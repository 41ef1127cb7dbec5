/* The sizes of artifacts, or their changes, with which a summary and a diff both end. */
#include "analyzers/measureme/artifacts.h"

#include "analyzers/measureme/notation.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"

static void add_cell(GString *out, const void *context, size_t row, size_t column)
{
    const struct artifact *artifact = &g_array_index((const GArray *)context, struct artifact, row);
    if (column == 0) {
        escape_terminal(out, artifact->label);
    } else {
        text_add_signed(out, artifact->size);
        text_add(out, " bytes");
    }
}

void artifacts_write(const GArray *artifacts, const char *heading, struct writer *writer)
{
    const char *headings[] = {"Item", heading};
    struct grid grid = {headings, G_N_ELEMENTS(headings), artifacts->len, add_cell, artifacts};
    grid_write(&grid, writer);
}

void artifacts_write_json(const GArray *artifacts, const char *key, struct writer *writer)
{
    text_add(writer->text, "\"artifact_sizes\":[");
    for (unsigned i = 0; i < artifacts->len; i++) {
        const struct artifact *artifact = &g_array_index(artifacts, struct artifact, i);
        text_add(writer->text, i ? ",{\"label\":" : "{\"label\":");
        escape_json(writer->text, artifact->label);
        g_string_append_printf(writer->text, ",\"%s\":%" G_GINT64_FORMAT "}", key, artifact->size);
        writer_advance(writer);
    }
    text_add(writer->text, "]");
}
