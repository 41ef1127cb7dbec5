/* The folder that a recording goes to, and the profiles in it. */
#ifndef TOOLS_RECORD_BASE_FOLDER_H
#define TOOLS_RECORD_BASE_FOLDER_H

#include "decoder/base/error.h"
#include "decoder/input/inputs.h"
#include "recorder/offline/builder.h"
#include "tools/record/base/engine.h"

/* Members of a profile's metadata: it has probed calls; and it has the process's scopes too. */
#define FACT_WITH_SCOPES "with_scopes"

/* The program of a profile that has the totals of several. */
#define OTHER_PROCESSES "[other processes]"

/* The paths of everything in a folder, sorted. */
GPtrArray *folder_list(const char *folder, GError **error);

/* The paths of the profiles in a folder, sorted. */
GPtrArray *folder_list_profiles(const char *folder, GError **error);

/* The size of a file, or 0 if it is not there. */
uint64_t folder_measure_file(const char *path);

/* Whether files in the folder can be mapped as side files are. 9p and some FUSE mounts refuse. */
bool folder_check_mappings(const char *folder, GError **error);

/* Leaves an empty file in place of a profile, which makes readers call the recording incomplete.
 * That takes no disk space and no descriptor. folder_list_profiles() passes over it. */
void folder_mark_missing(const char *folder, const struct builder_process *process);

/* builder_create() with an error for the user. A failure leaves *builder NULL, and such a mark. */
bool folder_create_profile(struct builder **builder, const char *folder,
                           const struct builder_process *process, GError **error);

/* For a profile that is written anew from `profile`, which is being read. */
bool folder_create_successor(struct builder **builder, const struct session *session,
                             const struct profile *profile, GError **error);
/* Closes such a builder, or NULL. If `is_whole` its profile takes the place of the one at `path`,
 * and otherwise it is removed. */
bool folder_close_successor(struct builder *builder, bool is_whole, const char *path,
                            GError **error);

/* A path in `folder` that is not taken, with a name like that of the profile at `path`. The caller
 * frees it. */
char *folder_find_free_name(const char *folder, const char *path);

/* A wait status as recordings hold it: "3" or "signal 9". The caller frees it. */
char *folder_spell_status(int status);

/* Leaves the file command-failed in the folder, unless the wait status is that of a success. */
bool folder_note_status(const char *folder, int status, GError **error);

/* A profile that a process has written itself, through libmmrec. Some engines combine it with
 * their own findings. */
struct own_profile {
    char *path;
    uint32_t process;
    uint64_t start; /* CLOCK_MONOTONIC */
    bool is_in_wall_time;
    bool is_note;   /* the profile only says that the process is missing */
    bool has_sums;  /* or has overwritten events, so its events are not all that it recorded */
    bool is_closed; /* its writer has gone */
};

/* A folder's profiles except the sampler's and the probes', as an array of struct own_profile that
 * frees its members. Those whose processes died are completed first. `ignored` is a set of paths
 * that need not be read, or NULL. */
GArray *folder_find_own_profiles(const char *folder, GHashTable *ignored);

/* The first profile of a process that began within a span of CLOCK_MONOTONIC, or NULL. */
const struct own_profile *folder_match_own_profile(const GArray *profiles, uint32_t process,
                                                   uint64_t start, uint64_t end);

/* Opens one file, whatever costs it has, and hands it to `visitor`. Waits are read as samples. */
bool folder_visit_profile(const char *path, profile_visitor *visitor, void *context,
                          GError **error);

#endif
