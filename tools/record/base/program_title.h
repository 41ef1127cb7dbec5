/* What a process is called, going by the command lines of loaders and compilers. */
#ifndef TOOLS_RECORD_BASE_PROGRAM_TITLE_H
#define TOOLS_RECORD_BASE_PROGRAM_TITLE_H

#include <stdbool.h>

/* Whether a file name, without its folder, is that of a dynamic loader. */
bool program_is_loader(const char *name);

/* The file name in `path` or, if that is a loader's, of the program that its arguments start.
 * `arguments` may be NULL. The caller frees the name, which has no slash. */
char *program_name(const char *path, char *const *arguments);

/* The name of the source file or crate that a compiler's arguments give. NULL for another program,
 * or if there are several. The caller frees it. */
char *program_find_source(const char *name, char *const *arguments);

#endif
