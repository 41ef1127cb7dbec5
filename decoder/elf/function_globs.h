/* Chooses functions by globs, and remembers which globs never matched.
 *
 * In a glob, * is any text and ? is any character; all else stands for itself. It is compared
 * with the demangled name, with the symbol and, if it has a parenthesis, with the signature. */
#ifndef DECODER_ELF_FUNCTION_GLOBS_H
#define DECODER_ELF_FUNCTION_GLOBS_H

#include "decoder/elf/functions.h"

struct selection;

/* Each list ends with NULL, or is NULL. With no includes, all that is not excluded is chosen. */
struct selection *selection_create(char *const *includes, char *const *excludes);
void selection_destroy(struct selection *selection);

/* NULL if the function is not chosen. Otherwise its label, which lasts as long as both the function
 * and the selection: its name, or that of the alias that matched, with the parameters only if it
 * was chosen by its signature. An exclusion of any alias wins. */
const char *selection_match(struct selection *selection, struct function *function);
/* The same for a lone symbol, or for a name that is not a function's. */
const char *selection_match_symbol(struct selection *selection, const char *symbol);

/* A sentence for each include that has matched nothing, such as
 *     "prase" matched no function; did you mean parse or parse_file?
 * where noun is "function". The caller frees the list with g_strfreev. */
char **selection_explain_unmatched(const struct selection *selection, const char *noun);

#endif
