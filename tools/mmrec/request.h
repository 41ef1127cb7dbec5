/* What the user asked mmrec to do. */
#ifndef TOOLS_MMREC_REQUEST_H
#define TOOLS_MMREC_REQUEST_H

#include <glib.h>

struct request {
    char *output;
    char *counter; /* from --counter or MMREC_COUNTER, or NULL */
    char *max_size;
    char **includes; /* the globs of -f, or NULL */
    char **excludes; /* the globs of -x, or NULL */
    gboolean no_probes;
    gboolean list_counters;
    gboolean version;
    char **command;
};

#endif
