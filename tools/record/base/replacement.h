/* Puts one profile in the place of several. Wherever mmrec is killed, readers find either the one
 * or the several: see MM_REPLACED_LIST. */
#ifndef TOOLS_RECORD_BASE_REPLACEMENT_H
#define TOOLS_RECORD_BASE_REPLACEMENT_H

#include "decoder/base/error.h"
#include "recorder/offline/builder.h"

struct replacement {
    const char *folder;
    const char *draft;      /* tells this thread's draft folder from other threads' */
    const GPtrArray *paths; /* in `folder` */
    /* Whether the first path's name suits `process`. The new profile then takes that name. */
    bool keeps_name;
    const struct builder_process *process; /* with an id of 0, the profile gets mmrec's */
    bool (*fill)(void *context, const GPtrArray *paths, struct builder *builder, GError **error);
    void *context;
};

/* Returns the new profile's path, which the caller frees. After a failure the old ones stay. */
char *replacement_carry_out(const struct replacement *replacement, GError **error);

#endif
