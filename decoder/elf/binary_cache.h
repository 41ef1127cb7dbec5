/* Opens each version of a file once, however many paths and processes lead to it, and keeps what
 * its user has made of it. One thread uses a cache at a time. */
#ifndef DECODER_ELF_BINARY_CACHE_H
#define DECODER_ELF_BINARY_CACHE_H

#include "decoder/elf/binary.h"

struct binary_cache;

struct cached_binary {
    struct file_version version;
    struct binary *binary; /* NULL if the file could not be read as ELF */
    void *data;            /* the user's; NULL in a new entry */
};

/* `free_data`, or NULL, is called before an entry's binary is closed. */
struct binary_cache *binary_cache_create(GDestroyNotify free_data);
void binary_cache_destroy(struct binary_cache *cache);

/* The entry of the file that `route` leads to now. A new entry's binary is called `path`. NULL if
 * there is no such regular file. `error` is set then, and when an entry without a binary is new. */
struct cached_binary *binary_cache_open(struct binary_cache *cache, const char *route,
                                        const char *path, GError **error);
/* The same for an open file. The descriptor stays the caller's. */
struct cached_binary *binary_cache_open_descriptor(struct binary_cache *cache, int descriptor,
                                                   const char *path, GError **error);
/* Takes over a binary, and closes it if the cache has that version already. */
struct cached_binary *binary_cache_add(struct binary_cache *cache, struct binary *binary);
void binary_cache_remove(struct binary_cache *cache, struct cached_binary *entry);

#endif
