/* From the name of a counter to the perf events that make it up. The three instruction counters
 * are built in, and libpfm4 looks up other names. */
#ifndef MMREC_EVENT_NAMES_H
#define MMREC_EVENT_NAMES_H

#include <stddef.h>

#include "counters/cpu.h"
#include "counters/perf_counter.h"

#define MMREC_INSTRUCTIONS "instructions:u"
#define MMREC_INSTRUCTIONS_MINUS_IRQS "instructions-minus-irqs:u"
#define MMREC_INSTRUCTIONS_MINUS_R0420 "instructions-minus-r0420:u"

/* The counter is the first event, less the second if there are two. */
struct mmrec_perf_events {
    unsigned count;
    struct perf_event_attr attributes[2];
    const char *unit;
};

/* Opens nothing. Returns 0, or a negative errno with "cannot count NAME: ..." in error. Letter case
 * does not matter. */
int mmrec_perf_events_encode(const char *name, struct mmrec_perf_events *events, char *error,
                             size_t error_size);

/* The same for a given processor. */
int mmrec_perf_events_encode_for(const struct mmrec_cpu *cpu, const char *name,
                                 struct mmrec_perf_events *events, char *error, size_t error_size);

/* An event that counts in user mode only. */
struct perf_event_attr mmrec_perf_event(unsigned type, unsigned long long config);

#endif
