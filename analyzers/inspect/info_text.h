/* What `info` says to people. The processes of one file are described together. */
#ifndef ANALYZERS_INSPECT_INFO_TEXT_H
#define ANALYZERS_INSPECT_INFO_TEXT_H

#include "analyzers/inspect/event_counts.h"

struct info_text {
    bool lists_all; /* processes and threads, however many */

    /* Of the members so far of a file that holds several. */
    struct event_counts event_counts;
    uint64_t lost;
    GArray *processes;
};

void info_text_init(struct info_text *text, bool lists_all);
void info_text_finish(struct info_text *text);

/* A file's members come in order, and nothing is written until the last. */
void info_text_add(struct info_text *text, GString *out, const struct profile *profile,
                   const struct event_counts *event_counts);

#endif
