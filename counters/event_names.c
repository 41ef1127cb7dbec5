#include "counters/event_names.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "counters/pfm.h"

#define NO_PMU "this machine exposes no hardware counters; use --counter exact"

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
    /* Context switches and migrations happen in the kernel, so in user mode they would read 0
     * for ever. */
    if (event->type == PERF_TYPE_SOFTWARE && (event->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                              event->config == PERF_COUNT_SW_CPU_MIGRATIONS))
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
    } else if (strcasecmp(name, MMREC_INSTRUCTIONS) != 0) {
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

static bool has_hardware_counters(void)
{
    struct mmrec_perf_counter counter;
    struct perf_event_attr event = instructions();
    bool opens = mmrec_perf_counter_init(&counter, &event) == 0;
    mmrec_perf_counter_finish(&counter);
    return opens;
}

static const char *cause_of(const struct perf_event_attr *event, int failure)
{
    switch (-failure) {
    case EACCES:
    case EPERM:
        return event->exclude_kernel
                   ? "perf_event_open is not permitted; run `sudo sysctl "
                     "kernel.perf_event_paranoid=2`, give the container CAP_PERFMON, "
                     "or use --counter exact"
                   : "counting in the kernel is not permitted; run `sudo sysctl "
                     "kernel.perf_event_paranoid=1`, or get CAP_PERFMON";
    case ENOSYS:
        return "this kernel or sandbox has no perf_event_open; use --counter exact";
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
    case EINVAL:
        return event->type == PERF_TYPE_SOFTWARE || has_hardware_counters()
                   ? "this machine does not have that event; see mmrec --list-counters"
                   : NO_PMU;
    case EBUSY:
        return "others are using the processor's counters, or the event is not on this kind of "
               "core; stop them, pin the program with taskset, or use --counter exact";
    default:
        return strerror(-failure);
    }
}

void mmrec_perf_events_explain(const char *name, const struct mmrec_perf_events *events,
                               int failure, char *error, size_t error_size)
{
    if (error_size)
        refuse(failure, name, cause_of(&events->attributes[0], failure), error, error_size);
}

/* Zen speculates past locked instructions, and counts twice what it then has to run again. */
static bool spec_lock_map_is_on(void)
{
    enum {
        SPEC_LOCK_MAP_COMMITS = 0x825
    };
    struct perf_event_attr event = mmrec_perf_event(PERF_TYPE_RAW, SPEC_LOCK_MAP_COMMITS);
    struct mmrec_perf_counter commits;
    uint64_t before = 0, after = 0;
    if (mmrec_perf_counter_init(&commits, &event) == 0) {
        static _Atomic unsigned locked;
        mmrec_perf_counter_read(&commits, &before);
        locked++;
        mmrec_perf_counter_read(&commits, &after);
    }
    mmrec_perf_counter_finish(&commits);
    return after > before;
}

const char *mmrec_perf_events_doubt(const struct mmrec_cpu *cpu,
                                    const struct mmrec_perf_events *events)
{
    return mmrec_cpu_is_zen(cpu) && strcmp(events->unit, "instructions") == 0 &&
                   spec_lock_map_is_on()
               ? "this processor's SpecLockMap adds to the count after locked "
                 "instructions; set bit 54 of MSR 0xc0011020, or use --counter exact"
               : NULL;
}
