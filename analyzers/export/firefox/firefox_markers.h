/* The markers of a Firefox profile. The file has a thread's markers column by column, so a
 * process's markers wait as text until the process has been read. */
#ifndef ANALYZERS_EXPORT_FIREFOX_FIREFOX_MARKERS_H
#define ANALYZERS_EXPORT_FIREFOX_FIREFOX_MARKERS_H

#include "analyzers/export/firefox/deferred_text.h"
#include "analyzers/export/firefox/firefox_tables.h"
#include "analyzers/timeline/trace.h"

struct firefox_markers {
    const struct trace *trace;
    struct firefox_tables *tables;
    GArray *lists;  /* that of the whole process, then one for each track */
    GArray *usages; /* of struct marker_usage, by kind */
    struct deferred_file spool;
};

void firefox_markers_init(struct firefox_markers *markers, const struct trace *trace,
                          struct firefox_tables *tables);
void firefox_markers_finish(struct firefox_markers *markers);
void firefox_markers_begin_profile(struct firefox_markers *markers);

/* An interval, an instant, or a level with its value. */
void firefox_markers_add_event(struct firefox_markers *markers, const struct event *event);
void firefox_markers_add_run(struct firefox_markers *markers, const struct folded_run *run);
/* Sums and notes are markers of the whole process, and go at its end. */
void firefox_markers_add_sum(struct firefox_markers *markers, const char *label, int64_t sum);
void firefox_markers_add_note(struct firefox_markers *markers, const char *name, const char *text);

/* The member `markers` of a track. The main track also gets the markers of the whole process. */
void firefox_markers_write(struct firefox_markers *markers, uint32_t track, bool is_main);

/* The member `markerSchema` of the metadata. `usages` are by kind. */
void firefox_markers_write_schemas(const struct trace *trace, const GArray *usages);

#endif
