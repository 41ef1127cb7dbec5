/* The counters of a Firefox profile: a track for the levels of each label. The file has them after
 * all its threads, so the counters of earlier processes wait as text. */
#ifndef ANALYZERS_EXPORT_FIREFOX_FIREFOX_COUNTERS_H
#define ANALYZERS_EXPORT_FIREFOX_FIREFOX_COUNTERS_H

#include "analyzers/export/firefox/deferred_text.h"
#include "analyzers/timeline/trace.h"

struct firefox_counters {
    const struct trace *trace;
    GArray *levels; /* of the profile that is being written */
    struct deferred_text text;
    struct deferred_file spool;
    size_t count;
};

void firefox_counters_init(struct firefox_counters *counters, const struct trace *trace);
void firefox_counters_finish(struct firefox_counters *counters);

void firefox_counters_add(struct firefox_counters *counters, const struct event *event);
/* `main_thread` is an index into the file's threads. */
void firefox_counters_end_profile(struct firefox_counters *counters, size_t main_thread);
/* The member `counters`. */
bool firefox_counters_write(struct firefox_counters *counters, GError **error);

#endif
