/* Finds the separate file that holds a stripped binary's symbols. A file from another build would
 * put names on the wrong addresses, so each candidate must prove that it belongs. */
#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <lzma.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "decoder/elf/binary.h"

#define USUAL_ROOT "/usr/lib/debug"

enum {
    LARGEST_MINI_DEBUG_FILE = 256 << 20
};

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
    return g_strsplit(setting && *setting ? setting : USUAL_ROOT, ":", 0);
}

static struct binary *keep_if_built_as(struct binary *candidate, const char *id)
{
    g_autofree char *its_id = candidate ? binary_build_id(candidate) : NULL;
    if (g_strcmp0(id, its_id) == 0)
        return candidate;
    binary_close(candidate);
    return NULL;
}

static struct binary *open_with_build_id(const char *path, const char *id)
{
    return keep_if_built_as(binary_open(path, NULL), id);
}

#define LOAD(library, function) ((__typeof__(&(function)))dlsym(library, #function))

/* The library is loaded only now, since with libcurl it would slow down every start. */
static struct binary *download(const char *id, bool wants_debug_file)
{
    void *library = dlopen(DEBUGINFOD_SONAME, RTLD_LAZY | RTLD_NODELETE);
    debuginfod_client *client = library ? LOAD(library, debuginfod_begin)() : NULL;
    if (!client)
        return NULL;
    char *path = NULL;
    const int descriptor = (wants_debug_file ? LOAD(library, debuginfod_find_debuginfo)
                                             : LOAD(library, debuginfod_find_executable))(
        client, (const unsigned char *)id, 0, &path);
    LOAD(library, debuginfod_end)(client);
    if (descriptor < 0)
        return NULL;
    struct binary *binary = binary_open_descriptor(descriptor, path, NULL);
    close(descriptor);
    free(path);
    return keep_if_built_as(binary, id);
}

const char *debuginfod_find_obstacle(void)
{
    const char *servers = g_getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!servers || !*servers)
        return DEBUGINFOD_URLS_ENV_VAR " names no server";
    return dlopen(DEBUGINFOD_SONAME, RTLD_LAZY | RTLD_NODELETE) ? NULL
                                                                : DEBUGINFOD_SONAME
               " is not installed";
}

struct binary *binary_download(const char *id)
{
    return download(id, false);
}

struct binary *binary_open_debug_file_by_id(const char *id, bool uses_debuginfod)
{
    g_auto(GStrv) roots = list_roots();
    for (char **root = roots; *root; root++) {
        g_autofree char *path = g_strdup_printf("%s/.build-id/%.2s/%s.debug", *root, id, id + 2);
        struct binary *found = open_with_build_id(path, id);
        if (found)
            return found;
    }
    g_autofree char *cached = perf_cache_path(id, "debug");
    struct binary *found = open_with_build_id(cached, id);
    return found || !uses_debuginfod ? found : download(id, true);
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
    struct binary *found = id ? binary_open_debug_file_by_id(id, false) : NULL;

    struct bytes link = binary_section(binary, ".gnu_debuglink");
    g_autofree char *absolute = g_canonicalize_filename(binary->path, NULL);
    g_autofree char *folder = g_path_get_dirname(absolute);
    if (!found)
        found = open_by_link(folder, ".", link);
    if (!found)
        found = open_by_link(folder, ".debug", link);
    for (char **root = roots; *root && !found; root++)
        found = open_by_link(*root, folder, link);
    if (!found && id && binary->uses_debuginfod)
        found = download(id, true);
    return found;
}

const struct binary *binary_debug_file(const struct binary *binary)
{
    struct binary_extras *extras = binary->extras;
    if (extras->has_sought_debug_file)
        return extras->debug_file;
    extras->has_sought_debug_file = true;
    extras->debug_file = binary_open_debug_file(binary);
    if (extras->debug_file) {
        extras->debug_file->uses_debuginfod = binary->uses_debuginfod;
        binary_drop_descriptor(extras->debug_file);
    }
    return extras->debug_file;
}

/* The link is a path, a NUL and a build id. A relative path starts at the file's real folder. */
struct binary *binary_open_shared_debug_file(const struct binary *debug_file)
{
    struct cursor link = binary_cursor(debug_file, binary_section(debug_file, ".gnu_debugaltlink"));
    const char *name = cursor_take_text(&link);
    if (!link.left)
        return NULL;
    g_autoptr(GString) id = g_string_new(NULL);
    while (link.left)
        g_string_append_printf(id, "%02x", cursor_take_u8(&link));
    char real[PATH_MAX];
    g_autofree char *folder =
        g_path_get_dirname(realpath(debug_file->path, real) ? real : debug_file->path);
    g_autofree char *path = g_build_filename(name[0] == '/' ? "" : folder, name, NULL);
    struct binary *found = open_with_build_id(path, id->str);
    g_auto(GStrv) roots = list_roots();
    for (char **root = roots; *root && !found && g_str_has_prefix(name, USUAL_ROOT); root++) {
        g_autofree char *moved = g_build_filename(*root, name + strlen(USUAL_ROOT), NULL);
        found = open_with_build_id(moved, id->str);
    }
    if (!found)
        found = binary_open_debug_file_by_id(id->str, debug_file->uses_debuginfod);
    if (found)
        binary_drop_descriptor(found);
    return found;
}

struct binary *binary_open_mini_debug_file(const struct binary *binary)
{
    const struct bytes packed = binary_section(binary, ".gnu_debugdata");
    lzma_stream stream = {.next_in = packed.data, .avail_in = packed.size};
    if (!packed.size || lzma_stream_decoder(&stream, LARGEST_MINI_DEBUG_FILE, 0) != LZMA_OK)
        return NULL;
    g_autoptr(GByteArray) file = g_byte_array_new();
    lzma_ret state = LZMA_OK;
    while (state == LZMA_OK && file->len < LARGEST_MINI_DEBUG_FILE) {
        g_byte_array_set_size(file, MAX(2 * file->len, 1 << 16));
        stream.next_out = file->data + stream.total_out;
        stream.avail_out = file->len - stream.total_out;
        do
            state = lzma_code(&stream, LZMA_FINISH);
        while (state == LZMA_OK && stream.avail_out);
    }
    const size_t size = stream.total_out;
    lzma_end(&stream);
    return state == LZMA_STREAM_END ? binary_open_bytes(file->data, size, binary->path) : NULL;
}
