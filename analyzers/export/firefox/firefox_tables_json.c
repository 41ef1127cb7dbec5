/* Writes the tables that all threads of a Firefox profile share. */
#include "analyzers/export/firefox/firefox_json.h"
#include "analyzers/export/firefox/firefox_tables.h"
#include "analyzers/text/escape.h"

enum {
    BREAKPAD_DIGITS = 32
};

static void write_constant(struct writer *writer, const char *key, size_t length, const char *value)
{
    begin_column(writer, key);
    for (size_t row = 0; row < length; row++)
        text_add(begin_cell(writer, row), value);
    end_column(writer);
}

#define NULL_CELL INT64_MIN

struct number_column {
    const char *key;
    int64_t (*cell)(const struct tables *tables, uint32_t row);
};

static int64_t null_if_zero(uint32_t number, int64_t offset)
{
    return number ? number + offset : NULL_CELL;
}

static int64_t stack_prefix(const struct tables *tables, uint32_t row)
{
    return null_if_zero(stack_table_parent(&tables->stacks, row + 1), -1);
}

static int64_t stack_frame(const struct tables *tables, uint32_t row)
{
    return stack_table_frame(&tables->stacks, row + 1);
}

static int64_t frame_function(const struct tables *tables, uint32_t row)
{
    return pairs_at(&tables->frames, row).first;
}

static int64_t frame_category(const struct tables *tables, uint32_t row)
{
    return tables_site_of_frame(tables, row).category;
}

static int64_t frame_address(const struct tables *tables, uint32_t row)
{
    const int64_t address = tables_site_of_frame(tables, row).address;
    return address ? address : -1;
}

static int64_t frame_inline_depth(const struct tables *tables, uint32_t row)
{
    return tables_site_of_frame(tables, row).inline_depth;
}

static struct definition definition_of(const struct tables *tables, uint32_t function)
{
    return function < tables->definitions->len
               ? g_array_index(tables->definitions, struct definition, function)
               : (struct definition){0};
}

/* The viewer would look a line of another file up in the function's own. */
static int64_t frame_line(const struct tables *tables, uint32_t row)
{
    const struct site site = tables_site_of_frame(tables, row);
    const uint32_t file = definition_of(tables, pairs_at(&tables->frames, row).first).file;
    return null_if_zero(site.file == file ? site.line : 0, 0);
}

static int64_t function_name(const struct tables *tables, uint32_t row)
{
    return pairs_at(&tables->functions, row).first;
}

static int64_t function_resource(const struct tables *tables, uint32_t row)
{
    return (int64_t)pairs_at(&tables->functions, row).second - 1;
}

static int64_t function_source(const struct tables *tables, uint32_t row)
{
    return null_if_zero(definition_of(tables, row).file, -1);
}

static int64_t function_line(const struct tables *tables, uint32_t row)
{
    return null_if_zero(definition_of(tables, row).line, 0);
}

/* Begins a table of `length` rows. `columns` end with one that has no key. */
static void begin_number_table(const struct tables *tables, struct writer *writer, const char *key,
                               uint32_t length, const struct number_column *columns)
{
    begin_table(writer, key, length);
    for (; columns->key; columns++) {
        begin_column(writer, columns->key);
        for (uint32_t row = 0; row < length; row++) {
            const int64_t number = columns->cell(tables, row);
            if (number == NULL_CELL)
                text_add(begin_cell(writer, row), "null");
            else
                text_add_signed(begin_cell(writer, row), number);
        }
        end_column(writer);
    }
}

/* `constants` are keys and values in turn, ended by NULL. */
static void end_table(struct writer *writer, size_t length, const char *const *constants)
{
    for (; *constants; constants += 2)
        write_constant(writer, constants[0], length, constants[1]);
    text_add(writer->text, "},\n");
}

static void write_resources(struct tables *tables, struct writer *writer)
{
    const uint32_t count = tables->libraries.keys->len;
    begin_table(writer, "resourceTable", count);
    begin_column(writer, "lib");
    for (uint32_t row = 0; row < count; row++)
        text_add_unsigned(begin_cell(writer, row), row);
    end_column(writer);
    begin_column(writer, "name");
    for (uint32_t row = 0; row < count; row++) {
        g_autofree char *name = g_path_get_basename(
            names_text(&tables->strings, pairs_at(&tables->libraries, row).first));
        text_add_unsigned(begin_cell(writer, row), names_intern(&tables->strings, name));
    }
    end_column(writer);
    end_table(writer, count, (const char *const[]){"host", "null", "type", "1", NULL});
}

static void write_sources(struct tables *tables, struct writer *writer)
{
    const uint32_t count = names_count(&tables->files);
    begin_table(writer, "sources", count);
    begin_column(writer, "filename");
    for (uint32_t row = 0; row < count; row++)
        text_add_unsigned(begin_cell(writer, row),
                          names_intern(&tables->strings, names_text(&tables->files, row)));
    end_column(writer);
    end_table(writer, count,
              (const char *const[]){"id", "null", "startLine", "1", "startColumn", "1",
                                    "sourceMapURL", "null", NULL});
}

/* Breakpad reads the first 16 bytes of a build id as a little-endian GUID, and adds an age of 0. */
static char *make_breakpad_id(const char *build_id)
{
    static const uint8_t order[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    const size_t length = strspn(build_id, "0123456789abcdefABCDEF");
    char *id = g_strnfill(length ? BREAKPAD_DIGITS + 1 : 0, '0');
    for (size_t i = 0; i < BREAKPAD_DIGITS; i++) {
        const size_t from = (size_t)order[i / 2] * 2 + i % 2;
        if (from < length)
            id[i] = g_ascii_toupper(build_id[from]);
    }
    return id;
}

static void write_libraries(const struct tables *tables, struct writer *writer)
{
    begin_column(writer, "libs");
    for (uint32_t row = 0; row < tables->libraries.keys->len; row++) {
        const char *path = names_text(&tables->strings, pairs_at(&tables->libraries, row).first);
        const char *id = names_text(&tables->strings, pairs_at(&tables->libraries, row).second);
        g_autofree char *name = g_path_get_basename(path);
        g_autofree char *breakpad_id = make_breakpad_id(id);
        const char *const members[][2] = {{"name", name},
                                          {"debugName", name},
                                          {"path", path},
                                          {"debugPath", path},
                                          {"breakpadId", breakpad_id}};
        GString *out = begin_cell(writer, row);
        text_add(out, "{\"arch\":\"\",\"codeId\":");
        if (*id)
            escape_json(out, id);
        else
            text_add(out, "null");
        for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
            g_string_append_printf(out, ",\"%s\":", members[i][0]);
            escape_json(out, members[i][1]);
        }
        text_add(out, "}");
    }
    end_column(writer);
}

void tables_write(struct tables *tables, struct writer *writer)
{
    static const struct number_column stack_columns[] = {
        {"prefix", stack_prefix}, {"frame", stack_frame}, {0}};
    static const struct number_column frame_columns[] = {
        {"func", frame_function},   {"category", frame_category},
        {"address", frame_address}, {"inlineDepth", frame_inline_depth},
        {"line", frame_line},       {0}};
    static const struct number_column function_columns[] = {{"name", function_name},
                                                            {"resource", function_resource},
                                                            {"source", function_source},
                                                            {"lineNumber", function_line},
                                                            {0}};
    text_add(writer->text, ",\n\"shared\":{");
    begin_number_table(tables, writer, "stackTable", tables->stacks.last, stack_columns);
    text_add(writer->text, "},\n");
    begin_number_table(tables, writer, "frameTable", tables->frames.keys->len, frame_columns);
    end_table(writer, tables->frames.keys->len,
              (const char *const[]){"subcategory", "0", "nativeSymbol", "null", "innerWindowID",
                                    "null", "column", "null", NULL});
    begin_number_table(tables, writer, "funcTable", tables->functions.keys->len, function_columns);
    end_table(writer, tables->functions.keys->len,
              (const char *const[]){"isJS", "false", "relevantForJS", "false", "columnNumber",
                                    "null", NULL});
    write_resources(tables, writer);
    write_sources(tables, writer);
    text_add(writer->text, "\"nativeSymbols\":{\"length\":0,\"libIndex\":[],\"address\":[],"
                           "\"name\":[],\"functionSize\":[]}");
    begin_column(writer, "stringArray");
    for (uint32_t row = 0; row < names_count(&tables->strings); row++)
        escape_json(begin_cell(writer, row), names_text(&tables->strings, row));
    text_add(writer->text, "]}");
    write_libraries(tables, writer);
}

static void add_category(GString *out, const char *name, const char *colour)
{
    text_add(out, "{\"name\":");
    escape_json(out, name);
    g_string_append_printf(out, ",\"color\":\"%s\",\"subcategories\":[\"Other\"]}", colour);
}

void tables_write_categories(const struct tables *tables, struct writer *writer)
{
    static const char *const fixed[FIRST_KIND_CATEGORY][2] = {
        [CATEGORY_OTHER] = {"Other", "grey"},
        [CATEGORY_RECORDING] = {"Recording", "red"},
        [FIRST_CODE_CATEGORY + CODE_OF_USER] = {"User", "yellow"},
        [FIRST_CODE_CATEGORY + CODE_OF_KERNEL] = {"Kernel", "orange"},
        [FIRST_CODE_CATEGORY + CODE_OF_JIT] = {"JIT", "green"},
        [FIRST_CODE_CATEGORY + CODE_OF_WAIT] = {"Wait", "lightblue"},
        [FIRST_CODE_CATEGORY + CODE_OF_SCOPE] = {"Open scope", "blue"},
    };
    static const char *const colours[] = {"blue", "purple", "lightblue", "brown", "magenta"};
    begin_column(writer, "categories");
    for (size_t row = 0; row < FIRST_KIND_CATEGORY; row++)
        add_category(begin_cell(writer, row), fixed[row][0], fixed[row][1]);
    for (unsigned i = 0; i < tables->category_kinds->len; i++) {
        const uint32_t kind = g_array_index(tables->category_kinds, uint32_t, i);
        add_category(begin_cell(writer, FIRST_KIND_CATEGORY + i),
                     names_text(&tables->catalog->kind_names, kind),
                     colours[i % G_N_ELEMENTS(colours)]);
    }
    end_column(writer);
}
