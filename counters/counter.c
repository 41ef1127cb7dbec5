#include "counters/counter.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "counters/clock.h"
#include "counters/event_counter.h"

static bool is_named(const struct mmrec_counter *counter, const char *name)
{
    return strcmp(counter->name, name) == 0;
}

/* False if the name is too long. */
static bool set_name(struct mmrec_counter *counter, const char *name, uint64_t origin)
{
    *counter = (struct mmrec_counter){.unit = "ns", .origin = origin};
    mmrec_cpu_identify(&counter->cpu);
    int length =
        snprintf(counter->name, sizeof counter->name, "%s", name && *name ? name : MMREC_WALL_TIME);
    for (char *letter = counter->name; *letter; letter++)
        if (*letter >= 'A' && *letter <= 'Z')
            *letter = (char)(*letter - 'A' + 'a');
    if (is_named(counter, "instructions"))
        snprintf(counter->name, sizeof counter->name, MMREC_INSTRUCTIONS);
    return length < (int)sizeof counter->name;
}

int mmrec_counter_init(struct mmrec_counter *counter, const char *name, uint64_t origin,
                       char *error, size_t error_size)
{
    bool fits = set_name(counter, name, origin);
    if (!fits || is_named(counter, MMREC_EXACT)) {
        snprintf(error, error_size, "cannot count %s: %s", counter->name,
                 fits ? "only the macros can, in a program run by mmrec --counter exact"
                      : "the name is too long");
        return -EINVAL;
    }
    if (!is_named(counter, MMREC_WALL_TIME))
        return mmrec_counter_init_events(counter, error, error_size);
    counter->source = counter->cpu.has_invariant_tsc && mmrec_clock_kernel_uses_tsc()
                          ? MMREC_SOURCE_TSC
                          : MMREC_SOURCE_CLOCK;
    return 0;
}

void mmrec_counter_init_given(struct mmrec_counter *counter, const char *name, uint64_t origin)
{
    set_name(counter, name, origin);
    counter->source = MMREC_SOURCE_GIVEN;
    struct mmrec_perf_events events;
    if (is_named(counter, MMREC_EXACT) || strstr(counter->name, "instructions") == counter->name)
        counter->unit = "instructions";
    else if (!is_named(counter, MMREC_WALL_TIME))
        counter->unit =
            mmrec_perf_events_encode(counter->name, &events, NULL, 0) ? "events" : events.unit;
}

const char *mmrec_counter_source_name(const struct mmrec_counter *counter)
{
    static const char *const names[] = {
        [MMREC_SOURCE_TSC] = "tsc",     [MMREC_SOURCE_CLOCK] = "clock_gettime",
        [MMREC_SOURCE_RDPMC] = "rdpmc", [MMREC_SOURCE_READ] = "read",
        [MMREC_SOURCE_GIVEN] = "given",
    };
    return names[counter->source];
}

bool mmrec_counter_is_shared(const struct mmrec_counter *counter)
{
    return is_named(counter, MMREC_WALL_TIME);
}

uint64_t mmrec_counter_shared_time(const struct mmrec_counter *counter)
{
    return mmrec_counter_is_shared(counter)
               ? mmrec_clock_peek(&(struct mmrec_clock){.origin = counter->origin})
               : 0;
}
