/* One HTML page about a run, or about two and what changed: web/page.html, filled in with a
 * payload, the styles and the scripts. A saved page holds all that it will ever show. A served page
 * starts with less, and asks questions. */
#ifndef ANALYZERS_REPORT_REPORT_H
#define ANALYZERS_REPORT_REPORT_H

#include "analyzers/report/modes.h"

struct report_options {
    const char *title; /* NULL for what was recorded */
    const char *stamp; /* which a served page sends with its questions; NULL for a saved page */
    bool has_command_line;
    bool has_source; /* for a saved page */
    bool trusts_sources;
};

struct report {
    struct report_options options;
    struct run *runs; /* one, or the run before and the run after */
    unsigned run_count;
    /* What the command line chose. */
    struct cost_choice choice;
    struct time_range range;
    enum cost_mode mode; /* known once the page is made */
};

/* Each run has its inputs, all with the same choices; only the first of two may instead be a saved
 * summary that was read. The runs must outlive the report, which needs no finishing. */
void report_init(struct report *report, struct run *runs, unsigned run_count,
                 const struct report_options *options);

/* Appends the page. Reads the inputs several times, and leaves the warnings of its default costs in
 * `warnings`. */
bool report_make_page(struct report *report, GString *out, GPtrArray *warnings, GError **error);

enum report_topic {
    TOPIC_COSTS,
    TOPIC_TIMELINE,
    TOPIC_SOURCE,
};

struct report_question {
    enum report_topic topic;
    enum cost_mode mode;     /* for costs and source */
    struct time_range range; /* or none */
    unsigned run;            /* for the timeline */
    const char *function;    /* for source */
};

/* Appends JSON, for a report whose page was made. */
bool report_answer(struct report *report, const struct report_question *question, GString *out,
                   GError **error);

#endif
