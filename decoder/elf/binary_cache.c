/* Tells files apart by device, inode, size and modification time. */
#include "decoder/elf/binary_cache.h"

#include <errno.h>

#include "decoder/elf/regular_file.h"

struct binary_cache {
    GHashTable *entries;    /* a set of all, also of those that were overwritten */
    GHashTable *by_version; /* of the latest */
    GDestroyNotify free_data;
};

static guint hash_version(const void *pointer)
{
    const struct file_version *version = pointer;
    return (guint)(version->inode * 31 + (uint64_t)version->written);
}

static gboolean are_same_version(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct file_version)) == 0;
}

struct binary_cache *binary_cache_create(GDestroyNotify free_data)
{
    struct binary_cache *cache = g_new(struct binary_cache, 1);
    *cache = (struct binary_cache){g_hash_table_new(NULL, NULL),
                                   g_hash_table_new(hash_version, are_same_version), free_data};
    return cache;
}

void binary_cache_remove(struct binary_cache *cache, struct cached_binary *entry)
{
    if (g_hash_table_lookup(cache->by_version, &entry->version) == entry)
        g_hash_table_remove(cache->by_version, &entry->version);
    g_hash_table_remove(cache->entries, entry);
    if (entry->data && cache->free_data)
        cache->free_data(entry->data);
    binary_close(entry->binary);
    g_free(entry);
}

void binary_cache_destroy(struct binary_cache *cache)
{
    g_autoptr(GList) entries = g_hash_table_get_keys(cache->entries);
    for (const GList *link = entries; link; link = link->next)
        binary_cache_remove(cache, link->data);
    g_hash_table_unref(cache->by_version);
    g_hash_table_unref(cache->entries);
    g_free(cache);
}

/* `cp -p` can overwrite a file and leave its size and time as they were. */
static struct cached_binary *find(struct binary_cache *cache, struct file_version version)
{
    struct cached_binary *entry = g_hash_table_lookup(cache->by_version, &version);
    return entry && (!entry->binary || binary_has_same_head(entry->binary)) ? entry : NULL;
}

static struct cached_binary *insert(struct binary_cache *cache, struct file_version version,
                                    struct binary *binary)
{
    struct cached_binary *entry = g_new(struct cached_binary, 1);
    *entry = (struct cached_binary){version, binary, NULL};
    g_hash_table_add(cache->entries, entry);
    g_hash_table_replace(cache->by_version, &entry->version, entry);
    return entry;
}

static bool check_status(int result, const struct stat *status, const char *path, GError **error)
{
    if (regular_file_check(result, status, error))
        return true;
    g_prefix_error(error, "cannot read %s: ", path);
    return false;
}

struct cached_binary *binary_cache_open(struct binary_cache *cache, const char *route,
                                        const char *path, GError **error)
{
    struct stat status;
    if (!check_status(stat(route, &status), &status, path, error))
        return NULL;
    struct cached_binary *entry = find(cache, file_version_of(&status));
    if (entry)
        return entry;
    g_autoptr(GError) failure = NULL;
    struct binary *binary = binary_open(route, &failure);
    if (binary) {
        binary_rename(binary, path);
        return binary_cache_add(cache, binary);
    }
    const bool has_vanished = failure->code == ENOENT;
    g_propagate_error(error, g_steal_pointer(&failure));
    return has_vanished ? NULL : insert(cache, file_version_of(&status), NULL);
}

struct cached_binary *binary_cache_open_descriptor(struct binary_cache *cache, int descriptor,
                                                   const char *path, GError **error)
{
    struct stat status;
    if (!check_status(fstat(descriptor, &status), &status, path, error))
        return NULL;
    const struct file_version version = file_version_of(&status);
    struct cached_binary *entry = find(cache, version);
    return entry ? entry : insert(cache, version, binary_open_descriptor(descriptor, path, error));
}

struct cached_binary *binary_cache_add(struct binary_cache *cache, struct binary *binary)
{
    struct cached_binary *entry = find(cache, binary->version);
    if (!entry || !entry->binary)
        return insert(cache, binary->version, binary);
    binary_close(binary);
    return entry;
}
