/* The functions of a binary, from its symbol table, its dynamic symbols and its debug file. */
#ifndef DECODER_ELF_FUNCTIONS_H
#define DECODER_ELF_FUNCTIONS_H

#include "decoder/elf/binary.h"

struct code_range {
    uint64_t address;
    uint64_t offset; /* in the file */
    uint64_t size;   /* 0 where the symbol gives none */
};

/* Both take structs that begin with a range. Those at one address keep their order. */
void code_ranges_sort(GArray *items);
/* The last of the sorted items to start at or before an address, if its range holds that. */
void *code_ranges_find(void *items, size_t count, size_t item_size, uint64_t address);
/* Lowers *end to the first address past `address` at which code_ranges_find() may differ. */
void code_ranges_limit(const void *items, size_t count, size_t item_size, uint64_t address,
                       uint64_t *end);

struct function {
    struct code_range code;
    const char *symbol; /* the most public of the symbols at this address */
    GPtrArray *aliases; /* the other symbols, or NULL */
    GArray *cold_parts; /* of struct code_range, or NULL */
    bool is_ifunc;      /* the code is a resolver, which picks the function of this name */
    const char *picked; /* if so, the most public symbol of the function that it picks */
    char *name;         /* see function_name() */
};

struct functions {
    struct function *items; /* by rising address, one for each address */
    size_t count;
    GArray *cold_owners;
    GStringChunk *symbols;
    bool is_in_place;
};

/* The result does not refer to the binary. It is empty if there are no symbols. */
struct functions *functions_read(const struct binary *binary);
/* The same in a fraction of the memory, for naming addresses: the symbols are good only while the
 * binary is open and intact, and the functions may lack their `cold_parts`. */
struct functions *functions_read_in_place(const struct binary *binary);
void functions_free(struct functions *functions);

/* The function whose code or cold part holds an address, or NULL. */
struct function *functions_find(const struct functions *functions, uint64_t address);
/* As code_ranges_limit(), for functions_find(). */
void functions_limit(const struct functions *functions, uint64_t address, uint64_t *end);

/* The demangled name without parameters, made on first use and kept with the function. */
const char *function_name(struct function *function);

#endif
