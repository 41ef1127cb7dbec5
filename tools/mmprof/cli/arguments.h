/* Takes a verb's words apart into options and operands. */
#ifndef TOOLS_MMPROF_CLI_ARGUMENTS_H
#define TOOLS_MMPROF_CLI_ARGUMENTS_H

#include <glib.h>
#include <stdbool.h>

struct help {
    const char *name;
    const char *operands;
    const char *summary;
    const char *examples;
};

/* Leaves in *words the first, which names the verb, and then the operands. `tables` end with NULL.
 * For --help it prints the help and exits. */
bool words_parse(char ***words, const GOptionEntry *const *tables, const struct help *help,
                 GError **error);

/* "help", "--help" or "-h". Accepts NULL. */
bool word_asks_for_help(const char *word);

#endif
