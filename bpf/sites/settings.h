/* What the collector is asked to record. Every list ends with NULL, or is NULL. */
#ifndef BPF_SITES_SETTINGS_H
#define BPF_SITES_SETTINGS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct probe_settings {
    char **includes;     /* globs of functions */
    char **excludes;     /* globs of functions */
    char **instants;     /* globs of functions */
    char **labels;       /* GLOB=VALUE */
    char **arguments;    /* GLOB=VALUE */
    char **markers;      /* globs of PROVIDER:NAME */
    char **marker_pairs; /* BEGIN,END */
    char *function_list; /* the path of a saved set of functions */
    const char *counter; /* NULL for wall time */
    gboolean records_waits;
    gboolean uses_uretprobes;
    uint64_t buffer_size; /* of the ring of hits; 0 for the default */
    uint64_t max_size;    /* of a profile; 0 for no limit */
};

/* Whether nothing says what to probe, so that the samples have to. */
static inline bool probe_settings_name_nothing(const struct probe_settings *settings)
{
    return !settings->includes && !settings->instants && !settings->labels &&
           !settings->arguments && !settings->markers && !settings->marker_pairs &&
           !settings->function_list;
}

#endif
