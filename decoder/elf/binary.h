/* An executable or shared library: its segments, sections and symbol tables. Addresses are those
 * that the file was linked for, before any load bias. */
#ifndef DECODER_ELF_BINARY_H
#define DECODER_ELF_BINARY_H

#include <gelf.h>
#include <sys/stat.h>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/error.h"

struct file_version {
    uint64_t device;
    uint64_t inode;
    int64_t size;
    int64_t written; /* in ns since the epoch */
};

struct file_version file_version_of(const struct stat *status);

/* What is read on first use, and freed with the binary. */
struct binary_extras {
    bool has_sought_debug_file;
    struct binary *debug_file;
    GPtrArray *memory;
    size_t weight;
};

struct binary {
    char *path;
    int descriptor;
    Elf *elf;
    GElf_Ehdr header;
    GArray *segments;     /* of GElf_Phdr */
    bool uses_debuginfod; /* to find its debug files; false unless the caller sets it */
    struct file_version version;
    struct mapping_guard *guard;
    GBytes *head; /* a copy of the file's first bytes */
    bool has_build_id_in_head;
    struct binary_extras *extras;
};

struct bytes {
    const uint8_t *data; /* lasts as long as the binary; NULL if there is no such thing */
    size_t size;
    uint64_t address;
};

/* The error's code is EINVAL for a file that is not ELF. */
struct binary *binary_open(const char *path, GError **error);
/* The same for a file that is open already. It keeps a duplicate of the descriptor. */
struct binary *binary_open_descriptor(int descriptor, const char *path, GError **error);
/* The same for the contents of a file. The result has no descriptor. */
struct binary *binary_open_bytes(const void *data, size_t size, const char *path);
/* Sets the path that messages show, and that its debug files are looked for beside. */
void binary_rename(struct binary *binary, const char *path);
/* Closes the binary's descriptor early. The other functions go on working. */
void binary_drop_descriptor(struct binary *binary);
void binary_close(struct binary *binary);

/* The file is mapped, so it outlasts its deletion, but changes if it is overwritten in place.
 * binary_is_intact() is false from then on, also if the debug file was overwritten.
 * binary_has_same_head() makes no system call, and may miss a change to a file without a build id.
 */
bool binary_is_intact(const struct binary *binary);
bool binary_has_same_head(const struct binary *binary);

/* Takes over memory from g_malloc, to be freed with the binary. */
void binary_keep_memory(const struct binary *binary, void *memory, size_t size);
/* Takes the pages of the file and its debug file out of the process's resident set. They come back
 * from the page cache when they are next read. */
void binary_release_pages(const struct binary *binary);
/* The bytes of kept memory, with its debug file's. */
size_t binary_weight(const struct binary *binary);

/* Both are false for a place that is not loaded from the file. */
bool binary_address_to_offset(const struct binary *binary, uint64_t address, uint64_t *offset);
bool binary_offset_to_address(const struct binary *binary, uint64_t offset, uint64_t *address);

/* What is loaded at an address, or NULL unless the file holds all of it. */
const uint8_t *binary_read(const struct binary *binary, uint64_t address, uint64_t size);
struct bytes binary_section(const struct binary *binary, const char *name);
/* Steps `section`, which starts as NULL, to the next that has contents. Returns its name, or NULL
 * after the last. */
const char *binary_next_section(const struct binary *binary, Elf_Scn **section, GElf_Shdr *header);

/* Reads bytes in the binary's byte order. */
static inline struct cursor binary_cursor(const struct binary *binary, struct bytes bytes)
{
    return (struct cursor){bytes.data, bytes.size, binary->header.e_ident[EI_DATA] == ELFDATA2MSB,
                           false};
}

/* Calls visitor for each note of a type and owner, with the note's contents. */
typedef void note_visitor(void *context, const uint8_t *data, size_t size);
void binary_visit_notes(const struct binary *binary, const char *owner, uint32_t type,
                        note_visitor *visitor, void *context);
/* In hexadecimal, or NULL. The caller frees it. */
char *binary_build_id(const struct binary *binary);

/* The names of the libraries in its DT_NEEDED entries. The caller frees the list with g_strfreev.
 */
char **binary_list_needed(const struct binary *binary);

/* Calls visitor for each entry of the table of a type, SHT_SYMTAB or SHT_DYNSYM, in order.
 * Returns false if there is no such table. */
typedef void symbol_visitor(void *context, const char *name, const GElf_Sym *symbol);
bool binary_visit_symbols(const struct binary *binary, uint32_t table, symbol_visitor *visitor,
                          void *context);
/* The address of a symbol that either table defines, or 0. */
uint64_t binary_find_symbol(const struct binary *binary, const char *name);

/* Calls visitor for each relocation with an addend. The symbol is NULL where there is none. */
typedef void relocation_visitor(void *context, const GElf_Rela *relocation, const char *symbol);
void binary_visit_relocations(const struct binary *binary, relocation_visitor *visitor,
                              void *context);

/* The separate debug file, by build id or else by debug link, or NULL. It is looked for beside
 * the binary and under /usr/lib/debug, or under the folders in $MMPROF_DEBUG_PATH, in perf's
 * cache, and last through debuginfod. The caller closes it. */
struct binary *binary_open_debug_file(const struct binary *binary);
struct binary *binary_open_debug_file_by_id(const char *id, bool uses_debuginfod);
/* The same, sought once and kept with the binary. */
const struct binary *binary_debug_file(const struct binary *binary);
/* The file that .gnu_debugaltlink names, where dwz puts what several debug files share; or NULL. */
struct binary *binary_open_shared_debug_file(const struct binary *debug_file);
/* The file in .gnu_debugdata, which has the function symbols that .dynsym lacks; or NULL. */
struct binary *binary_open_mini_debug_file(const struct binary *binary);
/* The program or library with a build id, from debuginfod; or NULL. */
struct binary *binary_download(const char *id);
/* Why debuginfod cannot be used, or NULL. */
const char *debuginfod_find_obstacle(void);

/* Where perf's cache would have a build's "elf", "debug", "vdso" or "kallsyms". The caller frees
 * it. */
char *perf_cache_path(const char *id, const char *kind);

#endif
