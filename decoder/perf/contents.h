/* A perf.data file once it is loaded: its processes, with their stacks resolved. It needs neither
 * the file nor the programs any longer, and nothing changes it. */
#ifndef DECODER_PERF_CONTENTS_H
#define DECODER_PERF_CONTENTS_H

#include <inttypes.h>

#include "decoder/model/model.h"
#include "decoder/perf/fields/tracepoints.h"
#include "decoder/perf/processes.h"

#define PERF_PROBLEM_FORMAT "cannot decode the %s record at byte %" PRIu64 ": %s"

enum {
    PERF_REPORTED_PROBLEM_LIMIT = 5
};

/* What an item other than a sample has to say. Payloads are decoded only when asked for. */
struct marker_payload {
    uint32_t name; /* in contents.names */
    uint32_t payload_size;
    const uint8_t *payload;
    const struct tracepoint *tracepoint; /* or NULL, and then there is no payload */
    uint64_t offset;                     /* of the record, for messages */
    union {
        int64_t change; /* KIND_RSS */
        uint32_t cpu;   /* KIND_SWITCH */
        uint32_t stop;  /* KIND_ACTIVITY: the marker of its stop event, or 0 */
    };
};

/* A location of a stack. Its frames and their names are in the same allocation. */
struct perf_frame {
    struct location location;
    const uint32_t *names; /* of each frame's function, in contents.names */
};

struct perf_contents {
    struct bundle bundle;
    GPtrArray *processes; /* the members */
    struct names names;
    GPtrArray *frames;
    GArray *markers;
    GStringChunk *payloads;
    struct tracepoints *tracepoints;

    enum cost_source cost_source;
    struct unit cost_unit;
    int32_t clock;
    uint64_t start;       /* of the earliest process */
    uint64_t date_offset; /* from the clock to the wall clock, modulo 2^64 */
    bool has_date;
    uint64_t lost;
    bool has_untimed_samples;
    bool has_every_event;
    bool is_incomplete;
    GArray *facts;
    GPtrArray *warnings;
};

struct perf_contents *perf_contents_create(void);

/* A copy of valid UTF-8 that lives as long as the contents. */
const char *perf_contents_keep(struct perf_contents *contents, const char *text);
void perf_contents_warn(struct perf_contents *contents, const char *format, ...)
    G_GNUC_PRINTF(2, 3);
uint32_t perf_contents_add_marker(struct perf_contents *contents, struct marker_payload marker);

static inline struct marker_payload *perf_contents_marker(const struct perf_contents *contents,
                                                          uint32_t marker)
{
    return &g_array_index(contents->markers, struct marker_payload, marker);
}

/* Ends unfinished intervals, moves intervals that overlap without nesting to further tracks, sorts
 * the items by their last times, and drops threads that have none. `next_id` counts the ids of
 * the tracks. Nothing can be added afterward. */
void perf_arrange(struct perf_contents *contents, struct perf_process *process, uint32_t *next_id);

#endif
