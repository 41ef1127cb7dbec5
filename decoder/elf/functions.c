/* Gathers function symbols, merges those at one address, and gives cold parts to their parents. */
#include "decoder/elf/functions.h"

#include "decoder/base/hash.h"
#include "decoder/base/word.h"
#include "decoder/demangle/demangle.h"

struct symbol {
    struct code_range code;
    const char *name; /* in the file; see keep_name() */
    uint32_t length;  /* without a version, or a cold part's suffix */
    unsigned source;  /* tells apart the static functions of different source files; 0 if global */
    uint32_t obscurity;
    bool is_ifunc;
};

struct cold_owner {
    struct code_range code; /* first, as in struct function, for code_ranges_find() */
    struct function *function;
};

struct symbol_collector {
    const struct binary *binary;
    GArray *symbols;
    GArray *cold_symbols;
    unsigned source;
};

/* Where ".cold" or ".cold.N" ends a name, or NULL. */
static const char *find_cold_suffix(const char *name)
{
    const char *suffix = strstr(name, ".cold");
    const char *rest = suffix ? suffix + strlen(".cold") : NULL;
    return rest && (!*rest || (*rest == '.' && g_ascii_isdigit(rest[1]))) ? suffix : NULL;
}

/* Low for the name that a programmer would know: malloc before __libc_malloc. */
static uint32_t rate_obscurity(const char *name, size_t length, bool is_local)
{
    /* The vdso also has its functions under libc's names, by which the two would count as one. */
    if (g_str_has_prefix(name, "__vdso_"))
        return 0;
    size_t underscores = 0;
    while (name[underscores] == '_' && underscores < 255)
        underscores++;
    return (uint32_t)((size_t)is_local << 24 | underscores << 16 | MIN(length, 0xffff));
}

static void gather(void *context, const char *name, const GElf_Sym *entry)
{
    struct symbol_collector *collector = context;
    unsigned type = GELF_ST_TYPE(entry->st_info);
    collector->source += type == STT_FILE;
    struct symbol symbol = {
        .code = {.address = entry->st_value, .size = entry->st_size},
        .is_ifunc = type == STT_GNU_IFUNC,
    };
    if ((type != STT_FUNC && !symbol.is_ifunc) || entry->st_shndx == SHN_UNDEF || !*name ||
        !binary_address_to_offset(collector->binary, entry->st_value, &symbol.code.offset))
        return;
    const size_t length = (size_t)(strchrnul(name, '@') - name);
    const bool is_local = GELF_ST_BIND(entry->st_info) == STB_LOCAL;
    const char *cold_suffix = find_cold_suffix(name);
    symbol.name = name;
    symbol.length = (uint32_t)(cold_suffix ? (size_t)(cold_suffix - name) : length);
    symbol.source = is_local ? collector->source : 0;
    symbol.obscurity = rate_obscurity(name, length, is_local);
    g_array_append_vals(cold_suffix ? collector->cold_symbols : collector->symbols, &symbol, 1);
}

static int compare_names(const struct symbol *left, const struct symbol *right)
{
    const int order = memcmp(left->name, right->name, MIN(left->length, right->length));
    return order ? order : (left->length > right->length) - (left->length < right->length);
}

static int compare_symbols(const void *left_pointer, const void *right_pointer)
{
    const struct symbol *left = left_pointer, *right = right_pointer;
    if (left->code.address != right->code.address)
        return left->code.address < right->code.address ? -1 : 1;
    if (left->obscurity != right->obscurity)
        return left->obscurity < right->obscurity ? -1 : 1;
    return compare_names(left, right);
}

static const char *keep_name(struct functions *functions, const struct symbol *symbol)
{
    if (functions->is_in_place && !symbol->name[symbol->length])
        return symbol->name;
    return g_string_chunk_insert_len(functions->symbols, symbol->name, symbol->length);
}

static void add_alias(struct function *function, const struct symbol *symbol)
{
    g_autofree char *name = g_strndup(symbol->name, symbol->length);
    if (strcmp(function->symbol, name) == 0)
        return;
    if (!function->aliases)
        function->aliases = g_ptr_array_new_with_free_func(g_free);
    if (!g_ptr_array_find_with_equal_func(function->aliases, name, g_str_equal, NULL))
        g_ptr_array_add(function->aliases, g_steal_pointer(&name));
}

static void merge_symbols(struct functions *functions, GArray *symbols)
{
    g_array_sort(symbols, compare_symbols);
    functions->items = g_new0(struct function, symbols->len + 1);
    struct function *last = NULL;
    for (guint i = 0; i < symbols->len; i++) {
        const struct symbol *symbol = &g_array_index(symbols, struct symbol, i);
        if (!last || last->code.address != symbol->code.address) {
            last = &functions->items[functions->count++];
            *last = (struct function){.code = symbol->code, .symbol = keep_name(functions, symbol)};
        } else {
            add_alias(last, symbol);
        }
        last->code.size = MAX(last->code.size, symbol->code.size);
        if (symbol->is_ifunc && !last->is_ifunc)
            last->picked = keep_name(functions, symbol);
        last->is_ifunc |= symbol->is_ifunc;
    }
}

/* A word at a time: after BOLT, rustc has cold parts, and 20 MB of names to look up. */
static guint hash_name(const void *pointer)
{
    const struct symbol *symbol = pointer;
    uint64_t hash = 0;
    size_t at = 0;
    for (; at + WORD_SIZE <= symbol->length; at += WORD_SIZE)
        hash = hash * 31 + word_load(symbol->name + at);
    for (; at < symbol->length; at++)
        hash = hash * 31 + (uint8_t)symbol->name[at];
    return (guint)hash_to_bits(hash ^ hash >> 32, 32);
}

static gboolean have_same_name(const void *left, const void *right)
{
    return compare_names(left, right) == 0;
}

/* A parent is in its part's source file. Failing that it is global, or was until it was linked,
 * which puts it after the symbols of all source files. */
static const struct symbol *find_parent(GHashTable *by_name, const struct symbol *part)
{
    const struct symbol *best = NULL;
    const GSList *namesakes = g_hash_table_lookup(by_name, part);
    for (const GSList *link = namesakes->next; link; link = link->next) {
        const struct symbol *symbol = link->data;
        if (symbol->source == part->source)
            return symbol;
        if (!best || !symbol->source || (best->source && symbol->source > best->source))
            best = symbol;
    }
    return best;
}

static void free_list(void *list)
{
    g_slist_free(list);
}

static void tie_cold_parts(struct functions *functions, GArray *symbols, GArray *parts)
{
    g_autoptr(GHashTable) by_name =
        g_hash_table_new_full(hash_name, have_same_name, NULL, free_list);
    g_array_sort(parts, compare_symbols);
    /* Few functions have cold parts, so only their names get lists. Each starts with a blank. */
    for (guint i = 0; i < parts->len; i++)
        g_hash_table_insert(by_name, &g_array_index(parts, struct symbol, i), g_slist_alloc());
    for (guint i = 0; parts->len && i < symbols->len; i++) {
        struct symbol *symbol = &g_array_index(symbols, struct symbol, i);
        GSList *namesakes = g_hash_table_lookup(by_name, symbol);
        if (namesakes)
            namesakes->next = g_slist_prepend(namesakes->next, symbol);
    }
    for (guint i = 0; i < parts->len; i++) {
        const struct symbol *part = &g_array_index(parts, struct symbol, i);
        const struct symbol *parent = find_parent(by_name, part);
        struct cold_owner owner = {part->code,
                                   parent ? functions_find(functions, parent->code.address) : NULL};
        if (!owner.function || functions_find(functions, part->code.address))
            continue;
        g_array_append_val(functions->cold_owners, owner);
        if (functions->is_in_place)
            continue;
        if (!owner.function->cold_parts)
            owner.function->cold_parts = g_array_new(FALSE, FALSE, sizeof part->code);
        g_array_append_val(owner.function->cold_parts, owner.code);
    }
}

static struct functions *read_functions(const struct binary *binary, bool is_in_place)
{
    struct functions *functions = g_new0(struct functions, 1);
    functions->symbols = g_string_chunk_new(1 << 16);
    functions->cold_owners = g_array_new(FALSE, FALSE, sizeof(struct cold_owner));
    g_autoptr(GArray) symbols = g_array_new(FALSE, FALSE, sizeof(struct symbol));
    g_autoptr(GArray) cold_symbols = g_array_new(FALSE, FALSE, sizeof(struct symbol));
    struct symbol_collector collector = {binary, symbols, cold_symbols, 1};
    struct binary *mini = NULL;

    if (!binary_visit_symbols(binary, SHT_SYMTAB, gather, &collector)) {
        const struct binary *debug_file = binary_debug_file(binary);
        mini = debug_file ? NULL : binary_open_mini_debug_file(binary);
        if (debug_file || mini)
            binary_visit_symbols(mini ? mini : debug_file, SHT_SYMTAB, gather, &collector);
    }
    binary_visit_symbols(binary, SHT_DYNSYM, gather, &collector);
    functions->is_in_place = is_in_place && !mini;
    merge_symbols(functions, symbols);
    tie_cold_parts(functions, symbols, cold_symbols);
    binary_close(mini);
    return functions;
}

struct functions *functions_read(const struct binary *binary)
{
    return read_functions(binary, false);
}

struct functions *functions_read_in_place(const struct binary *binary)
{
    return read_functions(binary, true);
}

void functions_free(struct functions *functions)
{
    if (!functions)
        return;
    for (size_t i = 0; i < functions->count; i++) {
        struct function *function = &functions->items[i];
        if (function->aliases)
            g_ptr_array_unref(function->aliases);
        if (function->cold_parts)
            g_array_unref(function->cold_parts);
        g_free(function->name);
    }
    g_free(functions->items);
    g_array_unref(functions->cold_owners);
    g_string_chunk_free(functions->symbols);
    g_free(functions);
}

static int compare_ranges(const void *left_pointer, const void *right_pointer)
{
    const struct code_range *left = left_pointer, *right = right_pointer;
    return (left->address > right->address) - (left->address < right->address);
}

void code_ranges_sort(GArray *items)
{
    g_array_sort(items, compare_ranges);
}

static size_t count_started(const void *items, size_t count, size_t item_size, uint64_t address)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const struct code_range *range = (const void *)((const char *)items + middle * item_size);
        if (range->address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void *code_ranges_find(void *items, size_t count, size_t item_size, uint64_t address)
{
    const size_t started = count_started(items, count, item_size, address);
    struct code_range *last = started ? (void *)((char *)items + (started - 1) * item_size) : NULL;
    return last && address - last->address < MAX(last->size, 1) ? last : NULL;
}

void code_ranges_limit(const void *items, size_t count, size_t item_size, uint64_t address,
                       uint64_t *end)
{
    const size_t started = count_started(items, count, item_size, address);
    for (size_t i = started - (started > 0); i <= started && i < count; i++) {
        const struct code_range *range = (const void *)((const char *)items + i * item_size);
        const uint64_t edge = range->address + (i < started ? MAX(range->size, 1) : 0);
        if (edge > address)
            *end = MIN(*end, edge);
    }
}

struct function *functions_find(const struct functions *functions, uint64_t address)
{
    struct function *function =
        code_ranges_find(functions->items, functions->count, sizeof *function, address);
    if (function)
        return function;
    const struct cold_owner *owner = code_ranges_find(
        functions->cold_owners->data, functions->cold_owners->len, sizeof *owner, address);
    return owner ? owner->function : NULL;
}

void functions_limit(const struct functions *functions, uint64_t address, uint64_t *end)
{
    code_ranges_limit(functions->items, functions->count, sizeof *functions->items, address, end);
    code_ranges_limit(functions->cold_owners->data, functions->cold_owners->len,
                      sizeof(struct cold_owner), address, end);
}

const char *function_name(struct function *function)
{
    if (!function->name)
        function->name = demangle(function->symbol, DEMANGLE_NAME);
    return function->name;
}
