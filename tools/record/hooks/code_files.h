/* The executables and libraries of hooked processes: which of them call the hooks, the names of
 * their functions, and what -f and -x select. Each file is read once. One thread at a time may
 * use a struct code_files. */
#ifndef TOOLS_RECORD_HOOKS_CODE_FILES_H
#define TOOLS_RECORD_HOOKS_CODE_FILES_H

#include "decoder/base/error.h"
#include "decoder/elf/binary.h"
#include "recorder/hooks/protocol.h"

struct code_files;

struct code_files *code_files_create(char *const *includes, char *const *excludes);
void code_files_destroy(struct code_files *files);

/* Takes a binary, whose names then outlast a rebuild or a removal during the run. */
void code_files_keep(struct code_files *files, struct binary *binary);

/* The answer to a process's question, or NULL if that version of the file cannot be read. The
 * answer lasts as long as `files`. */
const GByteArray *code_files_answer(struct code_files *files, const char *path,
                                    const char *version);

/* The name of the function at an address, or NULL. The caller frees it. */
char *code_files_name(struct code_files *files, const char *path, const char *version,
                      uint64_t address);

/* Says which files lacked names, and which globs matched nothing. */
void code_files_report(const struct code_files *files);

/* Whether the program, or a library that it starts with, calls the hooks. If so, and mmrec's hooks
 * cannot be preloaded, `error` is set too. The files that call the hooks are kept open in
 * `files`. */
bool code_files_detect_hooks(const char *command, struct code_files *files, GError **error);

/* Whether one file calls hooks that it does not define. */
bool code_files_calls_hooks(const struct binary *binary);
/* A static program has the hooks in it only if it calls them. */
bool code_files_has_static_hooks(const struct binary *program);
/* Tells the user that a file which calls the hooks could have been recorded with --hooks. */
void code_files_suggest_hooks(const char *name);

#endif
