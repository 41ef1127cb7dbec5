/* Turns what the collector has gathered into one profile for each process. */
#ifndef TOOLS_RECORD_PROFILES_H
#define TOOLS_RECORD_PROFILES_H

#include "bpf/collector.h"

/* A process with no events gets none, unless that would hide a gap in the recording. One that has
 * written a profile of its own to the folder gets both in that file. status is the command's wait
 * status, or NULL. */
bool profiles_write(const struct collector *collector, const char *folder, const int *status,
                    GError **error);

#endif
