/* The tables that all threads of a Firefox profile share. */
#include "analyzers/export/firefox_tables.h"

#include "analyzers/escape.h"
#include "analyzers/export/firefox_json.h"

enum {
    CATEGORY_LIMIT = 200 /* The viewer keeps a category in a byte. */
};

struct pair {
    uint32_t first;
    uint32_t second;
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

void tables_init(struct tables *tables, const struct catalog *catalog)
{
    *tables = (struct tables){.catalog = catalog};
    names_init(&tables->strings);
    names_init(&tables->modules);
    tables->functions.keys = g_array_new(false, false, sizeof(struct pair));
    tables->frames.keys = g_array_new(false, false, sizeof(struct pair));
    tables->stacks.keys = g_array_new(false, false, sizeof(struct pair));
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

void tables_finish(struct tables *tables)
{
    names_finish(&tables->strings);
    names_finish(&tables->modules);
    finish_pairs(&tables->functions);
    finish_pairs(&tables->frames);
    finish_pairs(&tables->stacks);
    g_array_unref(tables->category_kinds);
    g_array_unref(tables->string_of_label);
    g_array_unref(tables->function_of_label);
    g_array_unref(tables->category_of_kind);
    g_array_unref(tables->stack_of_entry);
    g_array_unref(tables->pending_entries);
}

void tables_begin_profile(struct tables *tables)
{
    g_array_set_size(tables->stack_of_entry, 0);
}

static inline uint32_t *memo_at(GArray *memo, uint32_t index)
{
    if (G_UNLIKELY(index >= memo->len))
        g_array_set_size(memo, index + 1);
    return &g_array_index(memo, uint32_t, index);
}

uint32_t tables_string_of_label(struct tables *tables, uint32_t label)
{
    uint32_t *known = memo_at(tables->string_of_label, label);
    if (G_UNLIKELY(!*known))
        *known = names_intern(&tables->strings, names_text(&tables->catalog->labels, label)) + 1;
    return *known - 1;
}

uint32_t tables_category_of_kind(struct tables *tables, uint32_t kind)
{
    uint32_t *known = memo_at(tables->category_of_kind, kind);
    if (G_UNLIKELY(!*known))
        *known = tables->category_kinds->len < CATEGORY_LIMIT
                     ? FIRST_KIND_CATEGORY + g_array_append_val(tables->category_kinds, kind)->len
                     : CATEGORY_OTHER + 1;
    return *known - 1;
}

static inline uint32_t find_stack(struct tables *tables, uint32_t caller, uint32_t function,
                                  uint32_t category)
{
    return intern_pair(&tables->stacks, caller, intern_pair(&tables->frames, function, category)) +
           1;
}

uint32_t tables_stack_of_scope(struct tables *tables, uint32_t caller, const struct event *event)
{
    uint32_t *known = memo_at(tables->function_of_label, event->label);
    if (G_UNLIKELY(!*known))
        *known =
            intern_pair(&tables->functions, tables_string_of_label(tables, event->label), 0) + 1;
    return find_stack(tables, caller, *known - 1, tables_category_of_kind(tables, event->kind));
}

static uint32_t find_function(struct tables *tables, const struct stack_entry *entry)
{
    g_autofree char *module =
        entry->location->module ? g_utf8_make_valid(entry->location->module, -1) : NULL;
    return intern_pair(&tables->functions, tables_string_of_label(tables, entry->label),
                       module ? names_intern(&tables->modules, module) + 1 : 0);
}

uint32_t tables_stack_of_entry(struct tables *tables, const struct profile *profile, uint32_t entry)
{
    GArray *pending = tables->pending_entries;
    for (; entry != NO_STACK && !*memo_at(tables->stack_of_entry, entry);
         entry = profile_stack_entry(profile, entry)->caller)
        g_array_append_val(pending, entry);
    uint32_t stack = *memo_at(tables->stack_of_entry, entry);
    for (; pending->len; g_array_set_size(pending, pending->len - 1)) {
        entry = g_array_index(pending, uint32_t, pending->len - 1);
        const struct stack_entry *frame = profile_stack_entry(profile, entry);
        stack = find_stack(tables, stack, find_function(tables, frame),
                           FIRST_CODE_CATEGORY + frame->location->origin);
        *memo_at(tables->stack_of_entry, entry) = stack;
    }
    return stack;
}

void tables_add_stack(GString *out, uint32_t stack)
{
    if (stack == NO_STACK)
        text_add(out, "null");
    else
        text_add_unsigned(out, stack - 1);
}

static void write_constant(struct writer *writer, const char *key, size_t length, const char *value)
{
    begin_column(writer, key);
    for (size_t row = 0; row < length; row++)
        text_add(begin_cell(writer, row), value);
    end_column(writer);
}

static void add_number(GString *out, uint32_t number)
{
    text_add_unsigned(out, number);
}

static void add_resource(GString *out, uint32_t module)
{
    text_add_signed(out, (int64_t)module - 1);
}

/* The two halves of some pairs, as two columns of a new table. */
static void begin_pairs(struct writer *writer, const struct pairs *pairs, const char *const keys[3],
                        void (*add_first)(GString *, uint32_t),
                        void (*add_second)(GString *, uint32_t))
{
    begin_table(writer, keys[0], pairs->keys->len);
    begin_column(writer, keys[1]);
    for (uint32_t row = 0; row < pairs->keys->len; row++)
        add_first(begin_cell(writer, row), g_array_index(pairs->keys, struct pair, row).first);
    end_column(writer);
    begin_column(writer, keys[2]);
    for (uint32_t row = 0; row < pairs->keys->len; row++)
        add_second(begin_cell(writer, row), g_array_index(pairs->keys, struct pair, row).second);
    end_column(writer);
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
    const uint32_t count = names_count(&tables->modules);
    begin_table(writer, "resourceTable", count);
    begin_column(writer, "lib");
    for (uint32_t row = 0; row < count; row++)
        text_add_unsigned(begin_cell(writer, row), row);
    end_column(writer);
    begin_column(writer, "name");
    for (uint32_t row = 0; row < count; row++) {
        g_autofree char *name = g_path_get_basename(names_text(&tables->modules, row));
        text_add_unsigned(begin_cell(writer, row), names_intern(&tables->strings, name));
    }
    end_column(writer);
    end_table(writer, count, (const char *const[]){"host", "null", "type", "1", NULL});
}

static void write_libraries(const struct tables *tables, struct writer *writer)
{
    begin_column(writer, "libs");
    for (uint32_t row = 0; row < names_count(&tables->modules); row++) {
        const char *path = names_text(&tables->modules, row);
        g_autofree char *name = g_path_get_basename(path);
        const char *const members[][2] = {
            {"name", name}, {"debugName", name}, {"path", path}, {"debugPath", path}};
        GString *out = begin_cell(writer, row);
        text_add(out, "{\"arch\":\"\",\"breakpadId\":\"\",\"codeId\":null");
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
    text_add(writer->text, ",\n\"shared\":{");
    begin_pairs(writer, &tables->stacks, (const char *const[]){"stackTable", "prefix", "frame"},
                tables_add_stack, add_number);
    text_add(writer->text, "},\n");
    begin_pairs(writer, &tables->frames, (const char *const[]){"frameTable", "func", "category"},
                add_number, add_number);
    end_table(writer, tables->frames.keys->len,
              (const char *const[]){"subcategory", "0", "address", "-1", "inlineDepth", "0",
                                    "nativeSymbol", "null", "innerWindowID", "null", "line", "null",
                                    "column", "null", NULL});
    begin_pairs(writer, &tables->functions, (const char *const[]){"funcTable", "name", "resource"},
                add_number, add_resource);
    end_table(writer, tables->functions.keys->len,
              (const char *const[]){"isJS", "false", "relevantForJS", "false", "source", "null",
                                    "lineNumber", "null", "columnNumber", "null", NULL});
    write_resources(tables, writer);
    text_add(writer->text, "\"nativeSymbols\":{\"length\":0,\"libIndex\":[],\"address\":[],"
                           "\"name\":[],\"functionSize\":[]},\n"
                           "\"sources\":{\"length\":0,\"id\":[],\"filename\":[],\"startLine\":[],"
                           "\"startColumn\":[],\"sourceMapURL\":[]}");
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
