/* Finds out from /proc what a process runs, and keeps its links in step with that. */
#include "bpf/image.h"

#include <errno.h>

#include "bpf/links.h"
#include "decoder/elf/libraries.h"

enum {
    KERNEL_ENOTSUPP = 524
};

static GHashTable *create_file_table(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

struct image *image_create(uint32_t number, pid_t process, uint64_t start)
{
    struct image *image = g_new(struct image, 1);
    *image = (struct image){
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

void image_destroy(struct image *image)
{
    g_free(image->name);
    g_free(image->command);
    g_ptr_array_unref(image->modules);
    g_hash_table_unref(image->mapped);
    g_hash_table_unref(image->files);
    g_hash_table_unref(image->links);
    g_free(image);
}

static char *read_proc(const struct image *image, const char *name, size_t *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", image->process, name);
    char *text = NULL;
    g_file_get_contents(path, &text, size, NULL);
    return text;
}

void image_identify(struct image *image, struct planner *planner)
{
    size_t size = 0;
    g_autofree char *words = read_proc(image, "cmdline", &size);
    if (size) {
        g_free(image->name);
        image->name = g_path_get_basename(words);
        for (size_t i = 0; i + 1 < size; i++)
            if (!words[i])
                words[i] = ' ';
        g_free(image->command);
        image->command = g_steal_pointer(&words);
    }
    g_autofree char *route = g_strdup_printf("/proc/%d/exe", image->process);
    g_autofree char *path = g_file_read_link(route, NULL);
    if (path)
        image->program = planner_open(planner, route, path);
}

static void add_module(struct image *image, struct module *module)
{
    if (module)
        g_hash_table_add(image->mapped, module);
}

/* The folder map_files reaches files that were deleted too, but takes more privilege than the
 * process's root does. */
static struct module *open_mapping(const struct image *image, struct planner *planner,
                                   const char *range, const char *path)
{
    char *rest;
    uintmax_t start = g_ascii_strtoull(range, &rest, 16);
    uintmax_t end = *rest ? g_ascii_strtoull(rest + 1, NULL, 16) : 0;
    g_autofree char *direct =
        g_strdup_printf("/proc/%d/map_files/%jx-%jx", image->process, start, end);
    g_autofree char *rooted = g_strdup_printf("/proc/%d/root%s", image->process, path);
    struct module *module = planner_open(planner, direct, path);
    return module ? module : planner_open(planner, rooted, path);
}

/* A file stays the module that it was for as long as any of it is mapped. Looked up again after a
 * change of its time, it would be probed twice. */
static void add_mapping(struct image *image, struct planner *planner, const char *line,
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
    struct module *module = g_hash_table_lookup(earlier_files, file);
    g_hash_table_remove(earlier_files, file);
    if (!module && strcmp(fields[PERMISSIONS], "r-xp") == 0)
        module = open_mapping(image, planner, fields[RANGE], g_strchug(fields[PATH]));
    if (module)
        g_hash_table_insert(image->files, g_steal_pointer(&file), module);
    add_module(image, module);
}

/* The kernel ties a probe to an inode and an offset, and keeps a copy of the instruction. So the
 * probes must be gone before the program can write a new version over the file. */
static void drop_module(struct image *image, struct linker *linker, struct module *module)
{
    bool had_links = false;
    for (guint i = 0; module->shards && i < module->shards->len; i++) {
        GArray *links = g_hash_table_lookup(image->links, module->shards->pdata[i]);
        if (links)
            links_close(linker->closer, links);
        had_links |= g_hash_table_remove(image->links, module->shards->pdata[i]);
    }
    g_hash_table_remove(image->mapped, module);
    if (had_links) {
        links_finish_closer(linker->closer);
        linker->closer = links_start_closer();
    }
}

bool image_find_modules(struct image *image, struct linker *linker)
{
    size_t size = 0;
    g_autofree char *maps = read_proc(image, "maps", &size);
    add_module(image, image->program);
    if (!size)
        return false;
    g_autoptr(GHashTable) unmapped = image->files;
    image->files = create_file_table();
    g_auto(GStrv) lines = g_strsplit(maps, "\n", 0);
    for (char **line = lines; *line; line++)
        add_mapping(image, linker->planner, *line, unmapped);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, unmapped);
    for (void *module; g_hash_table_iter_next(&iterator, NULL, &module);)
        drop_module(image, linker, module);
    return true;
}

void image_foresee_modules(struct image *image, struct planner *planner)
{
    add_module(image, image->program);
    g_auto(GStrv) paths = image->program ? libraries_list(image->program->binary) : NULL;
    for (char **path = paths; path && *path; path++)
        add_module(image, planner_open_path(planner, *path));
}

struct linking {
    struct image *image;
    struct linker *linker;
    const struct binary *binary;
    GArray *links;
};

static int link_sites(const struct linking *linking, struct probe **probes, size_t count,
                      bool is_for_returns, GArray *links)
{
    g_autoptr(GArray) offsets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) semaphores = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) cookies = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    uint32_t serial = ++linking->linker->last_serial;
    for (size_t i = 0; i < count; i++) {
        for (guint j = 0; j < probes[i]->sites->len; j++) {
            const struct site *site = &g_array_index(probes[i]->sites, struct site, j);
            uint64_t offset, cookie = COOKIE(site->number, serial);
            if (site->is_uretprobe != is_for_returns ||
                !binary_address_to_offset(linking->binary, site->address, &offset))
                continue;
            g_array_append_val(offsets, offset);
            g_array_append_val(semaphores, site->semaphore);
            g_array_append_val(cookies, cookie);
        }
    }
    struct link_request request = {
        .process = linking->image->process,
        .file = linking->binary->descriptor,
        .is_for_returns = is_for_returns,
        .count = offsets->len,
        .offsets = (void *)offsets->data,
        .semaphores = (void *)semaphores->data,
        .cookies = (void *)cookies->data,
    };
    return links_create(linking->linker->planner->kernel, &request, links);
}

/* One instruction that the kernel refuses fails a whole link, so halving finds its function. */
static void link_probes(const struct linking *linking, struct probe **probes, size_t count)
{
    g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(int));
    int failure = link_sites(linking, probes, count, true, links);
    if (!failure)
        failure = link_sites(linking, probes, count, false, links);
    if (!failure) {
        g_array_append_vals(linking->links, links->data, links->len);
        return;
    }
    links_close(linking->linker->closer, links);
    if (failure == ESRCH)
        return;
    if (failure != KERNEL_ENOTSUPP && failure != ENOTSUP && failure != ENOEXEC &&
        failure != EINVAL) {
        linking->image->failure = failure;
    } else if (count == 1) {
        probes[0]->refusal = g_strdup("the kernel refuses to probe one of its instructions");
    } else {
        link_probes(linking, probes, count / 2);
        link_probes(linking, probes + count / 2, count - count / 2);
    }
}

/* The new link is there before the old one goes, so that no call slips through. */
static void replace_link(struct image *image, struct linker *linker, struct shard *shard)
{
    g_autoptr(GPtrArray) probes = g_ptr_array_new();
    for (guint i = 0; i < shard->probes->len; i++) {
        struct probe *probe = shard->probes->pdata[i];
        if (!probe->refusal && !planner_has_dropped(linker->planner, probe))
            g_ptr_array_add(probes, probe);
    }
    struct linking linking = {image, linker, shard->module->binary,
                              g_array_new(FALSE, FALSE, sizeof(int))};
    link_probes(&linking, (struct probe **)probes->pdata, probes->len);
    GArray *old = g_hash_table_lookup(image->links, shard);
    if (old)
        links_close(linker->closer, old);
    g_hash_table_insert(image->links, shard, linking.links);
}

void image_relink(struct image *image, struct linker *linker, struct shard *shard)
{
    if (g_hash_table_contains(image->links, shard))
        replace_link(image, linker, shard);
}

static void ensure_link(struct image *image, struct linker *linker, struct shard *shard)
{
    if (shard->probes->len && !g_hash_table_contains(image->links, shard))
        replace_link(image, linker, shard);
}

/* Returns whether that made any link. */
static bool link_module(struct image *image, struct linker *linker, struct module *module)
{
    if (!planner_choose(linker->planner, module, image->program) || !module->probes->len)
        return false;
    if (!g_ptr_array_find(image->modules, module, NULL))
        g_ptr_array_add(image->modules, module);
    guint earlier = g_hash_table_size(image->links);
    for (guint i = 0; i < module->shards->len; i++)
        ensure_link(image, linker, module->shards->pdata[i]);
    return g_hash_table_size(image->links) > earlier;
}

bool image_link(struct image *image, struct linker *linker)
{
    guint count;
    g_autofree struct module **modules =
        (struct module **)g_hash_table_get_keys_as_array(image->mapped, &count);
    for (guint i = 0; linker->planner->choice.is_automatic && i < count; i++)
        image->has_own_scopes |= modules[i]->uses_mmrec;
    if (image->has_own_scopes) {
        image_unlink(image, linker);
        g_ptr_array_set_size(image->modules, 0);
        return false;
    }
    for (guint i = 0; i < count; i++)
        ensure_link(image, linker, modules[i]->loader);
    bool has_new_probes = false;
    for (guint i = 0; i < count; i++)
        has_new_probes |= link_module(image, linker, modules[i]);
    for (guint i = 0; image->modules->len && i < count; i++)
        ensure_link(image, linker, modules[i]->unwinding);
    return has_new_probes;
}

void image_unlink(struct image *image, struct linker *linker)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, image->links);
    for (void *links; g_hash_table_iter_next(&iterator, NULL, &links);)
        links_close(linker->closer, links);
    g_hash_table_remove_all(image->links);
}
