#include "analyzers/export/firefox/firefox_tables.h"

#include "analyzers/export/firefox/firefox_json.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/json_writer.h"
#include "analyzers/text/text.h"
#include "recorder/format/format.h"

enum {
    CATEGORY_LIMIT = 200, /* The viewer keeps a category in a byte. */
    FIRST_SITE = 256,
};

static inline uint32_t intern_pair(struct pairs *pairs, uint32_t first, uint32_t second)
{
    uint32_t known = pair_map_find(&pairs->numbers, first, second);
    if (G_UNLIKELY(!known)) {
        const struct pair pair = {first, second};
        known = g_array_append_val(pairs->keys, pair)->len;
        pair_map_add(&pairs->numbers, first, second, known);
    }
    return known - 1;
}

void firefox_tables_init(struct firefox_tables *tables, const struct catalog *catalog)
{
    *tables = (struct firefox_tables){.catalog = catalog};
    names_init(&tables->strings);
    names_init(&tables->files);
    tables->libraries.keys = g_array_new(false, false, sizeof(struct pair));
    tables->sites = g_array_new(false, false, sizeof(struct frame_site));
    tables->site_numbers =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    tables->definitions = g_array_new(false, true, sizeof(struct function_definition));
    tables->functions.keys = g_array_new(false, false, sizeof(struct pair));
    tables->frames.keys = g_array_new(false, false, sizeof(struct pair));
    stack_table_init(&tables->stacks);
    tables->category_kinds = g_array_new(false, false, sizeof(uint32_t));
    tables->string_of_label = g_array_new(false, true, sizeof(uint32_t));
    tables->function_of_label = g_array_new(false, true, sizeof(uint32_t));
    tables->category_of_kind = g_array_new(false, true, sizeof(uint32_t));
    tables->stack_of_entry = g_array_new(false, true, sizeof(uint32_t));
    tables->pending_entries = g_array_new(false, false, sizeof(uint32_t));
}

static void finish_pairs(struct pairs *pairs)
{
    g_array_unref(pairs->keys);
    pair_map_clear(&pairs->numbers);
}

void firefox_tables_finish(struct firefox_tables *tables)
{
    names_finish(&tables->strings);
    names_finish(&tables->files);
    finish_pairs(&tables->libraries);
    g_array_unref(tables->sites);
    g_hash_table_destroy(tables->site_numbers);
    g_array_unref(tables->definitions);
    finish_pairs(&tables->functions);
    finish_pairs(&tables->frames);
    stack_table_finish(&tables->stacks);
    g_array_unref(tables->category_kinds);
    g_array_unref(tables->string_of_label);
    g_array_unref(tables->function_of_label);
    g_array_unref(tables->category_of_kind);
    g_array_unref(tables->stack_of_entry);
    g_array_unref(tables->pending_entries);
}

void firefox_tables_begin_profile(struct firefox_tables *tables)
{
    g_array_set_size(tables->stack_of_entry, 0);
}

static inline uint32_t *memo_at(GArray *memo, uint32_t index)
{
    if (G_UNLIKELY(index >= memo->len))
        g_array_set_size(memo, index + 1);
    return &g_array_index(memo, uint32_t, index);
}

uint32_t firefox_tables_string_of_label(struct firefox_tables *tables, uint32_t label)
{
    uint32_t *known = memo_at(tables->string_of_label, label);
    if (G_UNLIKELY(!*known))
        *known = names_intern(&tables->strings, names_text(&tables->catalog->labels, label)) + 1;
    return *known - 1;
}

uint32_t firefox_tables_category_of_kind(struct firefox_tables *tables, uint32_t kind)
{
    uint32_t *known = memo_at(tables->category_of_kind, kind);
    if (G_UNLIKELY(!*known))
        *known = tables->category_kinds->len < CATEGORY_LIMIT
                     ? FIRST_KIND_CATEGORY + g_array_append_val(tables->category_kinds, kind)->len
                     : CATEGORY_OTHER + 1;
    return *known - 1;
}

static inline uint32_t find_stack(struct firefox_tables *tables, uint32_t caller, uint32_t function,
                                  uint32_t site)
{
    return stack_table_intern(&tables->stacks, caller,
                              intern_pair(&tables->frames, function, site));
}

uint32_t firefox_tables_stack_of_scope(struct firefox_tables *tables, uint32_t caller,
                                       const struct event *event)
{
    uint32_t *known = memo_at(tables->function_of_label, event->label);
    if (G_UNLIKELY(!*known))
        *known = intern_pair(&tables->functions,
                             firefox_tables_string_of_label(tables, event->label), 0) +
                 1;
    return find_stack(tables, caller, *known - 1,
                      firefox_tables_category_of_kind(tables, event->kind));
}

static uint32_t find_library(struct firefox_tables *tables, const struct location *location)
{
    const uint32_t path = names_intern(&tables->strings, location->module);
    return intern_pair(
        &tables->libraries, path,
        names_intern(&tables->strings, location->build_id ? location->build_id : ""));
}

static uint32_t find_file(struct firefox_tables *tables, const struct source_frame *frame)
{
    return frame->file ? names_intern(&tables->files, frame->file) + 1 : 0;
}

static uint32_t find_function(struct firefox_tables *tables, const struct stack_entry *entry)
{
    const uint32_t library =
        entry->location->module ? find_library(tables, entry->location) + 1 : 0;
    const uint32_t function = intern_pair(
        &tables->functions, firefox_tables_string_of_label(tables, entry->label), library);
    g_array_set_size(tables->definitions, tables->functions.keys->len);
    struct function_definition *known =
        &g_array_index(tables->definitions, struct function_definition, function);
    if (!known->file || (!known->line && entry->frame->first_line))
        *known =
            (struct function_definition){find_file(tables, entry->frame), entry->frame->first_line};
    return function;
}

static uint32_t find_site(struct firefox_tables *tables, const struct stack_entry *entry)
{
    const struct location *location = entry->location;
    const bool is_unseen = g_str_equal(entry->frame->function, MM_FRAME_NOT_SAMPLED) ||
                           g_str_equal(entry->frame->function, MM_FRAME_CUT);
    const struct frame_site site = {
        is_unseen ? CATEGORY_OTHER : FIRST_CODE_CATEGORY + location->origin,
        /* The viewer has 31 bits for an address. */
        location->module && location->address <= INT32_MAX ? (uint32_t)location->address : 0,
        find_file(tables, entry->frame), entry->frame->line,
        location->frame_count - 1 - (uint32_t)(entry->frame - location->frames)};
    g_autoptr(GBytes) key = g_bytes_new(&site, sizeof site);
    uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(tables->site_numbers, key));
    if (!known) {
        known = g_array_append_val(tables->sites, site)->len;
        g_hash_table_insert(tables->site_numbers, g_steal_pointer(&key), GUINT_TO_POINTER(known));
    }
    return FIRST_SITE + known - 1;
}

uint32_t firefox_tables_stack_of_entry(struct firefox_tables *tables, const struct profile *profile,
                                       uint32_t entry)
{
    GArray *pending = tables->pending_entries;
    for (; entry != NO_STACK && !*memo_at(tables->stack_of_entry, entry);
         entry = profile_stack_entry(profile, entry)->caller)
        g_array_append_val(pending, entry);
    uint32_t stack = *memo_at(tables->stack_of_entry, entry);
    for (; pending->len; g_array_set_size(pending, pending->len - 1)) {
        entry = g_array_index(pending, uint32_t, pending->len - 1);
        const struct stack_entry *frame = profile_stack_entry(profile, entry);
        const uint32_t function = find_function(tables, frame);
        stack = find_stack(tables, stack, function, find_site(tables, frame));
        *memo_at(tables->stack_of_entry, entry) = stack;
    }
    return stack;
}

struct frame_site firefox_tables_site_of_frame(const struct firefox_tables *tables, uint32_t frame)
{
    const uint32_t site = pairs_at(&tables->frames, frame).second;
    return site < FIRST_SITE ? (struct frame_site){.category = site}
                             : g_array_index(tables->sites, struct frame_site, site - FIRST_SITE);
}

void firefox_tables_add_stack(GString *out, uint32_t stack)
{
    if (stack == NO_STACK)
        text_add(out, "null");
    else
        text_add_unsigned(out, stack - 1);
}

/* The tables as JSON. */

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
    int64_t (*cell)(const struct firefox_tables *tables, uint32_t row);
};

static int64_t null_if_zero(uint32_t number, int64_t offset)
{
    return number ? number + offset : NULL_CELL;
}

static int64_t stack_prefix(const struct firefox_tables *tables, uint32_t row)
{
    return null_if_zero(stack_table_parent(&tables->stacks, row + 1), -1);
}

static int64_t stack_frame(const struct firefox_tables *tables, uint32_t row)
{
    return stack_table_frame(&tables->stacks, row + 1);
}

static int64_t frame_function(const struct firefox_tables *tables, uint32_t row)
{
    return pairs_at(&tables->frames, row).first;
}

static int64_t frame_category(const struct firefox_tables *tables, uint32_t row)
{
    return firefox_tables_site_of_frame(tables, row).category;
}

static int64_t frame_address(const struct firefox_tables *tables, uint32_t row)
{
    const int64_t address = firefox_tables_site_of_frame(tables, row).address;
    return address ? address : -1;
}

static int64_t frame_inline_depth(const struct firefox_tables *tables, uint32_t row)
{
    return firefox_tables_site_of_frame(tables, row).inline_depth;
}

static struct function_definition definition_of(const struct firefox_tables *tables,
                                                uint32_t function)
{
    return function < tables->definitions->len
               ? g_array_index(tables->definitions, struct function_definition, function)
               : (struct function_definition){0};
}

/* The viewer would look a line of another file up in the function's own. */
static int64_t frame_line(const struct firefox_tables *tables, uint32_t row)
{
    const struct frame_site site = firefox_tables_site_of_frame(tables, row);
    const uint32_t file = definition_of(tables, pairs_at(&tables->frames, row).first).file;
    return null_if_zero(site.file == file ? site.line : 0, 0);
}

static int64_t function_name(const struct firefox_tables *tables, uint32_t row)
{
    return pairs_at(&tables->functions, row).first;
}

static int64_t function_resource(const struct firefox_tables *tables, uint32_t row)
{
    return (int64_t)pairs_at(&tables->functions, row).second - 1;
}

static int64_t function_source(const struct firefox_tables *tables, uint32_t row)
{
    return null_if_zero(definition_of(tables, row).file, -1);
}

static int64_t function_line(const struct firefox_tables *tables, uint32_t row)
{
    return null_if_zero(definition_of(tables, row).line, 0);
}

/* Begins a table of `length` rows. `columns` end with one that has no key. */
static void begin_number_table(const struct firefox_tables *tables, struct writer *writer,
                               const char *key, uint32_t length,
                               const struct number_column *columns)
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

static void write_resources(struct firefox_tables *tables, struct writer *writer)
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

static void write_sources(struct firefox_tables *tables, struct writer *writer)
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

/* The viewer needs the table, and nothing refers to it. */
static void write_native_symbols(struct writer *writer)
{
    begin_table(writer, "nativeSymbols", 0);
    struct json_writer json = continue_object(writer->text);
    add_empty_array(&json, "libIndex");
    add_empty_array(&json, "address");
    add_empty_array(&json, "name");
    add_empty_array(&json, "functionSize");
    json_writer_end(&json, '}');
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

static void write_libraries(const struct firefox_tables *tables, struct writer *writer)
{
    begin_column(writer, "libs");
    for (uint32_t row = 0; row < tables->libraries.keys->len; row++) {
        const char *path = names_text(&tables->strings, pairs_at(&tables->libraries, row).first);
        const char *id = names_text(&tables->strings, pairs_at(&tables->libraries, row).second);
        g_autofree char *name = g_path_get_basename(path);
        g_autofree char *breakpad_id = make_breakpad_id(id);
        struct json_writer json = {.out = begin_cell(writer, row), .is_compact = true};
        json_writer_begin(&json, NULL, '{');
        json_writer_text(&json, "arch", "");
        json_writer_text(&json, "codeId", *id ? id : NULL);
        json_writer_text(&json, "name", name);
        json_writer_text(&json, "debugName", name);
        json_writer_text(&json, "path", path);
        json_writer_text(&json, "debugPath", path);
        json_writer_text(&json, "breakpadId", breakpad_id);
        json_writer_end(&json, '}');
    }
    end_column(writer);
}

void firefox_tables_write(struct firefox_tables *tables, struct writer *writer)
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
    write_native_symbols(writer);
    begin_column(writer, "stringArray");
    for (uint32_t row = 0; row < names_count(&tables->strings); row++)
        escape_json(begin_cell(writer, row), names_text(&tables->strings, row));
    text_add(writer->text, "]}");
    write_libraries(tables, writer);
}

static void add_category(GString *out, const char *name, const char *colour)
{
    struct json_writer json = {.out = out, .is_compact = true};
    json_writer_begin(&json, NULL, '{');
    json_writer_text(&json, "name", name);
    json_writer_text(&json, "color", colour);
    json_writer_begin(&json, "subcategories", '[');
    json_writer_text(&json, NULL, "Other");
    json_writer_end(&json, ']');
    json_writer_end(&json, '}');
}

void firefox_tables_write_categories(const struct firefox_tables *tables, struct writer *writer)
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
