/* The counters of a Firefox profile: a track for the levels of each label. The file has them after
 * all its threads, so those of earlier processes wait as text. */
#ifndef ANALYZERS_EXPORT_FIREFOX_FIREFOX_COUNTERS_H
#define ANALYZERS_EXPORT_FIREFOX_FIREFOX_COUNTERS_H

#include "analyzers/export/firefox/deferred_text.h"
#include "analyzers/timeline/trace.h"

struct counters {
    const struct trace *trace;
    GArray *levels; /* of the profile that is being written */
    struct waiting_text text;
    struct spool spool;
    size_t count;
};

void counters_init(struct counters *counters, const struct trace *trace);
void counters_finish(struct counters *counters);

void counters_add(struct counters *counters, const struct event *event);
/* `main_thread` is an index into the file's threads. */
void counters_end_profile(struct counters *counters, size_t main_thread);
/* The member `counters`. */
bool counters_write(struct counters *counters, GError **error);

#endif
