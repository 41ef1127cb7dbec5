#include "counters/event_names.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "counters/pfm.h"

struct perf_event_attr mmrec_perf_event(unsigned type, unsigned long long config)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = type,
        .config = config,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
}

static struct perf_event_attr instructions(void)
{
    return mmrec_perf_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
}

static int refuse(int failure, const char *name, const char *cause, char *error, size_t error_size)
{
    snprintf(error, error_size, "cannot count %s: %s", name, cause);
    return failure;
}

/* The raw event for hardware interrupts, each of which adds one to the instructions; or 0. */
static unsigned interrupt_event(const struct mmrec_cpu *cpu)
{
    enum {
        SANDY_BRIDGE = 0x2A
    };
    /* Later model numbers of earlier designs: Nehalem, Westmere, early Atoms, Xeon Phi. */
    static const unsigned char without[] = {0x2C, 0x2E, 0x2F, 0x35, 0x36, 0x37, 0x4A,
                                            0x4C, 0x4D, 0x57, 0x5A, 0x5D, 0x85};
    if (cpu->vendor == MMREC_VENDOR_AMD)
        return mmrec_cpu_is_zen(cpu) ? 0x2C : 0xCF;
    bool is_recent = cpu->family > 15 || (cpu->family == 6 && cpu->model >= SANDY_BRIDGE &&
                                          !memchr(without, (int)cpu->model, sizeof without));
    return cpu->vendor == MMREC_VENDOR_INTEL && is_recent ? 0x1CB : 0;
}

static const char *unit_of(const struct perf_event_attr *event)
{
    if (event->type == PERF_TYPE_SOFTWARE &&
        (event->config == PERF_COUNT_SW_CPU_CLOCK || event->config == PERF_COUNT_SW_TASK_CLOCK))
        return "ns";
    if (event->type == PERF_TYPE_HARDWARE && event->config == PERF_COUNT_HW_INSTRUCTIONS)
        return "instructions";
    if (event->type == PERF_TYPE_HARDWARE && (event->config == PERF_COUNT_HW_CPU_CYCLES ||
                                              event->config == PERF_COUNT_HW_REF_CPU_CYCLES))
        return "cycles";
    return "events";
}

static int encode_with_libpfm(const char *name, struct perf_event_attr *event, char *error,
                              size_t error_size)
{
    const char *cause;
    int failure = mmrec_pfm_encode(name, event, sizeof *event, &cause);
    if (failure)
        return refuse(failure, name, cause, error, error_size);
    /* Switches and migrations happen in the kernel, so in user mode they would read 0 for ever. */
    if (event->type == PERF_TYPE_SOFTWARE && (event->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                              event->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
                                              event->config == PERF_COUNT_SW_CGROUP_SWITCHES))
        event->exclude_kernel = 0;
    return 0;
}

int mmrec_perf_events_encode_for(const struct mmrec_cpu *cpu, const char *name,
                                 struct mmrec_perf_events *events, char *error, size_t error_size)
{
    *events = (struct mmrec_perf_events){.count = 1, .attributes[0] = instructions()};
    unsigned subtracted = 0;
    int failure = 0;
    if (strcasecmp(name, MMREC_INSTRUCTIONS_MINUS_IRQS) == 0) {
        if (!(subtracted = interrupt_event(cpu)))
            failure = refuse(-ENOTSUP, name,
                             "no event for interrupts is known on this processor; "
                             "use " MMREC_INSTRUCTIONS " or exact",
                             error, error_size);
    } else if (strcasecmp(name, MMREC_INSTRUCTIONS_MINUS_R0420) == 0) {
        subtracted = 0x420;
        if (!mmrec_cpu_is_zen(cpu))
            failure = refuse(-ENOTSUP, name,
                             "only AMD Zen has that event; use " MMREC_INSTRUCTIONS_MINUS_IRQS,
                             error, error_size);
    } else if (strcasecmp(name, MMREC_INSTRUCTIONS) != 0 && strcasecmp(name, "instructions") != 0) {
        failure = encode_with_libpfm(name, &events->attributes[0], error, error_size);
    }
    if (subtracted)
        events->attributes[events->count++] = mmrec_perf_event(PERF_TYPE_RAW, subtracted);
    events->unit = unit_of(&events->attributes[0]);
    return failure;
}

int mmrec_perf_events_encode(const char *name, struct mmrec_perf_events *events, char *error,
                             size_t error_size)
{
    struct mmrec_cpu cpu;
    mmrec_cpu_identify(&cpu);
    return mmrec_perf_events_encode_for(&cpu, name, events, error, error_size);
}
