/* The program's address space: what is mapped where, and which function holds an address. */
#ifndef TRANSLATOR_CODE_MAPPINGS_H
#define TRANSLATOR_CODE_MAPPINGS_H

#include "counters/translator/base/link.h"

struct module {
    struct exact_link link;
    struct exact_module facts;
    struct exact_function *functions;
};

struct mapping {
    uint64_t start, end;
    int protection;
    bool is_shared;
    bool had_code;               /* it is executable, or has been */
    bool had_writable_code;      /* likewise, and writable at the same time */
    const struct module *module; /* NULL unless a file was mapped here as code */
    uint64_t bias;               /* with a module, an address less its offset in the file */
};

/* Asks mmrec for the functions of a file that is mapped from `offset` on. */
const struct module *mappings_read_module(int file, uint64_t offset, bool is_interpreter);

/* Each replaces what was known of the range. */
void mappings_add(struct mapping mapping);
void mappings_remove(uint64_t start, uint64_t end);
void mappings_protect(uint64_t start, uint64_t end, int protection);

/* Both pointers last until the next change. The second gives the first that ends after `address`.
 */
const struct mapping *mappings_find(uint64_t address);
const struct mapping *mappings_find_next(uint64_t address);

/* The highest free range below the translator's zone, or 0. The choice depends only on the
 * program's earlier calls, so addresses are the same in every run. */
uint64_t mappings_find_room(uint64_t size, uint64_t alignment);

/* How many executable bytes follow an address, or some number above a page. */
uint64_t mappings_measure_code(uint64_t address);

/* Whether the code can change without a system call on its range. */
bool mapping_is_volatile(const struct mapping *mapping);

/* Whether it may do so while it runs. */
bool mapping_can_rewrite_itself(const struct mapping *mapping);

/* A function or, where none is known, the part of a page between those that are. */
struct extent {
    uint64_t start, end;
    uint64_t owner; /* the start, or for a cold part its function's */
    uint64_t name;
    uint32_t label;
    unsigned flags; /* of enum exact_function_flag */
    bool is_function;
    bool is_anonymous;
};

/* The address must be executable. */
struct extent mappings_find_extent(uint64_t address);

#endif
