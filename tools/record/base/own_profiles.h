/* The profiles that processes have written themselves, through libmmrec, for the engines that
 * combine them with their own findings. */
#ifndef TOOLS_RECORD_BASE_OWN_PROFILES_H
#define TOOLS_RECORD_BASE_OWN_PROFILES_H

#include "decoder/input/inputs.h"

struct own_profile {
    char *path;
    uint32_t process;
    uint64_t start; /* CLOCK_MONOTONIC */
    bool is_in_wall_time;
    bool is_note;   /* it only says that the process is missing */
    bool is_closed; /* its writer has gone */
};

/* A folder's profiles but the sampler's, as an array of struct own_profile that frees its
 * members. Those whose processes died are completed first. `ignored` is a set of paths that need
 * not be read, or NULL. */
GArray *own_profiles_find(const char *folder, GHashTable *ignored);

/* The first of a process that began within a span of CLOCK_MONOTONIC, or NULL. */
const struct own_profile *own_profiles_match(const GArray *profiles, uint32_t process,
                                             uint64_t start, uint64_t end);

/* Opens one file, whatever costs it has, and hands it to `visitor`. Waits are read as samples. */
bool own_profiles_visit(const char *path, profile_visitor *visitor, void *context, GError **error);

#endif
