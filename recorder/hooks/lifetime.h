/* The preloaded object's life in a process: it gets ready to record when a hook or a macro first
 * needs it, follows dlclose, and completes the profile after every destructor. */
#ifndef MMREC_HOOKS_LIFETIME_H
#define MMREC_HOOKS_LIFETIME_H

#include <stdbool.h>

#include "recorder/mmrec.h"

typedef void mmrec_hook_function(void *function, void *caller);

MMREC_API mmrec_hook_function __cyg_profile_func_enter, __cyg_profile_func_exit;

/* The hooks that a library of the program defines, and that ours would hide; or NULL. */
extern mmrec_hook_function *mmrec_own_enter, *mmrec_own_exit;

/* Whether mmrec asks for a recording. The first call gets the object ready; hooks can come
 * before any constructor, so they call this too. */
bool mmrec_hooks_are_ready(void);

#endif
