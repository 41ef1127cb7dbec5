/* Brings the profile up to date with the side file, for a flush or a close. */
#ifndef MMREC_STORE_CHECKPOINT_H
#define MMREC_STORE_CHECKPOINT_H

#include "recorder/store/store.h"

/* Writes the extents that the side file holds as they stand, and cuts the profile after the last.
 * With `close`, it adds the trailer, in which open scopes end at `time`, and removes the side file.
 * No thread may be reserving or writing meanwhile. */
int mmrec_checkpoint(struct mmrec_store *store, bool close, uint64_t time);

#endif
