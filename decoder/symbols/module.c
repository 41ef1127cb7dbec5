/* Tells mapped files apart, ties each to its image, and frees those that are long unused. */
#include "decoder/symbols/module.h"

#include "decoder/symbols/module_search.h"

/* What is kept of modules that no process has mapped. A build starts the same few programs again
 * and again, and reading their symbols each time would cost more than sampling them. */
enum {
    MOST_IDLE_MODULES = 128,
    MOST_IDLE_BYTES = 48 << 20,
    IDLE_ROUNDS_IN_MEMORY = 8, /* after which the file's pages leave the resident set */
};

static guint hash_module(const void *pointer)
{
    const struct mapping *mapping = &((const struct module *)pointer)->mapping;
    guint hash = g_str_hash(mapping->path) + (guint)(mapping->inode * 31 + mapping->generation);
    for (size_t i = 0; i < mapping->build_id.size; i++)
        hash = hash * 33 + mapping->build_id.bytes[i];
    return hash + (mapping->major << 20) + (mapping->minor << 10);
}

static gboolean are_same_file(const void *left_pointer, const void *right_pointer)
{
    const struct module *first = left_pointer, *second = right_pointer;
    const struct mapping *left = &first->mapping, *right = &second->mapping;
    return first->given == second->given && strcmp(left->path, right->path) == 0 &&
           left->major == right->major && left->minor == right->minor &&
           left->inode == right->inode && left->generation == right->generation &&
           left->build_id.size == right->build_id.size &&
           memcmp(left->build_id.bytes, right->build_id.bytes, left->build_id.size) == 0;
}

static void free_module(void *pointer)
{
    struct module *module = pointer;
    if (module->by_offset) {
        g_hash_table_unref(module->by_offset);
        locations_finish(&module->locations);
    }
    image_release(module->recording->images, module->image);
    g_free(module->build_id);
    g_free(module->path);
    g_free(module);
}

GHashTable *modules_create(void)
{
    return g_hash_table_new_full(hash_module, are_same_file, free_module, NULL);
}

/* The kernel's names for anonymous and shared memory look like paths. */
static bool is_file(const char *path)
{
    static const char *const others[] = {"//", "/anon_hugepage", "/dev/zero", "/memfd:", "/SYSV"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (g_str_has_prefix(path, others[i]))
            return false;
    return path[0] == '/' || strcmp(path, VDSO_PATH) == 0;
}

static struct cached_binary *open_given(struct recording *recording, const char *path,
                                        int descriptor)
{
    struct cached_binary *entry =
        descriptor < 0 ? NULL
                       : binary_cache_open_descriptor(recording->images, descriptor, path, NULL);
    if (entry && !entry->binary)
        binary_cache_remove(recording->images, g_steal_pointer(&entry));
    return entry;
}

static void set_image(struct module *module, struct cached_binary *entry)
{
    entry->binary->uses_debuginfod = module->recording->uses_debuginfod;
    module->image = image_acquire(entry);
    module->build_id = binary_build_id(entry->binary);
    module->was_sought = true;
}

struct module *modules_intern(GHashTable *modules, struct recording *recording,
                              const struct mapping *mapping, int descriptor)
{
    /* A program may also run from a memfd. */
    struct cached_binary *given = open_given(recording, mapping->path, descriptor);
    if (!given && !is_file(mapping->path))
        return NULL;
    struct module key = {.mapping = *mapping, .given = given, .recording = recording};
    key.mapping.build_id.size = MIN(mapping->build_id.size, sizeof mapping->build_id.bytes);
    /* The vdso is no file, but differs with the word size of the process. */
    if (mapping->path[0] == '[')
        key.mapping.inode = mapping->start <= UINT32_MAX;
    /* `perf inject --jit` makes these files, and gives them the jitdump's inode. */
    if (strstr(mapping->path, "/jitted-") && g_str_has_suffix(mapping->path, ".so"))
        key.mapping.inode = key.mapping.generation = 0;
    struct module *module = g_hash_table_lookup(modules, &key);
    if (!module) {
        module = g_memdup2(&key, sizeof key);
        module->mapping.path = module->path = g_strdup(mapping->path);
        if (given)
            set_image(module, given);
        g_hash_table_add(modules, module);
    }
    module->last_use = recording->round;
    return module;
}

static int compare_last_uses(const void *left_pointer, const void *right_pointer)
{
    const struct module *left = left_pointer, *right = right_pointer;
    return (left->last_use < right->last_use) - (left->last_use > right->last_use);
}

void modules_evict(GHashTable *modules, const struct recording *recording)
{
    g_autoptr(GList) latest_first = g_list_sort(g_hash_table_get_keys(modules), compare_last_uses);
    size_t count = 0, weight = 0;
    for (const GList *link = latest_first; link; link = link->next) {
        struct module *module = link->data;
        if (module->last_use == recording->round)
            continue;
        /* The module that crosses the limit stays, or a large compiler would be read for each file.
         */
        if (count++ >= MOST_IDLE_MODULES || weight > MOST_IDLE_BYTES) {
            g_hash_table_remove(modules, module);
        } else if (module->image) {
            weight += module->locations.weight + image_weight(module->image);
            if (module->last_use + IDLE_ROUNDS_IN_MEMORY == recording->round)
                binary_release_pages(image_binary(module->image));
        }
    }
}

struct image *module_image(struct module *module, struct recording *recording)
{
    if (!module->was_sought) {
        module->was_sought = true;
        struct binary *binary = identity_open_binary(recording, &module->mapping);
        if (binary)
            set_image(module, binary_cache_add(recording->images, binary));
    }
    return module->image;
}

static void prepare_locations(struct module *module)
{
    if (module->by_offset)
        return;
    module->by_offset = g_hash_table_new(NULL, NULL);
    locations_init(&module->locations, &module->recording->last_location);
}

static const struct location *read_location(struct module *module, uint64_t address)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, TRUE, sizeof(struct source_frame));
    const char *slash = strrchr(module->path, '/');
    image_find_frames(module->image, slash ? slash + 1 : module->path, address, frames);
    if (image_was_overwritten(module->image))
        warnings_add(&module->recording->warnings,
                     "%s was overwritten while it was in use, so some of its code has "
                     "no name; remove a file before writing its successor",
                     module->path);
    const struct location model = {.module = module->path,
                                   .build_id = module->build_id,
                                   .address = address,
                                   .frame_count = frames->len,
                                   .frames = (const void *)frames->data};
    return frames->len ? locations_add(&module->locations, &model) : NULL;
}

const struct location *module_locate(struct module *module, uint64_t offset)
{
    uint64_t address;
    if (!module_image(module, module->recording) ||
        !binary_offset_to_address(image_binary(module->image), offset, &address))
        return NULL;
    prepare_locations(module);
    const struct location *location =
        g_hash_table_lookup(module->by_offset, GSIZE_TO_POINTER(offset));
    if (!location && (location = read_location(module, address)))
        g_hash_table_insert(module->by_offset, GSIZE_TO_POINTER(offset),
                            (void *)(uintptr_t)location);
    return location;
}

const struct location *module_locate_unnamed(struct module *module)
{
    prepare_locations(module);
    return locations_intern_unnamed(&module->locations, module->path, CODE_OF_USER);
}
