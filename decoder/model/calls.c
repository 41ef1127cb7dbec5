#include "decoder/model/calls.h"

#include <inttypes.h>

#define TICK_COUNTER "trace-timer"
#define TICK_NAME "ticks"

bool profile_check_events(const struct profile *profile, GError **error)
{
    return profile->cost_source != COSTS_OF_CALLS ||
           FAIL(error, ERROR_UNSUPPORTED,
                "%s holds only the totals of functions, with no stacks and no timeline; read it "
                "with mmprof summarize, callgraph, diff or aggregate",
                profile->name);
}

struct unit unit_of_ticks(struct profile *profile, uint64_t frequency)
{
    g_autofree char *counter = g_strdup_printf(TICK_COUNTER "@%" PRIu64 "Hz", frequency);
    return (struct unit){frequency ? profile_keep(profile, counter) : TICK_COUNTER, TICK_NAME};
}

bool unit_is_ticks(const struct unit *unit)
{
    return strcmp(unit->name, TICK_NAME) == 0 && g_str_has_prefix(unit->counter, TICK_COUNTER);
}

uint64_t unit_frequency(const struct unit *unit)
{
    const char *at = unit_is_ticks(unit) ? strchr(unit->counter, '@') : NULL;
    return at ? g_ascii_strtoull(at + 1, NULL, 10) : 0;
}
