/* An executable or library as it lies in memory. Nothing here takes the dynamic linker's locks, so
 * all of it may be used in signal handlers and forked children. */
#ifndef MMREC_HOOKS_LOADED_OBJECT_H
#define MMREC_HOOKS_LOADED_OBJECT_H

#include <link.h>
#include <stdbool.h>

#include "recorder/hooks/protocol.h"

struct mmrec_loaded_object {
    const char *name; /* as it was loaded; empty for the program */
    uintptr_t bias;
    uintptr_t start;
    uintptr_t first_segment_end; /* or 0 */
    uintptr_t code_end;
    const unsigned char *build_id;
    size_t build_id_size; /* 0 if it has none */
};

/* False for an address that the dynamic linker did not map. */
bool mmrec_loaded_object_find(struct mmrec_loaded_object *object, uintptr_t address);

/* Differs between files and between versions of one, wherever they are loaded. */
uint64_t mmrec_loaded_object_fingerprint(const struct mmrec_loaded_object *object);

/* Fills in the object's path and version. Call it shielded. */
void mmrec_loaded_object_describe(const struct mmrec_loaded_object *object,
                                  struct mmrec_code_file *file);

/* Where the machine code that holds an address starts, by the table that exceptions use; or 0. */
uintptr_t mmrec_loaded_object_find_body(uintptr_t address);

#endif
