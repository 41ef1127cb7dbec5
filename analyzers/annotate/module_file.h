/* The file of a recorded module, if it is still the build that ran, and its instructions. */
#ifndef ANALYZERS_ANNOTATE_MODULE_FILE_H
#define ANALYZERS_ANNOTATE_MODULE_FILE_H

#include "analyzers/annotate/source_file.h"

struct module_file;

/* Never returns NULL. The strings must outlive the module_file. If `build_id` is NULL, the file
 * counts as the build that ran unless it has changed since `recorded_at`. */
struct module_file *module_file_open(const char *path, const char *build_id, uint64_t recorded_at,
                                     const char *objdump);
void module_file_close(struct module_file *module);

/* When the file was written, in ns since the epoch: the build is no later. 0 if the build that ran
 * is neither at its path nor in perf's cache. */
uint64_t module_file_built_at(const struct module_file *module);

/* Runs objdump on the function that holds an address, once for each function. Gives an array of
 * struct numbered_text by rising address, and the index of the instruction that holds the address.
 * Otherwise it gives NULL, and *problem says why. Both results belong to the module. */
const GArray *module_file_disassemble(struct module_file *module, uint64_t address, unsigned *index,
                                      const char **problem);

#endif
