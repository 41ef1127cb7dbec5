/* Names the places of a code map. One thread uses it at a time. */
#ifndef TOOLS_RECORD_EXACT_CODE_NAMES_H
#define TOOLS_RECORD_EXACT_CODE_NAMES_H

#include <stdbool.h>
#include <stdint.h>

#include "recorder/offline/location.h"

struct code_names;

struct code_names *code_names_create(void);
void code_names_destroy(struct code_names *names);

/* The descriptor stays the caller's. A file that is no module may be a process's jitdump. */
void code_names_add_module(struct code_names *names, uint32_t module, int descriptor);
void code_names_add_other_file(struct code_names *names, uint32_t process, int descriptor);

/* Never NULL. `process` is the one whose perf map and jitdump name anonymous code, once they are
 * complete; or 0. The result lasts until code_names_forget(). */
const struct location *code_names_find(struct code_names *names, uint32_t process, uint32_t module,
                                       uint64_t place);
void code_names_forget(struct code_names *names, uint32_t process);

#endif
