/* Tells mapped files apart, finds the very binary that each was, and frees those that are long
 * unused. Any other binary would give wrong names, so the build id must match. Where the recording
 * has none, as in pipe mode or after perf was killed, the file must be the one that was mapped, by
 * its inode, and not written to since. */
#include "decoder/symbols/module.h"

#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "decoder/elf/binary.h"
#include "decoder/symbols/recording.h"

#define VDSO_PATH "[vdso]"

#define UNNAMED "so its functions have no names"

/* What a file's status says about whether it is the one that was mapped. */
struct evidence {
    bool is_on_same_device;
    bool is_other_file;
    int64_t written;
    uid_t owner;
};

static struct evidence examine(const struct binary *binary, const struct mapping *mapping)
{
    struct stat status;
    if (fstat(binary->descriptor, &status) != 0)
        return (struct evidence){.is_other_file = true};
    struct evidence evidence = {
        .is_on_same_device = status.st_dev == makedev(mapping->major, mapping->minor),
        /* Overlay file systems and btrfs show stat() another device than they show perf, and the
         * former may set an inode number's high bits. */
        .is_other_file = mapping->inode && (uint32_t)status.st_ino != (uint32_t)mapping->inode,
        .written = binary->version.written,
        .owner = status.st_uid,
    };
    /* A new file often gets the inode of the one that it replaces. The request is declared for a
     * long, but file systems store an int. */
    unsigned generation[2] = {0};
    if (mapping->generation && ioctl(binary->descriptor, FS_IOC_GETVERSION, generation) == 0)
        evidence.is_other_file |= generation[0] != (uint32_t)mapping->generation;
    return evidence;
}

static struct binary *keep_if_built_as(struct binary *binary, const char *id)
{
    g_autofree char *its_id = binary ? binary_build_id(binary) : NULL;
    if (build_id_matches(id, its_id))
        return binary;
    binary_close(binary);
    return NULL;
}

/* perf fills its table of build ids when it stops. For a file that was replaced while it ran, the
 * table has the successor's. */
static bool is_successor(const struct recording *recording, const struct binary *binary,
                         const struct mapping *mapping)
{
    const struct evidence evidence = examine(binary, mapping);
    /* perf caches a link to a file, but a fresh copy if the file is somebody else's. */
    struct stat original;
    if (stat(mapping->path, &original) == 0 && original.st_uid != evidence.owner)
        return false;
    return evidence.is_on_same_device && evidence.is_other_file && recording->began &&
           evidence.written >= recording->began && evidence.written <= recording->ended;
}

/* A debug file keeps its segments' addresses but not their offsets. The mapping supplies that of
 * the code, if it is plainly the whole of the only executable segment. */
static bool place_code(struct binary *debug_file, const struct mapping *mapping)
{
    GElf_Phdr code = {0};
    unsigned count = 0;
    for (guint i = 0; i < debug_file->segments->len; i++)
        if (g_array_index(debug_file->segments, GElf_Phdr, i).p_flags & PF_X) {
            code = g_array_index(debug_file->segments, GElf_Phdr, i);
            count++;
        }
    for (uint64_t page = 4096; count == 1 && page <= MIN(code.p_align, 65536); page *= 4) {
        const uint64_t lead = code.p_vaddr % page;
        if ((lead + code.p_memsz + page - 1) / page * page != mapping->size)
            continue;
        code.p_offset = mapping->offset + lead;
        code.p_filesz = code.p_memsz;
        g_array_append_val(g_array_set_size(debug_file->segments, 0), code);
        return true;
    }
    return false;
}

static struct binary *open_copy(struct recording *recording, const struct mapping *mapping,
                                const char *id)
{
    g_autofree char *cached = perf_cache_path(id, "elf");
    struct binary *binary = keep_if_built_as(binary_open(cached, NULL), id);
    if (binary) {
        /* The copy's debug link is relative to the original path. */
        binary_rename(binary, mapping->path);
        return binary;
    }
    const char *beside = recording_find_beside(recording, mapping->path);
    binary = beside ? keep_if_built_as(binary_open(beside, NULL), id) : NULL;
    if (binary)
        return binary;
    binary = recording->uses_debuginfod ? binary_download(id) : NULL;
    if (binary)
        return binary;
    binary = binary_open_debug_file_by_id(id, recording->uses_debuginfod);
    if (binary && place_code(binary, mapping))
        return binary;
    binary_close(binary);
    return NULL;
}

static struct binary *open_by_build_id(struct recording *recording, const struct mapping *mapping,
                                       const char *id)
{
    g_autoptr(GError) error = NULL;
    struct binary *binary = keep_if_built_as(binary_open(mapping->path, &error), id);
    if (!binary)
        binary = open_copy(recording, mapping, id);
    if (!binary && recording->is_live) {
        warnings_add(&recording->warnings, "%s was gone before it could be read, " UNNAMED,
                     mapping->path);
    } else if (!binary) {
        g_autofree char *problem =
            error ? g_strdup(error->message)
                  : g_strconcat(mapping->path, " has changed since it was recorded", NULL);
        warnings_add(&recording->warnings,
                     "%s, " UNNAMED "; put the file with build id %s beside the recording", problem,
                     id);
    } else if (!mapping->build_id.size && is_successor(recording, binary, mapping)) {
        warnings_add(&recording->warnings,
                     "%s was replaced during the recording, so the earlier file's functions have "
                     "no names; record with --buildid-mmap",
                     mapping->path);
        binary_close(g_steal_pointer(&binary));
    }
    return binary;
}

static struct binary *open_by_inode(struct recording *recording, const struct mapping *mapping)
{
    g_autoptr(GError) error = NULL;
    struct binary *binary = binary_open(mapping->path, &error);
    if (!binary) {
        warnings_add(&recording->warnings, "%s, " UNNAMED, error->message);
        return NULL;
    }
    const struct evidence evidence = examine(binary, mapping);
    if (!evidence.is_other_file && !(recording->ended && evidence.written > recording->ended))
        return binary;
    warnings_add(&recording->warnings,
                 recording->is_live ? "%s was replaced before it could be read, " UNNAMED
                                    : "%s has changed since it was recorded, or is a copy, " UNNAMED
                                      "; record with --buildid-mmap to know a file by its build id",
                 mapping->path);
    binary_close(binary);
    return NULL;
}

/* The kernel gives every process of one word size the same image. Section headers end it. */
static struct binary *open_own_vdso(void)
{
    const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!image || image->e_ident[EI_CLASS] != ELFCLASS64)
        return NULL;
    const size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
    return binary_open_bytes(image, size, VDSO_PATH);
}

static struct binary *open_vdso(struct recording *recording, const struct mapping *mapping,
                                const char *id)
{
    /* The vDSO of a 32-bit process has the same name, and is another image. */
    if (mapping->start <= UINT32_MAX)
        return NULL;
    struct binary *binary = NULL;
    if (id) {
        g_autofree char *cached = perf_cache_path(id, "vdso");
        binary = keep_if_built_as(open_own_vdso(), id);
        if (!binary)
            binary = keep_if_built_as(binary_open(cached, NULL), id);
    } else if (recording_is_of_this_system(recording)) {
        binary = open_own_vdso();
    }
    if (!binary)
        warnings_add(&recording->warnings,
                     "the recording's " VDSO_PATH " is not known to be this "
                     "kernel's, " UNNAMED "; %s",
                     recording_advise_on_kernel(id));
    return binary;
}

/* NULL, with a warning, if the binary is nowhere to be found. The caller closes it. */
static struct binary *open_mapped_binary(struct recording *recording, const struct mapping *mapping)
{
    const char *id = recording_keep_build_id(recording, &mapping->build_id);
    if (!id)
        id = recording_build_id(recording, mapping->path);
    if (strcmp(mapping->path, VDSO_PATH) == 0)
        return open_vdso(recording, mapping, id);
    return id ? open_by_build_id(recording, mapping, id) : open_by_inode(recording, mapping);
}

/* What is kept of modules that no process has mapped. A build starts the same few programs again
 * and again, and reading their symbols each time would cost more than sampling them. */
enum {
    MOST_IDLE_MODULES = 128,
    MOST_IDLE_BYTES = 48 << 20,
    IDLE_ROUNDS_IN_MEMORY = 8, /* after which the file's pages leave the resident set */
};

static guint hash_module(const void *pointer)
{
    const struct mapping *mapping = &((const struct mapped_module *)pointer)->mapping;
    guint hash = g_str_hash(mapping->path) + (guint)(mapping->inode * 31 + mapping->generation);
    for (size_t i = 0; i < mapping->build_id.size; i++)
        hash = hash * 33 + mapping->build_id.bytes[i];
    return hash + (mapping->major << 20) + (mapping->minor << 10);
}

static gboolean are_same_file(const void *left_pointer, const void *right_pointer)
{
    const struct mapped_module *first = left_pointer, *second = right_pointer;
    const struct mapping *left = &first->mapping, *right = &second->mapping;
    return first->given == second->given && strcmp(left->path, right->path) == 0 &&
           left->major == right->major && left->minor == right->minor &&
           left->inode == right->inode && left->generation == right->generation &&
           left->build_id.size == right->build_id.size &&
           memcmp(left->build_id.bytes, right->build_id.bytes, left->build_id.size) == 0;
}

static void free_module(void *pointer)
{
    struct mapped_module *module = pointer;
    if (module->by_offset) {
        g_hash_table_unref(module->by_offset);
        g_array_unref(module->frames);
        locations_finish(&module->locations);
    }
    module_image_release(module->recording->images, module->image);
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

static void set_image(struct mapped_module *module, struct cached_binary *entry)
{
    entry->binary->uses_debuginfod = module->recording->uses_debuginfod;
    module->image = module_image_acquire(entry);
    module->build_id = binary_build_id(entry->binary);
    module->was_sought = true;
}

struct mapped_module *modules_intern(GHashTable *modules, struct recording *recording,
                                     const struct mapping *mapping, int descriptor)
{
    /* A program may also run from a memfd. */
    struct cached_binary *given = open_given(recording, mapping->path, descriptor);
    if (!given && !is_file(mapping->path))
        return NULL;
    struct mapped_module key = {.mapping = *mapping, .given = given, .recording = recording};
    key.mapping.build_id.size = MIN(mapping->build_id.size, sizeof mapping->build_id.bytes);
    /* The vdso is no file, but differs with the word size of the process. */
    if (mapping->path[0] == '[')
        key.mapping.inode = mapping->start <= UINT32_MAX;
    /* `perf inject --jit` makes these files, and gives them the jitdump's inode. */
    if (strstr(mapping->path, "/jitted-") && g_str_has_suffix(mapping->path, ".so"))
        key.mapping.inode = key.mapping.generation = 0;
    struct mapped_module *module = g_hash_table_lookup(modules, &key);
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
    const struct mapped_module *left = left_pointer, *right = right_pointer;
    return (left->last_use < right->last_use) - (left->last_use > right->last_use);
}

void modules_evict(GHashTable *modules, const struct recording *recording)
{
    g_autoptr(GList) latest_first = g_list_sort(g_hash_table_get_keys(modules), compare_last_uses);
    size_t count = 0, weight = 0;
    for (const GList *link = latest_first; link; link = link->next) {
        struct mapped_module *module = link->data;
        if (module->last_use == recording->round)
            continue;
        /* The module that crosses the limit stays, or a large compiler would be read for each file.
         */
        if (count++ >= MOST_IDLE_MODULES || weight > MOST_IDLE_BYTES) {
            g_hash_table_remove(modules, module);
        } else if (module->image) {
            weight += module->locations.weight + module_image_weight(module->image);
            if (module->last_use + IDLE_ROUNDS_IN_MEMORY == recording->round)
                binary_release_pages(module_image_binary(module->image));
        }
    }
}

struct module_image *module_open_image(struct mapped_module *module, struct recording *recording)
{
    if (!module->was_sought) {
        module->was_sought = true;
        struct binary *binary = open_mapped_binary(recording, &module->mapping);
        if (binary)
            set_image(module, binary_cache_add(recording->images, binary));
    }
    return module->image;
}

static void prepare_locations(struct mapped_module *module)
{
    if (module->by_offset)
        return;
    module->by_offset = g_hash_table_new(NULL, NULL);
    module->frames = g_array_new(FALSE, TRUE, sizeof(struct source_frame));
    locations_init(&module->locations, &module->recording->last_location);
}

/* With `end`, the result stands for the whole line. */
static const struct location *read_location(struct mapped_module *module, uint64_t address,
                                            uint64_t *end)
{
    GArray *frames = g_array_set_size(module->frames, 0);
    const char *slash = strrchr(module->path, '/');
    module_image_find_frames(module->image, slash ? slash + 1 : module->path, address, frames,
                             end ? end : &(uint64_t){UINT64_MAX});
    if (module_image_was_overwritten(module->image))
        warnings_add(&module->recording->warnings,
                     "%s was overwritten while it was in use, so some of its code has "
                     "no name; remove a file before writing its successor",
                     module->path);
    const struct location model = {.module = module->path,
                                   .build_id = module->build_id,
                                   .address = end ? 0 : address,
                                   .frame_count = frames->len,
                                   .frames = (const void *)frames->data};
    return frames->len ? locations_add(&module->locations, &model) : NULL;
}

const struct location *module_locate(struct mapped_module *module, uint64_t offset)
{
    uint64_t address;
    if (!module_open_image(module, module->recording) ||
        !binary_offset_to_address(module_image_binary(module->image), offset, &address))
        return NULL;
    prepare_locations(module);
    const struct location *location =
        g_hash_table_lookup(module->by_offset, GSIZE_TO_POINTER(offset));
    if (!location && (location = read_location(module, address, NULL)))
        g_hash_table_insert(module->by_offset, GSIZE_TO_POINTER(offset),
                            (void *)(uintptr_t)location);
    return location;
}

const struct location *module_locate_line(struct mapped_module *module, uint64_t offset,
                                          uint64_t *size)
{
    uint64_t address;
    if (!module_open_image(module, module->recording))
        return NULL;
    if (!binary_offset_to_address(module_image_binary(module->image), offset, &address)) {
        *size = 1;
        return NULL;
    }
    prepare_locations(module);
    uint64_t end = sum_or_most(address, *size);
    const struct location *location = read_location(module, address, &end);
    *size = end > address ? end - address : 1;
    return location;
}

const struct location *module_locate_unnamed(struct mapped_module *module)
{
    prepare_locations(module);
    return locations_intern_unnamed(&module->locations, module->path, CODE_OF_USER);
}
