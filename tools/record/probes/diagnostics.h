/* What the user has to know about a probed run, beyond its profiles. */
#ifndef TOOLS_RECORD_PROBES_DIAGNOSTICS_H
#define TOOLS_RECORD_PROBES_DIAGNOSTICS_H

#include "bpf/collector.h"
#include "tools/record/base/request.h"

/* The labels that were refused for `reason`, or for any reason if that is NULL; sorted and each
 * once. The caller frees the array. */
GPtrArray *diagnostics_list_skipped(const GPtrArray *modules, const char *reason);

/* Says which globs matched nothing, and which files and functions were skipped. */
void diagnostics_report_plan(const struct planner *planner);
/* Calls diagnostics_report_plan(), and says what was lost, late or costly. */
void diagnostics_report(const struct collector *collector);

/* Lists the functions that were called and did not prove hot. */
bool diagnostics_save_functions(const struct collector *collector, const char *path,
                                GError **error);
/* Whether that file, if the request names one, can be written. */
bool diagnostics_check_saving(const struct record_request *request, GError **error);

#endif
