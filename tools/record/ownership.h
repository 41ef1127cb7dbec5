/* Tells the profiles that mmrec put in a folder from those that a user renamed, edited or put
 * there, which mmrec must never delete. */
#ifndef TOOLS_RECORD_OWNERSHIP_H
#define TOOLS_RECORD_OWNERSHIP_H

#include <stdbool.h>

/* Voids the claims on whatever an empty folder has held, in case the user brings that back. */
void ownership_renew(const char *folder);

/* The same, and notes that a run is about to fill the folder. */
void ownership_expect(const char *folder);

/* Claims the profiles that a run has written since ownership_expect(). The next run calls it too,
 * for what a killed mmrec has left, and what programs have recorded there without mmrec. */
void ownership_settle(const char *folder);

/* Claims a profile as it now is, where it now is. */
void ownership_claim(const char *path);

bool ownership_is_mmrecs(const char *path);

#endif
