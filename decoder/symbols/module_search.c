/* Tells binaries apart by build id. Where the recording has none, as in pipe mode or after perf was
 * killed, the file must be the one that was mapped, by its inode, and not written to since. */
#include "decoder/symbols/module_search.h"

#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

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
        /* Its debug link leads from where it used to be. */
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
    /* That of a 32-bit process has the same name, and is another image. */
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

struct binary *identity_open_binary(struct recording *recording, const struct mapping *mapping)
{
    const char *id = recording_keep_build_id(recording, &mapping->build_id);
    if (!id)
        id = recording_build_id(recording, mapping->path);
    if (strcmp(mapping->path, VDSO_PATH) == 0)
        return open_vdso(recording, mapping, id);
    return id ? open_by_build_id(recording, mapping, id) : open_by_inode(recording, mapping);
}
