/* Writes a snapshot or a period of a flight recorder as a profile of its own, while its threads go
 * on recording. Any thread may do that, in the process or in mmrec, one at a time. */
#ifndef MMREC_STORE_EXCERPT_H
#define MMREC_STORE_EXCERPT_H

#include "recorder/store/store.h"
#include "recorder/store/trailer.h"

/* Creates a file in `folder` with the profile's name. Returns -ENOTSUP if the profile has no ring.
 * Once the ring is copied, the request `ticket` no longer keeps its threads from overwriting it. */
int mmrec_excerpt_write(struct mmrec_store *store, const char *folder,
                        enum mmrec_trailer_purpose purpose, uint32_t ticket);

/* Writes a snapshot to the first free snapshot-N beside the profile, and returns N or a negative
 * errno. */
int mmrec_excerpt_write_snapshot(struct mmrec_store *store, uint32_t ticket);

#endif
