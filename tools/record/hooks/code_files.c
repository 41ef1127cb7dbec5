/* Reads names only from the very version of a file that the process ran. */
#include "tools/record/hooks/code_files.h"

#include "decoder/elf/demangle.h"
#include "decoder/elf/selection.h"
#include "decoder/elf/stubs.h"
#include "tools/record/message.h"

struct code_file {
    char *path;
    struct binary *binary; /* until it is read */
    char *time_when_kept;
    struct functions *functions;
    /* Symbols by address, for the functions that have the address of a stub: a library's in a
     * program that is not position-independent, and those that a resolver picks. */
    GHashTable *stubs;
    GByteArray *answer;
    char *failure; /* to read it, or NULL */
    bool lacks_names;
};

struct code_files {
    struct selection *selection;
    bool has_includes;
    GHashTable *by_key;
    GPtrArray *all;
};

static void destroy_file(void *pointer)
{
    struct code_file *file = pointer;
    binary_close(file->binary);
    functions_free(file->functions);
    g_free(file->time_when_kept);
    g_hash_table_unref(file->stubs);
    g_clear_pointer(&file->answer, g_byte_array_unref);
    g_free(file->failure);
    g_free(file->path);
    g_free(file);
}

struct code_files *code_files_create(char *const *includes, char *const *excludes)
{
    struct code_files *files = g_new0(struct code_files, 1);
    files->selection = selection_create(includes, excludes);
    files->has_includes = includes;
    files->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    files->all = g_ptr_array_new_with_free_func(destroy_file);
    return files;
}

void code_files_destroy(struct code_files *files)
{
    g_hash_table_unref(files->by_key);
    g_ptr_array_unref(files->all);
    selection_destroy(files->selection);
    g_free(files);
}

static char *spell_time(const struct binary *binary)
{
    char version[MMREC_VERSION_SIZE];
    struct stat status = {0};
    fstat(binary->descriptor, &status);
    mmrec_spell_time(version, &status);
    return g_strdup(version);
}

static char *spell_version(const struct binary *binary)
{
    g_autofree char *id = binary_build_id(binary);
    bool fits = id && strlen(id) <= (size_t)2 * MMREC_LONGEST_BUILD_ID;
    return fits ? g_strconcat(MMREC_BY_BUILD_ID, id, NULL) : spell_time(binary);
}

static struct code_file *find(struct code_files *files, const char *path, const char *version)
{
    g_autofree char *key = g_strconcat(version, " ", path, NULL);
    struct code_file *file = g_hash_table_lookup(files->by_key, key);
    if (file)
        return file;
    file = g_new0(struct code_file, 1);
    file->path = g_strdup(path);
    file->stubs = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
    g_hash_table_insert(files->by_key, g_steal_pointer(&key), file);
    g_ptr_array_add(files->all, file);
    return file;
}

void code_files_keep(struct code_files *files, struct binary *binary)
{
    g_autofree char *version = spell_version(binary);
    struct code_file *file = find(files, binary->path, version);
    binary_close(file->binary);
    file->binary = binary;
    g_free(file->time_when_kept);
    file->time_when_kept = spell_time(binary);
}

static void add_stub(struct code_file *file, uint64_t address, const char *symbol)
{
    g_hash_table_insert(file->stubs, g_memdup2(&address, sizeof address), g_strdup(symbol));
}

static void note_import(void *file, const char *name, const GElf_Sym *symbol)
{
    if (symbol->st_shndx == SHN_UNDEF && symbol->st_value)
        add_stub(file, symbol->st_value, name);
}

static void find_stubs(struct code_file *file)
{
    binary_visit_symbols(file->binary, SHT_DYNSYM, note_import, file);
    g_autoptr(GHashTable) picked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < file->functions->count; i++)
        if (file->functions->items[i].is_ifunc)
            g_hash_table_add(picked, g_strdup(file->functions->items[i].picked));
    g_autoptr(GArray) stubs = stubs_read(file->binary, file->functions);
    for (guint i = 0; i < stubs->len; i++) {
        const struct stub *stub = &g_array_index(stubs, struct stub, i);
        if (g_hash_table_contains(picked, stub->symbol))
            add_stub(file, stub->code.address, stub->symbol);
    }
}

static struct binary *open_version(const struct code_file *file, const char *version,
                                   GError **error)
{
    struct binary *binary = binary_open(file->path, error);
    g_autofree char *found = binary ? spell_version(binary) : NULL;
    if (binary && strcmp(found, version) != 0) {
        (void)FAIL(error, ESTALE, "%s has changed since it ran", file->path);
        g_clear_pointer(&binary, binary_close);
    }
    return binary;
}

/* A kept file may have been moved or removed, but is of no use once it has been written over. */
static bool is_intact(const struct code_file *file)
{
    g_autofree char *time = file->binary ? spell_time(file->binary) : NULL;
    return time && strcmp(time, file->time_when_kept) == 0;
}

/* NULL if it cannot be read. */
static struct code_file *read_file(struct code_files *files, const char *path, const char *version)
{
    struct code_file *file = find(files, path, version);
    if (file->functions || file->failure)
        return file->functions ? file : NULL;
    g_autoptr(GError) error = NULL;
    if (!is_intact(file)) {
        binary_close(file->binary);
        file->binary = open_version(file, version, &error);
    }
    if (!file->binary) {
        file->failure = g_strdup(error->message);
        return NULL;
    }
    file->functions = functions_read(file->binary);
    find_stubs(file);
    g_clear_pointer(&file->binary, binary_close);
    return file;
}

static GByteArray *make_answer(struct code_files *files, const struct code_file *file)
{
    g_autoptr(GArray) exceptions = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (size_t i = 0; i < file->functions->count; i++) {
        struct function *function = &file->functions->items[i];
        if ((selection_match(files->selection, function) != NULL) == files->has_includes)
            g_array_append_val(exceptions, function->code.address);
    }
    GHashTableIter stubs;
    g_hash_table_iter_init(&stubs, file->stubs);
    for (void *address, *symbol; g_hash_table_iter_next(&stubs, &address, &symbol);)
        if (selection_match_symbol(files->selection, symbol) == files->has_includes)
            g_array_append_vals(exceptions, address, 1);
    g_array_sort(exceptions, mmrec_compare_addresses);

    struct mmrec_answer head = {!files->has_includes, exceptions->len};
    GByteArray *answer = g_byte_array_append(g_byte_array_new(), (void *)&head, sizeof head);
    return g_byte_array_append(answer, (void *)exceptions->data,
                               exceptions->len * (guint)sizeof(uint64_t));
}

const GByteArray *code_files_answer(struct code_files *files, const char *path, const char *version)
{
    struct code_file *file = read_file(files, path, version);
    if (file && !file->answer)
        file->answer = make_answer(files, file);
    return file ? file->answer : NULL;
}

char *code_files_name(struct code_files *files, const char *path, const char *version,
                      uint64_t address)
{
    struct code_file *file = read_file(files, path, version);
    if (!file)
        return NULL;
    const char *symbol = g_hash_table_lookup(file->stubs, &address);
    if (symbol)
        return demangle(symbol, DEMANGLE_NAME);
    struct function *function = functions_find(file->functions, address);
    if (!function) {
        file->lacks_names = true;
        return NULL;
    }
    const char *chosen = files->has_includes ? selection_match(files->selection, function) : NULL;
    return g_strdup(chosen ? chosen : function_name(function));
}

void code_files_report(const struct code_files *files)
{
    for (guint i = 0; i < files->all->len; i++) {
        const struct code_file *file = files->all->pdata[i];
        if (file->failure)
            say("%s; its functions keep their addresses for names", file->failure);
        else if (file->lacks_names)
            say("%s lacks symbols, so some functions keep their addresses for names; do not strip "
                "it, or install its debug symbols",
                file->path);
    }
    g_auto(GStrv) misses = selection_explain_unmatched(files->selection, "function with hooks");
    for (char **miss = misses; *miss; miss++)
        say("%s", *miss);
}
