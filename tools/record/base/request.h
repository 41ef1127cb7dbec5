/* What the user asked mmrec to do. */
#ifndef TOOLS_RECORD_BASE_REQUEST_H
#define TOOLS_RECORD_BASE_REQUEST_H

#include <glib.h>

#include "bpf/sites/settings.h"
#include "counters/counter.h"
#include "recorder/format/triggers.h"
#include "recorder/lanes/options.h"

/* Samples for each second of CPU time, without --rate. The start of a run and short threads get
 * the faster gears of pick_gears() in tools/record/sampler/perf/perf_events.c. */
#define DEFAULT_SAMPLE_RATE 499
#define DEFAULT_MOST_PERIODS 60

struct record_request {
    char *output;
    char *counter; /* from --counter or MMREC_COUNTER, or NULL */
    char *max_size;
    uint64_t budget; /* in bytes, from that or by default; known once the folder is */
    char **tags;     /* each KEY=VALUE, or NULL */
    char **includes; /* the globs of -f, or NULL */
    char **excludes; /* the globs of -x, or NULL */
    gboolean no_probes;
    gboolean hooks;
    gboolean no_hooks;
    gboolean list_counters;
    gboolean version;
    char **command; /* empty with -p */

    int process;       /* to attach to, or 0 */
    uint64_t delay;    /* in nanoseconds, before sampling starts */
    uint64_t duration; /* in nanoseconds from then on, or 0 */

    uint64_t keep_last;             /* bytes of newest events to keep for each process, or 0 */
    struct mmrec_triggers triggers; /* only with `keep_last` */
    unsigned most_snapshots;        /* that triggers may leave */
    uint64_t period;                /* in nanoseconds, or 0 */
    unsigned most_periods;

    gboolean sample; /* also beside intervals */
    unsigned rate;   /* in Hz, or 0 for DEFAULT_SAMPLE_RATE */
    gboolean debuginfod;

    /* For the collector alone. */
    struct probe_settings probes;
    char *saved_list;
    gboolean list;
    gboolean no_ptrace;
    const char *probe_option; /* the name of a probes' option that was given, or NULL */
};

/* A NULL name is the default counter. */
static inline bool counter_is_exact(const char *name)
{
    return name && g_ascii_strcasecmp(name, MMREC_EXACT) == 0;
}

/* The periods that are kept share the budget with the one that is running and its successor. */
static inline uint64_t request_period_share(const struct record_request *request)
{
    return request->budget / ((uint64_t)request->most_periods + 2);
}

/* The size of a process's ring with --every alone, or 0. */
static inline uint64_t request_period_ring(const struct record_request *request)
{
    const uint64_t share = request_period_share(request);
    return request->period ? CLAMP(share, MMREC_SMALLEST_RING, 16 << 20) : 0;
}

#endif
