/* The executables and libraries that hooked processes name, each read once, and what -f and -x make
 * of their functions. One thread uses them at a time. */
#ifndef TOOLS_RECORD_CODE_FILES_H
#define TOOLS_RECORD_CODE_FILES_H

#include "decoder/base/error.h"
#include "decoder/elf/binary.h"
#include "recorder/hooks/protocol.h"

struct code_files;

struct code_files *code_files_create(char *const *includes, char *const *excludes);
void code_files_destroy(struct code_files *files);

/* Takes a binary, whose names then outlast a rebuild or a removal during the run. */
void code_files_keep(struct code_files *files, struct binary *binary);

/* The answer to a process's question, or NULL if that version of the file cannot be read. It lasts
 * as long as files. */
const GByteArray *code_files_answer(struct code_files *files, const char *path,
                                    const char *version);

/* The name of the function at an address, or NULL. The caller frees it. */
char *code_files_name(struct code_files *files, const char *path, const char *version,
                      uint64_t address);

/* Says which files lacked names, and which globs matched nothing. */
void code_files_report(const struct code_files *files);

#endif
