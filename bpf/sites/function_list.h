/* A saved set of functions. Each line is a symbol and, after a space, the name of its file; a line
 * with a symbol alone is for any file. Blank lines and those that start with # say nothing. */
#ifndef BPF_SITES_FUNCTION_LIST_H
#define BPF_SITES_FUNCTION_LIST_H

#include "bpf/sites/settings.h"

struct function_list;

struct function_list *function_list_read(const char *path, GError **error);
void function_list_free(struct function_list *list);

bool function_list_has(struct function_list *list, const char *symbol, const char *file);

/* A sentence on the lines that function_list_has() never found, or NULL. The caller frees it. */
char *function_list_explain_unused(const struct function_list *list);

/* The line for a function. The caller frees it. */
char *function_list_spell(const char *symbol, const char *file);

#endif
