/* Finds the separate file that holds a stripped binary's symbols. A file from another build would
 * put names on the wrong addresses, so each candidate must prove that it belongs. */
#include <zlib.h>

#include "decoder/elf/binary.h"

char *perf_cache_path(const char *id, const char *kind)
{
    const char *setting = g_getenv("PERF_BUILDID_DIR");
    const bool is_set = setting && *setting;
    return g_strdup_printf("%s%s/.build-id/%.2s/%s/%s", is_set ? setting : g_get_home_dir(),
                           is_set ? "" : "/.debug", id, id + 2, kind);
}

static char **list_roots(void)
{
    const char *setting = g_getenv("MMPROF_DEBUG_PATH");
    return g_strsplit(setting && *setting ? setting : "/usr/lib/debug", ":", 0);
}

static struct binary *open_with_build_id(const char *path, const char *id)
{
    struct binary *candidate = binary_open(path, NULL);
    g_autofree char *its_id = candidate ? binary_build_id(candidate) : NULL;
    if (g_strcmp0(id, its_id) == 0)
        return candidate;
    binary_close(candidate);
    return NULL;
}

struct binary *binary_open_debug_file_by_id(const char *id)
{
    g_auto(GStrv) roots = list_roots();
    for (char **root = roots; *root; root++) {
        g_autofree char *path = g_strdup_printf("%s/.build-id/%.2s/%s.debug", *root, id, id + 2);
        struct binary *found = open_with_build_id(path, id);
        if (found)
            return found;
    }
    g_autofree char *cached = perf_cache_path(id, "debug");
    return open_with_build_id(cached, id);
}

/* A debug link is a file name, padding, and that file's CRC-32 in the last four bytes. */
static struct binary *open_by_link(const char *root, const char *folder, struct bytes link)
{
    uint32_t checksum;
    if (link.size <= sizeof checksum || !memchr(link.data, 0, link.size - sizeof checksum))
        return NULL;
    memcpy(&checksum, link.data + link.size - sizeof checksum, sizeof checksum);
    g_autofree char *path = g_build_filename(root, folder, (const char *)link.data, NULL);
    struct binary *candidate = binary_open(path, NULL);
    size_t size = 0;
    const char *contents = candidate ? elf_rawfile(candidate->elf, &size) : NULL;
    if (contents && crc32_z(0, (const Bytef *)contents, size) == checksum)
        return candidate;
    binary_close(candidate);
    return NULL;
}

struct binary *binary_open_debug_file(const struct binary *binary)
{
    g_auto(GStrv) roots = list_roots();
    g_autofree char *id = binary_build_id(binary);
    struct binary *found = id ? binary_open_debug_file_by_id(id) : NULL;

    struct bytes link = binary_section(binary, ".gnu_debuglink");
    g_autofree char *absolute = g_canonicalize_filename(binary->path, NULL);
    g_autofree char *folder = g_path_get_dirname(absolute);
    if (!found)
        found = open_by_link(folder, ".", link);
    if (!found)
        found = open_by_link(folder, ".debug", link);
    for (char **root = roots; *root && !found; root++)
        found = open_by_link(*root, folder, link);
    return found;
}
