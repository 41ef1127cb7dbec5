/* What the user asked mmrec to do. */
#ifndef TOOLS_RECORD_REQUEST_H
#define TOOLS_RECORD_REQUEST_H

#include <glib.h>

#include "bpf/settings.h"

struct request {
    char *output;
    char *counter; /* from --counter or MMREC_COUNTER, or NULL */
    char *max_size;
    char **includes; /* the globs of -f, or NULL */
    char **excludes; /* the globs of -x, or NULL */
    gboolean no_probes;
    gboolean hooks;
    gboolean no_hooks;
    gboolean list_counters;
    gboolean version;
    char **command; /* empty with -p */

    /* For the collector alone. */
    struct probe_settings probes;
    int process;     /* to attach to, or 0 */
    double duration; /* in seconds, or 0 */
    char *saved_list;
    gboolean list;
    gboolean no_ptrace;
    const char *probe_option; /* one of these options that was given, or NULL */
};

/* Reads the command line. request must be zero, and the words must outlive it. */
bool request_parse(struct request *request, int count, char **words, GError **error);

#endif
