/* The kinds of cores of a hybrid Intel processor. Each kind has a PMU of its own, and an event
 * counts only on the cores of the PMU that it names. An event that names none gets the P-cores'. */
#ifndef MMREC_CORE_KINDS_H
#define MMREC_CORE_KINDS_H

#include <sys/types.h>

#include "counters/event_names.h"

struct mmrec_core_kind {
    uint32_t type;  /* of its PMU */
    char cpus[256]; /* those that are online, as taskset -c takes them */
};

/* The P-cores come first. `count` is 0 on any other processor. */
struct mmrec_core_kinds {
    unsigned count;
    struct mmrec_core_kind kinds[3];
};

/* The perf_event_attr.type of a PMU such as "uprobe", or -1 if the kernel has no such PMU. */
long mmrec_pmu_type(const char *name);

/* Finds no kinds for a software event, which is the same on every core. */
void mmrec_core_kinds_read(struct mmrec_core_kinds *kinds, const struct mmrec_perf_events *events);

bool mmrec_core_kind_has(const struct mmrec_core_kind *kind, int cpu);

/* Whether the calling thread may run on a core of this kind. */
bool mmrec_core_kind_is_allowed(const struct mmrec_core_kind *kind);

/* The kind on which the calling thread is to count: the only one that has the events, or else the
 * first that the thread may run on. Makes the events count there. NULL if there are no kinds. */
const struct mmrec_core_kind *mmrec_core_kinds_choose(const struct mmrec_core_kinds *kinds,
                                                      struct mmrec_perf_events *events);

/* Opens one of the events on one CPU, as perf_event_open does. Returns a descriptor or a negative
 * errno. That is -ENODEV for a CPU to pass over: it is offline, or its kind lacks the event and the
 * calling thread may not run there. */
int mmrec_core_kinds_open(const struct mmrec_core_kinds *kinds,
                          const struct mmrec_perf_events *events, unsigned index, pid_t thread,
                          int cpu);

#endif
