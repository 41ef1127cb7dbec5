#include "counters/core_kinds.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "counters/system_call.h"

enum {
    PMU_SHIFT = 32 /* the upper half of a generic event's config names its PMU */
};

static bool read_pmu_file(const char *pmu, const char *file, char *text, size_t size)
{
    char path[96];
    snprintf(path, sizeof path, "/sys/bus/event_source/devices/%s/%s", pmu, file);
    return mmrec_read_line(path, text, size);
}

long mmrec_pmu_type(const char *name)
{
    char text[16];
    return read_pmu_file(name, "type", text, sizeof text) ? strtol(text, NULL, 10) : -1;
}

void mmrec_core_kinds_read(struct mmrec_core_kinds *kinds, const struct mmrec_perf_events *events)
{
    static const char *const pmus[] = {"cpu_core", "cpu_atom", "cpu_lowpower"};
    kinds->count = 0;
    if (events->attributes[0].type == PERF_TYPE_SOFTWARE)
        return;
    for (size_t i = 0; i < sizeof pmus / sizeof *pmus; i++) {
        struct mmrec_core_kind *kind = &kinds->kinds[kinds->count];
        if (!read_pmu_file(pmus[i], "cpus", kind->cpus, sizeof kind->cpus))
            continue;
        kind->type = (uint32_t)mmrec_pmu_type(pmus[i]);
        kinds->count++;
    }
}

bool mmrec_core_kind_has(const struct mmrec_core_kind *kind, int cpu)
{
    char *end;
    for (const char *range = kind->cpus;; range = end + 1) {
        const long first = strtol(range, &end, 10);
        const long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        if (first <= cpu && cpu <= last)
            return true;
        if (*end != ',')
            return false;
    }
}

bool mmrec_core_kind_is_allowed(const struct mmrec_core_kind *kind)
{
    cpu_set_t allowed;
    if (MMREC_MARKED(sched_getaffinity, sched_getaffinity(0, sizeof allowed, &allowed)) != 0)
        return true;
    for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && mmrec_core_kind_has(kind, (int)cpu))
            return true;
    return false;
}

static bool is_generic(const struct perf_event_attr *event)
{
    return event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE;
}

/* The one kind that has a raw event, whose code means something else on the others; or NULL. */
static const struct mmrec_core_kind *find_owner(const struct mmrec_core_kinds *kinds,
                                                const struct perf_event_attr *event)
{
    for (unsigned i = 0; i < kinds->count; i++)
        if (kinds->kinds[i].type == (is_generic(event) ? event->config >> PMU_SHIFT : event->type))
            return &kinds->kinds[i];
    return NULL;
}

static void direct(struct mmrec_perf_events *events, const struct mmrec_core_kind *kind)
{
    if (is_generic(&events->attributes[0]))
        events->attributes[0].config |= (uint64_t)kind->type << PMU_SHIFT;
    if (events->count > 1)
        events->attributes[1].type = kind->type;
}

const struct mmrec_core_kind *mmrec_core_kinds_choose(const struct mmrec_core_kinds *kinds,
                                                      struct mmrec_perf_events *events)
{
    const struct mmrec_core_kind *owner = find_owner(kinds, &events->attributes[0]);
    for (unsigned i = 0; !owner && i < kinds->count; i++) {
        if (mmrec_core_kind_is_allowed(&kinds->kinds[i])) {
            direct(events, &kinds->kinds[i]);
            return &kinds->kinds[i];
        }
    }
    return owner;
}

static int open_on(const struct perf_event_attr *event, pid_t thread, int cpu)
{
    const long file =
        MMREC_SYSTEM_CALL(perf_event_open, event, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    return file < 0 ? -errno : (int)file;
}

int mmrec_core_kinds_open(const struct mmrec_core_kinds *kinds,
                          const struct mmrec_perf_events *events, unsigned index, pid_t thread,
                          int cpu)
{
    if (!kinds->count)
        return open_on(&events->attributes[index], thread, cpu);
    for (const struct mmrec_core_kind *kind = kinds->kinds; kind < kinds->kinds + kinds->count;
         kind++) {
        if (!mmrec_core_kind_has(kind, cpu))
            continue;
        struct mmrec_perf_events directed = *events;
        if (!find_owner(kinds, &events->attributes[0]))
            direct(&directed, kind);
        const int file = open_on(&directed.attributes[index], thread, cpu);
        const bool is_lacking = file == -ENOENT || file == -EINVAL || file == -EOPNOTSUPP;
        return is_lacking && !mmrec_core_kind_is_allowed(kind) ? -ENODEV : file;
    }
    return -ENODEV;
}
