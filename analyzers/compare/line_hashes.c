/* Each line of the file is "FINGERPRINT NUMBER PATH". */
#include "analyzers/compare/line_hashes.h"

#include <inttypes.h>
#include <unistd.h>

#include "decoder/base/encoding.h"
#include "decoder/elf/regular_file.h"
#include "recorder/format/format.h"

enum {
    SIZE_LIMIT = 64 << 20
};

/* `key` is "NUMBER PATH". */
typedef void line_visitor(void *context, struct line_cost *line, const char *key);

static void visit_lines(const struct run *run, bool takes_fingerprints, line_visitor *visit,
                        void *context)
{
    g_autoptr(GString) key = g_string_new(NULL);
    for (unsigned number = 0; number < run->programs->len; number++) {
        struct function_costs *costs = run_program(run, number)->functions;
        for (unsigned index = 0; costs && index < costs->functions->len; index++) {
            const struct function_cost *function = function_costs_at(costs, index);
            if (takes_fingerprints)
                function_costs_take_fingerprints(costs, function);
            for (unsigned i = 0; i < function->lines->len; i++) {
                struct line_cost *line = function_cost_line(function, i);
                g_string_printf(key, "%" PRIu32 " %s", line->line, function->file);
                visit(context, line, key->str);
            }
        }
    }
}

static void add_line(void *text, struct line_cost *line, const char *key)
{
    if (line->fingerprint && !strchr(key, '\n'))
        g_string_append_printf(text, "%" PRIu32 " %s\n", line->fingerprint, key);
}

bool line_hashes_save(const struct run *run, const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, MM_LINE_HASHES, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GError) cause = NULL;
    visit_lines(run, true, add_line, text);
    return text->len == 0 || g_file_set_contents(path, text->str, (gssize)text->len, &cause) ||
           FAIL(error, EIO, "cannot write %s: %s", path, cause->message);
}

static void set_fingerprint(void *known, struct line_cost *line, const char *key)
{
    line->fingerprint = GPOINTER_TO_UINT(g_hash_table_lookup(known, key));
}

void line_hashes_load(const struct run *run, const char *folder)
{
    g_autofree char *path = g_build_filename(folder, MM_LINE_HASHES, NULL);
    const int descriptor = regular_file_open(path, NULL);
    if (descriptor < 0)
        return;
    g_autoptr(GString) text = encoding_read_text(descriptor, SIZE_LIMIT, NULL);
    close(descriptor);
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (char *rest = text ? text->str : NULL; rest;) {
        char *key = strsep(&rest, "\n");
        const char *digits = strsep(&key, " ");
        guint64 number;
        if (key && g_ascii_string_to_unsigned(digits, 10, 1, FINGERPRINT_LIMIT - 1, &number, NULL))
            g_hash_table_insert(known, key, GUINT_TO_POINTER((unsigned)number));
    }
    visit_lines(run, false, set_fingerprint, known);
}
