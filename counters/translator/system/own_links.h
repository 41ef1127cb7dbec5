/* /proc/self/exe leads to the translator. A call that names it, in any way, gets the link of the
 * descriptor that the translator keeps of the program's file. That link behaves the same when the
 * file is renamed or deleted, or is a memfd. */
#ifndef TRANSLATOR_SYSTEM_OWN_LINKS_H
#define TRANSLATOR_SYSTEM_OWN_LINKS_H

#include <linux/limits.h>

#include "counters/translator/base/thread.h"

/* Whether a path under a folder and another path name one file. `flags` are fstatat's. */
bool own_links_is_same_file(int folder, const char *path, const char *other, int flags);

bool own_links_is_program(int folder, const char *path);
/* Stores where the program's link leads, or an empty string. */
void own_links_read_program(const struct process *process, char path[static PATH_MAX]);

/* Changes a call's path if that is the link. The new path is stored in `route`. */
void own_links_redirect(const struct process *process, struct system_call *call,
                        char route[static DESCRIPTOR_PATH_SIZE]);

#endif
