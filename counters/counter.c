/* Finds a counter by name, and reads it where the inline path does not. */
#include "counters/counter.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>

int mmrec_counter_init(struct mmrec_counter *counter, const char *name, uint64_t origin,
                       char *error, size_t error_size)
{
    if (name && *name && strcasecmp(name, MMREC_WALL_TIME) != 0) {
        snprintf(error, error_size, "cannot count %s: there is no such counter; use %s", name,
                 MMREC_WALL_TIME);
        return -EINVAL;
    }
    bool use_tsc = mmrec_clock_tsc_is_trusted();
    *counter = (struct mmrec_counter){
        .name = MMREC_WALL_TIME,
        .units = "[[\"ns\",1],[\"\xce\xbcs\",1000],[\"ms\",1000000],[\"s\",1000000000]]",
        .source = use_tsc ? "tsc" : "clock_gettime",
        .origin = origin,
        .use_tsc = use_tsc,
    };
    return 0;
}

uint64_t mmrec_counter_shared_time(const struct mmrec_counter *counter)
{
    return mmrec_clock_peek(&(struct mmrec_clock){.origin = counter->origin});
}

void mmrec_meter_init(struct mmrec_meter *meter, const struct mmrec_counter *counter)
{
    mmrec_clock_init(&meter->clock, counter->origin, counter->use_tsc);
}

uint64_t mmrec_meter_read_slowly(struct mmrec_meter *meter)
{
    return mmrec_clock_synchronize(&meter->clock);
}

uint64_t mmrec_meter_peek(const struct mmrec_meter *meter)
{
    return mmrec_clock_peek(&meter->clock);
}
