/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tool's options, which mmrec gives and each exec hands on. */
#ifndef MMREC_VALGRIND_OPTIONS_H
#define MMREC_VALGRIND_OPTIONS_H

#include "counters/valgrind/core.h"

/* An option of Valgrind's own, whose value is the hub's descriptor. */
#define OPTION_HUB "--log-fd="
/* An option of Valgrind's own: the most that the main thread's stack can grow to. */
#define OPTION_STACK_SIZE "--main-stacksize="
/* The program's soft and hard limits on open files. */
#define OPTION_OPEN_FILES "--open-files="
/* What the program's parent gave as argv[0], which Valgrind replaces with the file's path. */
#define OPTION_NAME "--name="
/* The file to run, where Valgrind would take its path to mean another. */
#define OPTION_FILE "--file="

extern struct options {
    UInt pins; /* of enum exact_pin */
    bool selects_functions;
    const char *name; /* NULL in the command itself */
} options;

void options_register(void);

/* The value of an option, or NULL. */
const char *options_get(const char *prefix);

/* Changes an option for the next program that this process runs. */
void options_hand_on(const char *prefix, const char *value);

#endif
