/* The markers of a Firefox profile. The file has a thread's markers column by column, so a
 * process's wait as text until it has been read. */
#ifndef ANALYZERS_EXPORT_FIREFOX_FIREFOX_MARKERS_H
#define ANALYZERS_EXPORT_FIREFOX_FIREFOX_MARKERS_H

#include "analyzers/export/firefox/deferred_text.h"
#include "analyzers/export/firefox/firefox_tables.h"
#include "analyzers/timeline/trace.h"

struct markers {
    const struct trace *trace;
    struct tables *tables;
    GArray *lists;  /* that of the whole process, then one for each track */
    GArray *usages; /* of struct usage, by kind */
    struct spool spool;
};

void markers_init(struct markers *markers, const struct trace *trace, struct tables *tables);
void markers_finish(struct markers *markers);
void markers_begin_profile(struct markers *markers);

/* An interval, an instant, or a level with its value. */
void markers_add_event(struct markers *markers, const struct event *event);
void markers_add_run(struct markers *markers, const struct folded_run *run);
/* These are of the whole process, and go at its end. */
void markers_add_sum(struct markers *markers, const char *label, int64_t sum);
void markers_add_note(struct markers *markers, const char *name, const char *text);

/* The member `markers` of a track. The main one also gets those of the whole process. */
void markers_write(struct markers *markers, uint32_t track, bool is_main);

/* The member `markerSchema` of the metadata. `usages` are by kind. */
void schemas_write(const struct trace *trace, const GArray *usages);

#endif
