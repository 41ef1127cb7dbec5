/* What a user must be told about a perf.data file as a whole: its facts and its warnings. */
#ifndef DECODER_PERF_FILE_WARNINGS_H
#define DECODER_PERF_FILE_WARNINGS_H

#include <inttypes.h>

#include "decoder/perf/call_chains.h"
#include "decoder/perf/contents.h"
#include "decoder/perf/sample_events.h"

#define PERF_PROBLEM_FORMAT "cannot decode the %s record at byte %" PRIu64 ": %s"

enum {
    PERF_REPORTED_PROBLEM_LIMIT = 5
};

/* What loading came across. */
struct perf_findings {
    GArray *sample_counts; /* of uint64_t, by event */
    uint64_t taken_samples;
    const struct perf_event *first_sampled; /* by number; or NULL */
    uint64_t undecodable;
    uint64_t throttles;
    uint64_t cut_stacks;
    const struct perf_event *other_event; /* the first whose markers each stand for many */
    bool has_hardware_trace;
    bool has_counts; /* of perf stat */
    bool has_untimed_samples;
    bool has_spans, has_activities;
};

/* For every sample without a problem. */
void perf_findings_add_sample(struct perf_findings *findings, const struct perf_record *record);
/* `chain` has just resolved the sample. */
void perf_findings_add_stack(struct perf_findings *findings, const struct perf_chain *chain);
/* The first few are reported one by one. */
void perf_findings_add_problem(struct perf_findings *findings, struct perf_contents *contents,
                               const struct perf_record *record, const char *cause);
void perf_findings_report(const struct perf_findings *findings, struct perf_contents *contents,
                          const struct perf_file *file, const struct perf_sampling *sampling);

#endif
