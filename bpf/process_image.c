#include "bpf/process_image.h"

#include <errno.h>
#include <sys/stat.h>

#include "decoder/base/command_line.h"
#include "decoder/elf/libraries.h"

struct code_mapping {
    uint64_t start, end, offset;
    struct probed_module *module;
};

static GHashTable *create_file_table(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

struct process_image *process_image_create(uint32_t number, pid_t process, uint64_t start)
{
    struct process_image *image = g_new(struct process_image, 1);
    *image = (struct process_image){
        .number = number,
        .process = process,
        .start = start,
        .modules = g_ptr_array_new(),
        .mapped = g_hash_table_new(NULL, NULL),
        .files = create_file_table(),
        .code = g_array_new(FALSE, FALSE, sizeof(struct code_mapping)),
        .returns = g_hash_table_new(NULL, NULL),
        .links = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
    };
    return image;
}

void process_image_destroy(struct process_image *image)
{
    g_strfreev(image->arguments);
    g_ptr_array_unref(image->modules);
    g_hash_table_unref(image->mapped);
    g_hash_table_unref(image->files);
    g_array_unref(image->code);
    g_hash_table_unref(image->returns);
    g_hash_table_unref(image->links);
    g_free(image);
}

static char *read_proc(const struct process_image *image, const char *name, size_t *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", image->process, name);
    char *text = NULL;
    g_file_get_contents(path, &text, size, NULL);
    return text;
}

void process_image_identify(struct process_image *image, struct planner *planner)
{
    size_t size = 0;
    g_autofree char *words = read_proc(image, "cmdline", &size);
    if (size) {
        g_strfreev(image->arguments);
        image->arguments = command_line_split(words, size);
    }
    g_autofree char *route = g_strdup_printf("/proc/%d/exe", image->process);
    g_autofree char *path = g_file_read_link(route, NULL);
    if (path)
        image->program = planner_open(planner, route, path);
}

static void add_module(struct process_image *image, struct probed_module *module)
{
    if (!module)
        return;
    g_hash_table_add(image->mapped, module);
    image->uses_mmrec |= module->uses_mmrec;
}

/* The folder map_files reaches files that were deleted too, but takes more privilege than the
 * process's root does. */
static struct probed_module *open_mapping(const struct process_image *image,
                                          struct planner *planner, const struct code_mapping *code,
                                          const char *path)
{
    g_autofree char *direct = g_strdup_printf("/proc/%d/map_files/%jx-%jx", image->process,
                                              (uintmax_t)code->start, (uintmax_t)code->end);
    g_autofree char *rooted = g_strdup_printf("/proc/%d/root%s", image->process, path);
    struct probed_module *module = planner_open(planner, direct, path);
    return module ? module : planner_open(planner, rooted, path);
}

/* The kernel's own mappings have names such as [vdso]. Shared memory has a path, but no name in
 * any folder. */
static bool is_anonymous(const char *path)
{
    static const char *const prefixes[] = {"[heap", "[stack", "[anon", "/memfd:", "/dev/", "/SYSV"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(path, prefixes[i]))
            return true;
    return !*path;
}

/* A file stays the module that it was for as long as any of it is mapped. Looked up again after a
 * change of its time, it would be probed twice. */
static void add_mapping(struct process_image *image, struct planner *planner, const char *line,
                        GHashTable *earlier_files)
{
    enum {
        RANGE,
        PERMISSIONS,
        OFFSET,
        DEVICE,
        INODE,
        PATH,
        FIELD_COUNT
    };
    g_auto(GStrv) fields = g_strsplit(line, " ", FIELD_COUNT);
    if (g_strv_length(fields) != FIELD_COUNT)
        return;
    const char *path = g_strchug(fields[PATH]);
    const bool is_code = strchr(fields[PERMISSIONS], 'x');
    image->has_generated_code |= is_code &&
                                 (is_anonymous(path) || strpbrk(fields[PERMISSIONS], "ws")) &&
                                 !g_str_has_prefix(path, "[uprobes");
    if (*path != '/')
        return;
    char *rest;
    struct code_mapping code = {.start = g_ascii_strtoull(fields[RANGE], &rest, 16),
                                .offset = g_ascii_strtoull(fields[OFFSET], NULL, 16)};
    code.end = *rest ? g_ascii_strtoull(rest + 1, NULL, 16) : 0;
    g_autofree char *file = g_strconcat(fields[DEVICE], " ", fields[INODE], NULL);
    code.module = g_hash_table_lookup(image->files, file);
    if (!code.module)
        code.module = g_hash_table_lookup(earlier_files, file);
    g_hash_table_remove(earlier_files, file);
    if (!code.module && strcmp(fields[PERMISSIONS], "r-xp") == 0)
        code.module = open_mapping(image, planner, &code, path);
    if (!code.module)
        return;
    g_hash_table_insert(image->files, g_steal_pointer(&file), code.module);
    add_module(image, code.module);
    if (is_code)
        g_array_append_val(image->code, code);
}

/* A process that has made itself undumpable shows its files only to CAP_SYS_PTRACE. */
static bool hides_files(const struct process_image *image)
{
    g_autofree char *root = g_strdup_printf("/proc/%d/root", image->process);
    return stat(root, &(struct stat){0}) != 0 && errno == EACCES;
}

bool process_image_find_modules(struct process_image *image, struct planner *planner)
{
    if (hides_files(image))
        image->failure = EACCES;
    size_t size = 0;
    g_autofree char *maps = read_proc(image, "maps", &size);
    add_module(image, image->program);
    if (!size)
        return false;
    g_autoptr(GHashTable) unmapped = image->files;
    image->files = create_file_table();
    g_array_set_size(image->code, 0);
    g_auto(GStrv) lines = g_strsplit(maps, "\n", 0);
    for (char **line = lines; *line; line++)
        add_mapping(image, planner, *line, unmapped);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, unmapped);
    for (void *module; g_hash_table_iter_next(&iterator, NULL, &module);)
        g_hash_table_remove(image->mapped, module);
    return true;
}

struct probed_module *process_image_locate(const struct process_image *image, uint64_t *address)
{
    for (guint i = 0; i < image->code->len; i++) {
        const struct code_mapping *code = &g_array_index(image->code, struct code_mapping, i);
        if (*address >= code->start && *address < code->end &&
            binary_offset_to_address(code->module->binary, *address - code->start + code->offset,
                                     address))
            return code->module;
    }
    return NULL;
}

bool process_image_is_traced(const struct process_image *image)
{
    g_autofree char *status = read_proc(image, "status", NULL);
    return status && !strstr(status, "\nTracerPid:\t0\n");
}

void process_image_foresee_modules(struct process_image *image, struct planner *planner)
{
    add_module(image, image->program);
    g_auto(GStrv) paths = image->program ? libraries_list(image->program->binary) : NULL;
    for (char **path = paths; path && *path; path++)
        add_module(image, planner_open_path(planner, *path));
}
