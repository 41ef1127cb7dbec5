/* Finds libraries whose calls of the hooks go past this object, to libc's empty hooks. The loader
 * binds them so after dlopen with RTLD_DEEPBIND, and after dlmopen. */
#ifndef MMREC_HOOKS_BYPASS_H
#define MMREC_HOOKS_BYPASS_H

#include <link.h>

/* Marks the profile as incomplete if there is such a library. Only those from first on are looked
 * at, which include what it brought in; NULL means all. It takes the loader's lock. */
void mmrec_bypass_check(struct link_map *first);

#endif
