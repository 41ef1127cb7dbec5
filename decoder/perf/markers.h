/* Makes markers of tracepoints, of events that supply no samples, and of the lines of marker files.
 */
#ifndef DECODER_PERF_MARKERS_H
#define DECODER_PERF_MARKERS_H

#include "decoder/perf/sample_stacks.h"

struct perf_markers {
    struct perf_contents *contents;
    struct perf_processes *processes;
    struct perf_sample_stacks *stacks;
    GArray *recipes;           /* by event */
    struct perf_process *cpus; /* made up, with a thread for each CPU; or NULL */
    GHashTable *memory_owners; /* processes, by the kernel's id for their memory */
    GHashTable *open_activities;
    bool has_activities;
};

void perf_markers_init(struct perf_markers *markers, struct perf_processes *processes,
                       struct perf_sample_stacks *stacks);
void perf_markers_finish(struct perf_markers *markers);

/* For a sample whose stack perf_sample_stacks_take() has taken. Gives the event's name. If its
 * payload makes no sense it becomes a plain marker, and *problem says why. */
uint32_t perf_markers_add(struct perf_markers *markers, const struct perf_record *record,
                          struct perf_task task, GError **problem);

struct perf_marker_files {
    struct perf_contents *contents;
    struct perf_processes *processes;
    struct resolver *resolver;
    GArray *files;
};

void perf_marker_files_init(struct perf_marker_files *spans, struct perf_processes *processes,
                            const struct perf_sample_stacks *stacks);
void perf_marker_files_finish(struct perf_marker_files *spans);

/* For a mapping, which may be that of a marker file. */
void perf_marker_files_follow(struct perf_marker_files *spans, const struct perf_record *record);
/* After the last record, given the times of the first and the last. Returns whether any span was
 * added.
 */
bool perf_marker_files_add(struct perf_marker_files *spans, uint64_t earliest, uint64_t latest);

#endif
