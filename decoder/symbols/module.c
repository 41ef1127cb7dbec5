/* Tells mapped files apart, and ties each to its image. */
#include "decoder/symbols/module.h"

#include "decoder/symbols/identity.h"

static guint hash_module(const void *pointer)
{
    const struct mapping *mapping = &((const struct module *)pointer)->mapping;
    guint hash = g_direct_hash(mapping->path) + (guint)(mapping->inode * 31 + mapping->generation);
    for (size_t i = 0; i < mapping->build_id.size; i++)
        hash = hash * 33 + mapping->build_id.bytes[i];
    return hash + (mapping->major << 20) + (mapping->minor << 10);
}

static gboolean are_same_file(const void *left_pointer, const void *right_pointer)
{
    const struct mapping *left = &((const struct module *)left_pointer)->mapping;
    const struct mapping *right = &((const struct module *)right_pointer)->mapping;
    return left->path == right->path && left->major == right->major &&
           left->minor == right->minor && left->inode == right->inode &&
           left->generation == right->generation && left->build_id.size == right->build_id.size &&
           memcmp(left->build_id.bytes, right->build_id.bytes, left->build_id.size) == 0;
}

GHashTable *modules_create(void)
{
    return g_hash_table_new_full(hash_module, are_same_file, g_free, NULL);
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

struct module *modules_intern(GHashTable *modules, struct recording *recording,
                              const struct mapping *mapping)
{
    if (!is_file(mapping->path))
        return NULL;
    struct module key = {.mapping = *mapping, .unnamed_frame = NO_FRAME};
    key.mapping.path = recording_keep(recording, mapping->path);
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
        g_hash_table_add(modules, module);
    }
    return module;
}

struct image *module_image(struct module *module, struct recording *recording)
{
    if (!module->was_sought) {
        module->was_sought = true;
        struct binary *binary = identity_open_binary(recording, &module->mapping);
        module->image = binary ? images_intern(recording->images, binary) : NULL;
    }
    return module->image;
}

uint32_t module_look_up(struct module *module, struct recording *recording, uint64_t offset)
{
    struct image *image = module_image(module, recording);
    return image ? image_look_up(image, &recording->frames, module->mapping.path, offset)
                 : NO_FRAME;
}

uint32_t module_unnamed_frame(struct module *module, struct recording *recording)
{
    if (module->unnamed_frame == NO_FRAME)
        module->unnamed_frame =
            frames_intern_unnamed(&recording->frames, module->mapping.path, CODE_OF_USER);
    return module->unnamed_frame;
}
