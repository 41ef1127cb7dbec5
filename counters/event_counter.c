#include "counters/event_counter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "counters/core_kinds.h"
#include "counters/meter.h"
#include "counters/system_call.h"
#include "counters/trials.h"

static bool has_hardware_counters(void)
{
    struct mmrec_perf_counter counter;
    struct perf_event_attr event = mmrec_perf_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
    const int failure = mmrec_perf_counter_init(&counter, &event);
    mmrec_perf_counter_finish(&counter);
    return !failure || failure == -EBUSY;
}

/* Above 2, Debian's and Ubuntu's kernels want CAP_SYS_ADMIN, and CAP_PERFMON does not help. */
static const char *explain_prohibition(const struct perf_event_attr *event)
{
    char text[16];
    const long paranoia = mmrec_read_line("/proc/sys/kernel/perf_event_paranoid", text, sizeof text)
                              ? strtol(text, NULL, 10)
                              : 2;
    if (!event->exclude_kernel && paranoia > 1)
        return paranoia > 2 ? "counting in the kernel is not permitted; run `sudo sysctl "
                              "kernel.perf_event_paranoid=1`"
                            : "counting in the kernel is not permitted; run `sudo sysctl "
                              "kernel.perf_event_paranoid=1`, or get CAP_PERFMON";
    return paranoia > 2 ? "perf_event_open is not permitted; run `sudo sysctl "
                          "kernel.perf_event_paranoid=2`, or use --counter exact"
                        : "perf_event_open is not permitted in this container or sandbox; give it "
                          "CAP_PERFMON, or use --counter exact";
}

static const char *explain(const struct perf_event_attr *event, int failure)
{
    switch (-failure) {
    case EACCES:
    case EPERM:
        return explain_prohibition(event);
    case ENOSYS:
        return "this kernel or sandbox has no perf_event_open; use --counter exact";
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
    case EINVAL:
        return event->type == PERF_TYPE_SOFTWARE || has_hardware_counters()
                   ? "this machine does not have that event; see mmrec --list-counters"
                   : "this machine exposes no hardware counters; use --counter exact";
    case EBUSY:
        return "others are using the processor's counters, or the event is not on this kind of "
               "core; stop them, pin the program with taskset, or use --counter exact";
    default:
        return strerror(-failure);
    }
}

static int try_meter(struct mmrec_counter *counter)
{
    struct mmrec_meter trial = {0};
    const int failure = mmrec_meter_init(&trial, counter, 0);
    counter->source = trial.counters[0].page ? MMREC_SOURCE_RDPMC : MMREC_SOURCE_READ;
    mmrec_meter_finish(&trial);
    return failure;
}

int mmrec_counter_init_events(struct mmrec_counter *counter, char *error, size_t error_size)
{
    struct mmrec_perf_events *events = &counter->events;
    const char *name = counter->name;
    int failure = mmrec_perf_events_encode_for(&counter->cpu, name, events, error, error_size);
    if (failure)
        return failure;
    counter->unit = events->unit;
    struct mmrec_core_kinds kinds;
    mmrec_core_kinds_read(&kinds, events);
    const struct mmrec_core_kind *kind = mmrec_core_kinds_choose(&kinds, events);
    failure = try_meter(counter);
    if (failure == -EBUSY && kind) {
        snprintf(error, error_size,
                 "cannot count %s: it counts on CPUs %s of this hybrid processor; keep the program "
                 "there with `taskset -c %s`, and stop other users of the counters",
                 name, kind->cpus, kind->cpus);
    } else if (failure && error_size) {
        snprintf(error, error_size, "cannot count %s: %s", name,
                 explain(&events->attributes[0], failure));
    } else if (!failure && !mmrec_trials_see_interrupts(&counter->cpu, events)) {
        snprintf(error, error_size,
                 "cannot count %s: the event for interrupts stays at 0 on this processor; "
                 "use " MMREC_INSTRUCTIONS " or exact",
                 name);
        failure = -ENOTSUP;
    } else if (!failure) {
        counter->warning = mmrec_trials_doubt(&counter->cpu, events);
    }
    return failure;
}
