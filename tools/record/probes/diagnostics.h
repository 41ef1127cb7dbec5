/* What the user has to know about a probed run, beyond its profiles. */
#ifndef TOOLS_RECORD_PROBES_DIAGNOSTICS_H
#define TOOLS_RECORD_PROBES_DIAGNOSTICS_H

#include "bpf/collector.h"

/* The labels of the functions that were dropped as too hot, sorted and each once. The caller frees
 * the array. */
GPtrArray *diagnostics_list_dropped(const struct planner *planner, const GPtrArray *modules);
/* Likewise the labels that were refused for `reason`, or for any reason if that is NULL. */
GPtrArray *diagnostics_list_skipped(const GPtrArray *modules, const char *reason);

/* Says which globs matched nothing, and which files and functions were skipped. */
void diagnostics_report_plan(const struct planner *planner);
/* Calls diagnostics_report_plan(), and says what was dropped, lost, late or costly. */
void diagnostics_report(const struct collector *collector);

/* Lists the functions that were called and not dropped. */
bool diagnostics_save_functions(const struct collector *collector, const char *path,
                                GError **error);

#endif
