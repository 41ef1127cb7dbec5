/* Tries whether a processor's events count what they should, where its manual does not say. */
#ifndef MMREC_TRIALS_H
#define MMREC_TRIALS_H

#include "counters/event_names.h"

/* False if the events subtract interrupts, and this processor lets that count stay at 0. */
bool mmrec_trials_see_interrupts(const struct mmrec_cpu *cpu,
                                 const struct mmrec_perf_events *events);

/* Why the counts of events that open may still be off on this machine, or NULL. */
const char *mmrec_trials_doubt(const struct mmrec_cpu *cpu, const struct mmrec_perf_events *events);

#endif
