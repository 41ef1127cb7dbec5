/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "counters/valgrind/options.h"

#include <pub_tool_clientstate.h>

struct options options;

static const char *after(const char *word, const char *prefix)
{
    SizeT length = VG_(strlen)(prefix);
    return VG_(strncmp)(word, prefix, length) == 0 ? word + length : NULL;
}

static Bool read_option(const HChar *word)
{
    const char *value;
    if ((value = after(word, "--pin=")))
        options.pins = (UInt)VG_(strtoll10)(value, NULL);
    else if ((value = after(word, "--functions=")))
        options.selects_functions = VG_(strcmp)(value, "yes") == 0;
    else if ((value = after(word, OPTION_NAME)))
        options.name = value;
    return value || after(word, OPTION_FILE) || after(word, OPTION_OPEN_FILES);
}

static void print_usage(void)
{
    VG_(printf)("    This tool is not run by hand: use mmrec --counter exact.\n");
}

void options_register(void)
{
    VG_(needs_command_line_options)(read_option, print_usage, print_usage);
}

static char **find(const char *prefix)
{
    for (Word i = 0; i < VG_(sizeXA)(VG_(args_for_valgrind)); i++) {
        char **word = VG_(indexXA)(VG_(args_for_valgrind), i);
        if (after(*word, prefix))
            return word;
    }
    return NULL;
}

const char *options_get(const char *prefix)
{
    char **word = find(prefix);
    return word ? after(*word, prefix) : NULL;
}

void options_hand_on(const char *prefix, const char *value)
{
    char *word = VG_(malloc)("exact.option", VG_(strlen)(prefix) + VG_(strlen)(value) + 1);
    VG_(strcat)(VG_(strcpy)(word, prefix), value);
    char **earlier = find(prefix);
    if (earlier)
        *earlier = word;
    else
        VG_(addToXA)(VG_(args_for_valgrind), &word);
}
