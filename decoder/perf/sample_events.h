/* Decides which of a file's events supply the samples, and what those weigh. */
#ifndef DECODER_PERF_SAMPLE_EVENTS_H
#define DECODER_PERF_SAMPLE_EVENTS_H

#include "decoder/model/model.h"
#include "decoder/perf/file/header.h"

struct perf_sample_events {
    const struct perf_event *chosen;
    bool is_default;      /* the user named no event */
    bool takes_all_cores; /* also the same event on other kinds of core */
    /* Every tracepoint supplies samples, with its own name as their innermost frame. */
    bool takes_all_tracepoints;
    bool counts_samples;
    struct unit unit; /* its texts last as long as the file */
};

/* Unless the choice names an event, this skips the events before the one numbered `first`. */
bool perf_sample_events_init(struct perf_sample_events *sampling, const struct perf_file *file,
                             const struct cost_choice *choice, unsigned first, GError **error);
/* `period` is the sample's. */
uint64_t perf_sample_events_weigh(const struct perf_sample_events *sampling,
                                  const struct perf_event *event, uint64_t period);
bool perf_sample_events_takes(const struct perf_sample_events *sampling,
                              const struct perf_event *event);

#endif
