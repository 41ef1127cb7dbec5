#include "bpf/process_image.h"

#include <errno.h>
#include <sys/stat.h>

#include "decoder/base/command_line.h"
#include "decoder/elf/libraries.h"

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
    if (module)
        g_hash_table_add(image->mapped, module);
}

/* The folder map_files reaches files that were deleted too, but takes more privilege than the
 * process's root does. */
static struct probed_module *open_mapping(const struct process_image *image,
                                          struct planner *planner, const char *range,
                                          const char *path)
{
    char *rest;
    uintmax_t start = g_ascii_strtoull(range, &rest, 16);
    uintmax_t end = *rest ? g_ascii_strtoull(rest + 1, NULL, 16) : 0;
    g_autofree char *direct =
        g_strdup_printf("/proc/%d/map_files/%jx-%jx", image->process, start, end);
    g_autofree char *rooted = g_strdup_printf("/proc/%d/root%s", image->process, path);
    struct probed_module *module = planner_open(planner, direct, path);
    return module ? module : planner_open(planner, rooted, path);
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
    g_auto(GStrv) fields = strchr(line, '/') ? g_strsplit(line, " ", FIELD_COUNT) : NULL;
    if (!fields || g_strv_length(fields) != FIELD_COUNT)
        return;
    g_autofree char *file = g_strconcat(fields[DEVICE], " ", fields[INODE], NULL);
    if (g_hash_table_contains(image->files, file))
        return;
    struct probed_module *module = g_hash_table_lookup(earlier_files, file);
    g_hash_table_remove(earlier_files, file);
    if (!module && strcmp(fields[PERMISSIONS], "r-xp") == 0)
        module = open_mapping(image, planner, fields[RANGE], g_strchug(fields[PATH]));
    if (module)
        g_hash_table_insert(image->files, g_steal_pointer(&file), module);
    add_module(image, module);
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
    g_auto(GStrv) lines = g_strsplit(maps, "\n", 0);
    for (char **line = lines; *line; line++)
        add_mapping(image, planner, *line, unmapped);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, unmapped);
    for (void *module; g_hash_table_iter_next(&iterator, NULL, &module);)
        g_hash_table_remove(image->mapped, module);
    return true;
}

void process_image_foresee_modules(struct process_image *image, struct planner *planner)
{
    add_module(image, image->program);
    g_auto(GStrv) paths = image->program ? libraries_list(image->program->binary) : NULL;
    for (char **path = paths; path && *path; path++)
        add_module(image, planner_open_path(planner, *path));
}
