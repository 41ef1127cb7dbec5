#include "tools/record/exact/function_tables.h"

#include "counters/exact/requests.h"
#include "decoder/elf/binary_cache.h"
#include "decoder/elf/function_globs.h"
#include "decoder/elf/go_table.h"
#include "decoder/elf/stubs.h"
#include "decoder/elf/unwind_table.h"
#include "tools/record/base/message.h"

struct function_table {
    uint32_t number;
    bool is_perl;
    uint64_t hash_secret; /* its address, or 0 */
    GArray *functions;    /* of struct exact_function */
};

struct function_tables {
    GMutex lock;
    struct selection *selection; /* NULL without -f */
    struct binary_cache *binaries;
    uint32_t next_number;
    GPtrArray *labels; /* from 1 */
};

static void free_file(void *file)
{
    g_array_unref(((struct function_table *)file)->functions);
    g_free(file);
}

struct function_tables *function_tables_create(char *const *includes, char *const *excludes)
{
    struct function_tables *files = g_new0(struct function_tables, 1);
    g_mutex_init(&files->lock);
    files->selection = includes ? selection_create(includes, excludes) : NULL;
    files->binaries = binary_cache_create(free_file);
    files->next_number = EXACT_FIRST_MODULE;
    files->labels = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(files->labels, NULL);
    return files;
}

void function_tables_destroy(struct function_tables *files)
{
    g_ptr_array_unref(files->labels);
    binary_cache_destroy(files->binaries);
    g_clear_pointer(&files->selection, selection_destroy);
    g_mutex_clear(&files->lock);
    g_free(files);
}

static uint32_t choose_label(struct function_tables *files, struct function *function)
{
    /* A resolver runs once, and is not the function that bears its name. */
    const char *name = files->selection && !function->is_ifunc
                           ? selection_match(files->selection, function)
                           : NULL;
    if (!name)
        return 0;
    g_ptr_array_add(files->labels, g_strdup(name));
    return files->labels->len - 1;
}

/* FNV-1a. Its lowest bit is set, since 0 means no name. */
static uint64_t hash_name(const char *name)
{
    uint64_t hash = 0xCBF29CE484222325;
    for (; *name; name++)
        hash = (hash ^ (uint8_t)*name) * 0x100000001B3;
    return hash | 1;
}

static void add_function(GArray *table, struct code_range code, struct exact_function function)
{
    if (code.offset > UINT32_MAX || code.size > UINT32_MAX - code.offset)
        return;
    function.offset = (uint32_t)code.offset;
    function.size = (uint32_t)code.size;
    g_array_append_val(table, function);
}

static void add_named(struct function_tables *files, GArray *table, struct function *function)
{
    const bool polls = g_str_equal(function_name(function), "pthread_tryjoin_np") ||
                       g_str_equal(function->symbol, "__pthread_tryjoin_np");
    struct exact_function named = {
        .label = choose_label(files, function) & 0xFFFFFFF,
        .flags = polls ? EXACT_FUNCTION_NAMED | EXACT_FUNCTION_POLLS_JOIN : EXACT_FUNCTION_NAMED,
        .owner = (uint32_t)function->code.offset,
        .name = hash_name(function_name(function)),
    };
    add_function(table, function->code, named);
    named.label = 0;
    named.flags = EXACT_FUNCTION_NAMED | EXACT_FUNCTION_COLD;
    named.name += 2;
    for (guint i = 0; function->cold_parts && i < function->cold_parts->len; i++)
        add_function(table, g_array_index(function->cold_parts, struct code_range, i), named);
}

/* By offset, and a named function first. */
static int compare_functions(const void *left, const void *right)
{
    const struct exact_function *first = left, *second = right;
    if (first->offset != second->offset)
        return first->offset < second->offset ? -1 : 1;
    return second->flags - first->flags;
}

/* An unwind entry gives a symbol its size if it has none, and stands for a function where no symbol
 * covers it. A symbol inside another ends that one. */
static void remove_overlaps(GArray *table)
{
    struct exact_function *items = (struct exact_function *)(void *)table->data;
    guint count = 0;
    for (guint i = 0; i < table->len; i++) {
        struct exact_function *last = count ? &items[count - 1] : NULL;
        const uint32_t distance = last ? items[i].offset - last->offset : 0;
        if (last && !distance) {
            last->size = last->size ? last->size : items[i].size;
        } else if (!last || distance >= last->size || items[i].flags) {
            if (last && (!last->size || last->size > distance))
                last->size = distance;
            items[count++] = items[i];
        }
    }
    if (count)
        items[count - 1].size = MAX(items[count - 1].size, 1);
    g_array_set_size(table, count);
}

/* The extents of PLT stubs, and those of functions that a stripped file still has. */
static GArray *list_unnamed(const struct binary *binary, const struct functions *functions)
{
    GArray *list = unwind_table_list(binary);
    g_autoptr(GArray) stubs = stubs_read(binary, functions);
    for (guint i = 0; i < stubs->len; i++)
        g_array_append_val(list, g_array_index(stubs, struct stub, i).code);
    g_autofree struct go_table *go_table = go_table_open(binary);
    g_autoptr(GArray) go_functions = go_table ? go_table_list(go_table) : NULL;
    return go_functions ? g_array_append_vals(list, go_functions->data, go_functions->len) : list;
}

static void mark_own_functions(const struct binary *binary, GArray *table)
{
    const struct bytes section = binary_section(binary, EXACT_OWN_SECTION);
    uint64_t start;
    if (!section.size || !binary_address_to_offset(binary, section.address, &start))
        return;
    for (guint i = 0; i < table->len; i++) {
        struct exact_function *function = &g_array_index(table, struct exact_function, i);
        if (function->offset - start < section.size) {
            function->flags |= EXACT_FUNCTION_OWN;
            function->label = 0;
        }
    }
}

static void note_symbol(void *context, const char *name, const GElf_Sym *symbol)
{
    struct function_table *file = context;
    file->is_perl |= *name == 'p' && g_str_equal(name, "perl_parse");
    if (*name == '_' && symbol->st_shndx != SHN_UNDEF && g_str_equal(name, "_Py_HashSecret"))
        file->hash_secret = symbol->st_value;
}

static struct function_table *read_file(struct function_tables *files, struct binary *binary)
{
    struct function_table *file = g_new0(struct function_table, 1);
    file->number = files->next_number++;
    file->functions = g_array_new(FALSE, FALSE, sizeof(struct exact_function));
    struct functions *functions = functions_read(binary);
    for (size_t i = 0; i < functions->count; i++)
        add_named(files, file->functions, &functions->items[i]);
    g_autoptr(GArray) entries = list_unnamed(binary, functions);
    functions_free(functions);
    for (guint i = 0; i < entries->len; i++) {
        struct code_range code = g_array_index(entries, struct code_range, i);
        if (code.size && binary_address_to_offset(binary, code.address, &code.offset))
            add_function(
                file->functions, code,
                (struct exact_function){.owner = (uint32_t)code.offset,
                                        .name = ((uint64_t)file->number << 32 | code.offset) << 1});
    }
    g_array_sort(file->functions, compare_functions);
    remove_overlaps(file->functions);
    mark_own_functions(binary, file->functions);
    binary_visit_symbols(binary, SHT_DYNSYM, note_symbol, file);
    binary_drop_descriptor(binary);
    binary_release_pages(binary);
    return file;
}

char *function_tables_find_path(int descriptor)
{
    g_autofree char *route = g_strdup_printf("/proc/self/fd/%d", descriptor);
    char *path = g_file_read_link(route, NULL);
    if (path && g_str_has_suffix(path, " (deleted)"))
        *strrchr(path, ' ') = 0;
    return path ? path : g_steal_pointer(&route);
}

static GArray *copy_without_labels(GArray *functions)
{
    GArray *copy = g_array_copy(functions);
    for (guint i = 0; i < copy->len; i++)
        g_array_index(copy, struct exact_function, i).label = 0;
    return copy;
}

GArray *function_tables_describe(struct function_tables *files, int descriptor,
                                 const struct exact_call *call, struct exact_module *module,
                                 bool *is_new)
{
    g_autofree char *path = function_tables_find_path(descriptor);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&files->lock);
    /* A file that is not ELF has code that was made at run time. */
    struct cached_binary *entry =
        binary_cache_open_descriptor(files->binaries, descriptor, path, NULL);
    *module = (struct exact_module){.number = EXACT_ANONYMOUS};
    *is_new = entry && entry->binary && !entry->data;
    if (*is_new)
        entry->data = read_file(files, entry->binary);
    const struct function_table *file = entry ? entry->data : NULL;
    if (!file)
        return g_array_new(FALSE, FALSE, sizeof(struct exact_function));
    *module = (struct exact_module){file->number, file->is_perl, file->functions->len, 0};
    uint64_t address;
    if (file->hash_secret && file->functions->len) {
        const uint64_t offset = g_array_index(file->functions, struct exact_function, 0).offset;
        if (binary_offset_to_address(entry->binary, offset, &address))
            module->hash_secret = (int64_t)(file->hash_secret - (address - offset + call->offset));
    }
    return call->is_interpreter ? copy_without_labels(file->functions)
                                : g_array_ref(file->functions);
}

const char *function_tables_find_label(struct function_tables *files, uint32_t label)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&files->lock);
    return label < files->labels->len ? files->labels->pdata[label] : NULL;
}

void function_tables_report(struct function_tables *files)
{
    if (!files->selection)
        return;
    g_auto(GStrv) sentences = selection_explain_unmatched(files->selection, "function");
    for (char **sentence = sentences; *sentence; sentence++)
        say("%s", *sentence);
}
