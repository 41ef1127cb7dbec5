/* Event names, by way of libpfm4. */
#ifndef MMREC_PFM_H
#define MMREC_PFM_H

#include <stddef.h>

/* Fills in a perf_event_attr, which libpfm4 and the kernel each declare their own way. The event
 * counts in user mode, unless the name says otherwise. Returns 0, or a negative errno with the
 * cause and the fix in *cause. */
int mmrec_pfm_encode(const char *name, void *event, size_t size, const char **cause);

#endif
