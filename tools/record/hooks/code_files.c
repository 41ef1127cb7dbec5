/* Reads names only from the very version of a file that the process ran. */
#include "tools/record/hooks/code_files.h"

#include <stdlib.h>
#include <unistd.h>

#include "decoder/demangle/demangle.h"
#include "decoder/elf/binary_cache.h"
#include "decoder/elf/function_globs.h"
#include "decoder/elf/libraries.h"
#include "decoder/elf/stubs.h"
#include "tools/record/base/message.h"

/* What has been read of a binary. */
struct code_symbols {
    struct functions *functions;
    /* Symbols by address, for the functions that have the address of a stub: a library's in a
     * program that is not position-independent, and those that a resolver picks. */
    GHashTable *stubs;
    GByteArray *answer;
};

/* A path and a version, as a process named them. */
struct code_file {
    char *path;
    struct cached_binary *entry; /* or NULL */
    char *failure;               /* why the file cannot be read, or NULL */
    bool lacks_names;
};

struct code_files {
    struct selection *selection;
    bool has_includes;
    struct binary_cache *binaries;
    GHashTable *by_key;
    GPtrArray *all;
};

static void destroy_code(void *pointer)
{
    struct code_symbols *code = pointer;
    functions_free(code->functions);
    g_hash_table_unref(code->stubs);
    g_clear_pointer(&code->answer, g_byte_array_unref);
    g_free(code);
}

static void destroy_file(void *pointer)
{
    struct code_file *file = pointer;
    g_free(file->failure);
    g_free(file->path);
    g_free(file);
}

struct code_files *code_files_create(char *const *includes, char *const *excludes)
{
    struct code_files *files = g_new0(struct code_files, 1);
    files->selection = selection_create(includes, excludes);
    files->has_includes = includes;
    files->binaries = binary_cache_create(destroy_code);
    files->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    files->all = g_ptr_array_new_with_free_func(destroy_file);
    return files;
}

void code_files_destroy(struct code_files *files)
{
    g_hash_table_unref(files->by_key);
    g_ptr_array_unref(files->all);
    binary_cache_destroy(files->binaries);
    selection_destroy(files->selection);
    g_free(files);
}

static char *spell_time(const struct binary *binary)
{
    char version[MMREC_VERSION_SIZE];
    const lldiv_t time = lldiv(binary->version.written, 1000000000);
    mmrec_spell_time(version, &(struct stat){.st_mtim = {time.quot, time.rem}});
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
    g_hash_table_insert(files->by_key, g_steal_pointer(&key), file);
    g_ptr_array_add(files->all, file);
    return file;
}

void code_files_keep(struct code_files *files, struct binary *binary)
{
    g_autofree char *version = spell_version(binary);
    struct code_file *file = find(files, binary->path, version);
    file->entry = binary_cache_add(files->binaries, binary);
}

static void add_stub(struct code_symbols *code, uint64_t address, const char *symbol)
{
    g_hash_table_insert(code->stubs, g_memdup2(&address, sizeof address), g_strdup(symbol));
}

static void note_import(void *code, const char *name, const GElf_Sym *symbol)
{
    if (symbol->st_shndx == SHN_UNDEF && symbol->st_value)
        add_stub(code, symbol->st_value, name);
}

static void find_stubs(struct code_symbols *code, const struct binary *binary)
{
    binary_visit_symbols(binary, SHT_DYNSYM, note_import, code);
    g_autoptr(GHashTable) picked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < code->functions->count; i++)
        if (code->functions->items[i].is_ifunc)
            g_hash_table_add(picked, g_strdup(code->functions->items[i].picked));
    g_autoptr(GArray) stubs = stubs_read(binary, code->functions);
    for (guint i = 0; i < stubs->len; i++) {
        const struct stub *stub = &g_array_index(stubs, struct stub, i);
        if (g_hash_table_contains(picked, stub->symbol))
            add_stub(code, stub->code.address, stub->symbol);
    }
}

static struct code_symbols *read_code(struct binary *binary)
{
    struct code_symbols *code = g_new0(struct code_symbols, 1);
    code->functions = functions_read(binary);
    code->stubs = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
    find_stubs(code, binary);
    binary_drop_descriptor(binary);
    binary_release_pages(binary);
    return code;
}

static void open_version(struct code_files *files, struct code_file *file, const char *version)
{
    g_autoptr(GError) error = NULL;
    file->entry = binary_cache_open(files->binaries, file->path, file->path, &error);
    g_autofree char *found =
        file->entry && file->entry->binary ? spell_version(file->entry->binary) : NULL;
    if (g_strcmp0(found, version) != 0)
        file->failure = error ? g_strdup(error->message)
                              : g_strconcat(file->path, " has changed since it ran", NULL);
}

/* NULL if the file cannot be read. A kept file may have been moved or removed, but is of no use if
 * it was written over before it was read. */
static struct code_symbols *read_file(struct code_files *files, struct code_file *file,
                                      const char *version)
{
    if (!file->failure &&
        !(file->entry && (file->entry->data || binary_is_intact(file->entry->binary))))
        open_version(files, file, version);
    if (file->failure)
        return NULL;
    if (!file->entry->data)
        file->entry->data = read_code(file->entry->binary);
    return file->entry->data;
}

static GByteArray *make_answer(struct code_files *files, const struct code_symbols *code)
{
    g_autoptr(GArray) exceptions = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (size_t i = 0; i < code->functions->count; i++) {
        struct function *function = &code->functions->items[i];
        if ((selection_match(files->selection, function) != NULL) == files->has_includes)
            g_array_append_val(exceptions, function->code.address);
    }
    GHashTableIter stubs;
    g_hash_table_iter_init(&stubs, code->stubs);
    for (void *address, *symbol; g_hash_table_iter_next(&stubs, &address, &symbol);)
        if ((selection_match_symbol(files->selection, symbol) != NULL) == files->has_includes)
            g_array_append_vals(exceptions, address, 1);
    g_array_sort(exceptions, mmrec_compare_addresses);

    struct mmrec_answer head = {!files->has_includes, exceptions->len};
    GByteArray *answer = g_byte_array_append(g_byte_array_new(), (void *)&head, sizeof head);
    return g_byte_array_append(answer, (void *)exceptions->data,
                               exceptions->len * (guint)sizeof(uint64_t));
}

const GByteArray *code_files_answer(struct code_files *files, const char *path, const char *version)
{
    struct code_symbols *code = read_file(files, find(files, path, version), version);
    if (code && !code->answer)
        code->answer = make_answer(files, code);
    return code ? code->answer : NULL;
}

char *code_files_name(struct code_files *files, const char *path, const char *version,
                      uint64_t address)
{
    struct code_file *file = find(files, path, version);
    const struct code_symbols *code = read_file(files, file, version);
    if (!code)
        return NULL;
    const char *symbol = g_hash_table_lookup(code->stubs, &address);
    if (symbol) {
        const char *label = selection_match_symbol(files->selection, symbol);
        return label ? g_strdup(label) : demangle(symbol, DEMANGLE_NAME);
    }
    struct function *function = functions_find(code->functions, address);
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

/* Detection looks for the entry hook among the symbols of a program and of its libraries. */
#define ENTRY_HOOK "__cyg_profile_func_enter"

struct hook_mention {
    bool is_imported;
    bool is_defined;
};

struct hook_survey {
    struct code_files *files;
    bool calls_hooks;
    char *owner; /* of hooks that are not libc's or mmrec's, or NULL */
};

static void notice(void *context, const char *name, const GElf_Sym *symbol)
{
    struct hook_mention *mention = context;
    if (strcmp(name, ENTRY_HOOK) == 0)
        *(symbol->st_shndx == SHN_UNDEF ? &mention->is_imported : &mention->is_defined) = true;
}

bool code_files_calls_hooks(const struct binary *binary)
{
    struct hook_mention mention = {0};
    binary_visit_symbols(binary, SHT_DYNSYM, notice, &mention);
    return mention.is_imported;
}

bool code_files_has_static_hooks(const struct binary *program)
{
    return !binary_section(program, ".interp").data && binary_find_symbol(program, ENTRY_HOOK);
}

void code_files_suggest_hooks(const char *name)
{
    say("%s was built with -finstrument-functions; add --hooks to record its functions at far less "
        "cost than by probes",
        name);
}

static struct binary *open_real_path(const char *path)
{
    char real[PATH_MAX];
    return path && realpath(path, real) ? binary_open(real, NULL) : NULL;
}

/* Takes the binary. */
static void look_at(struct hook_survey *survey, struct binary *binary)
{
    struct hook_mention mention = {0};
    g_autofree char *name = g_path_get_basename(binary->path);
    if (!g_str_has_prefix(name, "libc.so") && !g_str_has_prefix(name, "mmrec-hooks"))
        binary_visit_symbols(binary, SHT_DYNSYM, notice, &mention);
    if (mention.is_defined && !survey->owner)
        survey->owner = g_strdup(binary->path);
    survey->calls_hooks |= mention.is_imported;
    if (mention.is_imported)
        code_files_keep(survey->files, binary);
    else
        binary_close(binary);
}

static bool is_like_mmrec(const struct binary *program)
{
    struct binary *self = binary_open("/proc/self/exe", NULL);
    bool is_alike = !self || (self->header.e_machine == program->header.e_machine &&
                              self->header.e_ident[EI_CLASS] == program->header.e_ident[EI_CLASS]);
    binary_close(self);
    return is_alike;
}

/* Why the program's loader would not preload the hooks, or NULL. */
static const char *find_obstacle(const struct binary *program, struct bytes loader)
{
    struct stat status;
    if (!is_like_mmrec(program))
        return "is for another kind of machine than mmrec; build it for this one";
    if (memmem(loader.data, loader.size, "ld-musl", strlen("ld-musl")))
        return "uses musl; build it with glibc";
    if (stat(program->path, &status) == 0 &&
        ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
         (status.st_mode & S_ISGID && status.st_gid != getgid())))
        return "is set-user-ID or set-group-ID; run a copy that is not";
    return NULL;
}

static bool detect_static_hooks(struct binary *program, const char *command, GError **error)
{
    bool calls_hooks = code_files_has_static_hooks(program);
    binary_close(program);
    if (calls_hooks)
        (void)FAIL(error, ENOTSUP, "%s is linked statically; link it without -static", command);
    return calls_hooks;
}

bool code_files_detect_hooks(const char *command, struct code_files *files, GError **error)
{
    g_autofree char *path = g_find_program_in_path(command);
    struct binary *program = open_real_path(path);
    if (!program)
        return false;
    struct bytes loader = binary_section(program, ".interp");
    if (!loader.data)
        return detect_static_hooks(program, command, error);

    const char *obstacle = find_obstacle(program, loader);
    g_auto(GStrv) libraries = libraries_list(program);
    struct hook_survey survey = {.files = files};
    look_at(&survey, program);
    for (char **name = libraries; *name; name++) {
        struct binary *library = open_real_path(*name);
        if (library)
            look_at(&survey, library);
    }
    if (survey.calls_hooks && obstacle)
        (void)FAIL(error, ENOTSUP, "%s %s", command, obstacle);
    else if (survey.calls_hooks && survey.owner)
        (void)FAIL(error, ENOTSUP, "%s has hooks of its own, which stay in use", survey.owner);
    g_free(survey.owner);
    return survey.calls_hooks;
}
