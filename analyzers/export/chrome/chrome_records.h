/* The records of a Chrome trace, as text. A `context` is the struct records. */
#ifndef ANALYZERS_EXPORT_CHROME_CHROME_RECORDS_H
#define ANALYZERS_EXPORT_CHROME_CHROME_RECORDS_H

#include "analyzers/text/escape.h"
#include "analyzers/timeline/trace.h"

struct records {
    struct trace *trace;
    struct writer *writer;
    struct escaped_names labels;
    struct escaped_names kinds;
    bool has_records;
    uint64_t last_id; /* ids tie the records of a span, or of a thread's samples, together */
    GString *place;   /* the members pid and tid, as they were last written */
    uint64_t place_tid;
};

struct records *records_create(struct trace *trace);
void records_destroy(void *context);
void records_begin_profile(void *context);

uint32_t records_tid_of(const struct records *records, uint32_t thread);
/* Writes up to where the record's name goes. */
GString *records_begin(struct records *records, char phase, uint32_t tid);

void records_write_scope(void *context, const struct event *event);
void records_write_span(void *context, const struct event *event);
void records_write_instant(void *context, const struct event *event);
void records_write_level(void *context, const struct event *event);
void records_write_run(void *context, const struct folded_run *run);
void records_write_sum(void *context, const char *label, int64_t sum);
/* `what` is process_name or thread_name. */
void records_write_name(struct records *records, const char *what, uint32_t tid, const char *name);
/* `tracks` are those of trace_list_tracks(). */
void records_write_samples(struct records *records, const GArray *tracks);

#endif
