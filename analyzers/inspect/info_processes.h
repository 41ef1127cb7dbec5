/* The processes and threads of a file that holds several, as a table with the busiest first. */
#ifndef ANALYZERS_INSPECT_INFO_PROCESSES_H
#define ANALYZERS_INSPECT_INFO_PROCESSES_H

#include "analyzers/inspect/event_counts.h"

/* An empty list, which g_array_unref() frees. */
GArray *info_processes_create(void);
/* Passes over a profile whose threads are all excluded. */
void info_processes_add(GArray *processes, const struct profile *profile,
                        const struct event_counts *event_counts);
void info_processes_write(GArray *processes, GString *out, const struct unit *cost_unit,
                          bool lists_all);

#endif
