/* Stands in for pfm.c in builds without libpfm4. */
#include "counters/pfm.h"

#include <errno.h>

int mmrec_pfm_encode(const char *name, void *event, size_t size, const char **cause)
{
    (void)name;
    (void)event;
    (void)size;
    *cause = "this build has no libpfm4 to look the name up; see mmrec --list-counters";
    return -ENOTSUP;
}
