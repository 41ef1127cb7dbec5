/* What the user has to know about a probed run, beyond its profiles. */
#ifndef TOOLS_RECORD_PROBES_DIAGNOSTICS_H
#define TOOLS_RECORD_PROBES_DIAGNOSTICS_H

#include "bpf/collector.h"

/* Labels in some modules, sorted and each once. The caller frees the array. */
GPtrArray *findings_list_dropped(const struct planner *planner, const GPtrArray *modules);
/* Those that were refused for a reason, or for any if it is NULL. */
GPtrArray *findings_list_skipped(const GPtrArray *modules, const char *reason);

/* Says which globs matched nothing, and which files and functions were skipped. */
void findings_report_plan(const struct planner *planner);
/* Says that, and what was dropped, lost, late or costly. */
void findings_report(const struct collector *collector);

/* Lists the functions that were called and not dropped. */
bool findings_save_functions(const struct collector *collector, const char *path, GError **error);

#endif
