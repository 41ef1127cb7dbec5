/* A site is one use of a macro. Its cache says what its label stands for, and in which profiler:
 *
 *     | 63   serial of the profiler   40 | 39   string id, or the slot of a count   0 | */
#ifndef MMREC_API_SITE_H
#define MMREC_API_SITE_H

#include "recorder/lanes/lane.h"

/* False at the site's first use in the lane's profiler. */
static inline bool mmrec_site_look_up(const struct mmrec_site *site, const struct mmrec_lane *lane,
                                      uint64_t *value)
{
    /* Pairs with the release in site.c: the string is stored before events name it. */
    *value = __atomic_load_n(&site->cache, __ATOMIC_ACQUIRE) ^ lane->site_tag;
    return *value >> MMREC_SITE_VALUE_BITS == 0;
}

/* The id of the site's label, stored on first use; or MMREC_NO_STRING. */
mmrec_string mmrec_site_label(struct mmrec_site *site, struct mmrec_lane *lane, bool entered);

#endif
