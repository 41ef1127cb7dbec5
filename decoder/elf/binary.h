/* An executable or shared library: its segments, sections and symbol tables. Addresses are those
 * that the file was linked for, before any load bias. */
#ifndef DECODER_ELF_BINARY_H
#define DECODER_ELF_BINARY_H

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct binary {
    char *path;
    int descriptor;
    Elf *elf;
    GElf_Ehdr header;
    GArray *segments; /* of GElf_Phdr */
};

struct bytes {
    const uint8_t *data; /* lasts as long as the binary; NULL if there is no such thing */
    size_t size;
    uint64_t address;
};

/* Errors are of the domain G_FILE_ERROR. */
struct binary *binary_open(const char *path, GError **error);
/* The same for a file that is open already. It keeps a duplicate of the descriptor. */
struct binary *binary_open_descriptor(int descriptor, const char *path, GError **error);
/* Closes its descriptor early. All else goes on working. */
void binary_drop_descriptor(struct binary *binary);
void binary_close(struct binary *binary);

/* Both are false for a place that is not loaded from the file. */
bool binary_address_to_offset(const struct binary *binary, uint64_t address, uint64_t *offset);
bool binary_offset_to_address(const struct binary *binary, uint64_t offset, uint64_t *address);

/* What is loaded at an address, or NULL unless the file holds all of it. */
const uint8_t *binary_read(const struct binary *binary, uint64_t address, uint64_t size);
struct bytes binary_section(const struct binary *binary, const char *name);

/* Calls visitor for each note of a type and owner, with the note's contents. */
typedef void note_visitor(void *context, const uint8_t *data, size_t size);
void binary_visit_notes(const struct binary *binary, const char *owner, uint32_t type,
                        note_visitor *visitor, void *context);
/* In hexadecimal, or NULL. The caller frees it. */
char *binary_build_id(const struct binary *binary);

/* The names of the libraries that it asks for. The caller frees the list with g_strfreev. */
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
 * the binary and under /usr/lib/debug, or under the folders in $MMPROF_DEBUG_PATH, and in perf's
 * cache. */
struct binary *binary_open_debug_file(const struct binary *binary);
struct binary *binary_open_debug_file_by_id(const char *id);

/* Where perf's cache would have a build's "elf", "debug", "vdso" or "kallsyms". The caller frees
 * it. */
char *perf_cache_path(const char *id, const char *kind);

#endif
