/* The records of a Chrome trace, as text. chrome.c decides which there are. */
#ifndef ANALYZERS_EXPORT_CHROME_RECORDS_H
#define ANALYZERS_EXPORT_CHROME_RECORDS_H

#include "analyzers/escape.h"
#include "analyzers/folding.h"
#include "analyzers/writer.h"

struct records {
    struct writer *writer;
    struct escaped_names labels;
    struct escaped_names kinds;
    bool has_records;

    /* Of the profile that is being written. */
    struct profile *profile;
    uint32_t pid;
    uint64_t offset;      /* to add to its times */
    const GArray *tracks; /* NULL unless threads are collapsed */
    GString *place;       /* the members pid and tid, as they were last written */
    uint64_t place_tid;
};

void records_init(struct records *records, struct writer *writer, const struct catalog *catalog);
void records_finish(struct records *records);
void records_begin_profile(struct records *records, struct profile *profile, uint32_t pid,
                           uint64_t offset, const GArray *tracks);

uint32_t records_tid_of(const struct records *records, uint32_t thread);

void records_write_interval(struct records *records, const struct event *event);
void records_write_instant(struct records *records, const struct event *event);
void records_write_level(struct records *records, const struct event *event);
void records_write_run(struct records *records, const struct run *run);
void records_write_sum(struct records *records, const char *label, uint64_t time, int64_t sum);
/* `what` is process_name or thread_name. */
void records_write_name(struct records *records, const char *what, uint32_t tid, const char *name);

#endif
