/* The files in /proc/self that concern the translator.
 *
 * `exe` leads to the translator. A call that names it, in any way, gets the link of the
 * descriptor that the translator keeps of the program's file. That link behaves the same when the
 * file is renamed or deleted, or is a memfd.
 *
 * `mem` can change code that is not writable. */
#ifndef TRANSLATOR_SYSTEM_PROC_SELF_H
#define TRANSLATOR_SYSTEM_PROC_SELF_H

#include <linux/limits.h>

#include "counters/translator/base/thread.h"

/* Whether a path under a folder and another path name one file. `flags` are fstatat's. */
bool proc_self_is_same_file(int folder, const char *path, const char *other, int flags);

bool proc_self_is_exe(int folder, const char *path);
/* Stores where a descriptor's link leads, or an empty string. */
void proc_self_read_link(int descriptor, char path[static PATH_MAX]);

/* Changes a call's path if that is the link. The new path is stored in `route`. It also notes
 * whether the program may be opening `mem`. */
void proc_self_redirect(const struct process *process, struct system_call *call,
                        char route[static DESCRIPTOR_PATH_SIZE]);
/* After a call of the write family has written `size` bytes. The caller does not hold the lock. */
void proc_self_note_write(const struct system_call *call, uint64_t size);

#endif
