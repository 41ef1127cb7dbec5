/* Preloaded, it gives perf_event_open the rules of a hybrid Intel processor. The CPUs in $P_CORE
 * and $E_CORE have a PMU each, and any other CPU is offline. Page faults stand in for the generic
 * events, of which the E-core lacks cache-misses. Raw events stay at 0. */
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdlib.h>

#include "../../../programs/system_calls.h"

enum {
    P_TYPE = PERF_TYPE_RAW,
    E_TYPE = 777,
};

static int find_cpu(const char *variable)
{
    const char *text = getenv(variable);
    return text ? atoi(text) : 0;
}

static long intercept_call(long number, long words[static 6])
{
    if (number != SYS_perf_event_open)
        return pass_call_on(number, words);
    struct perf_event_attr event = *(struct perf_event_attr *)words[0];
    const bool is_generic = event.type == PERF_TYPE_HARDWARE;
    if (!is_generic && event.type != P_TYPE && event.type != E_TYPE)
        return pass_call_on(number, words);
    const int cpu = (int)words[2], e_core = find_cpu("E_CORE");
    unsigned type = is_generic ? event.config >> 32 : event.type;
    if (!type)
        type = cpu == e_core ? E_TYPE : P_TYPE;
    const int own_cpu = type == E_TYPE ? e_core : find_cpu("P_CORE");
    if ((cpu != -1 && cpu != own_cpu) ||
        (type == E_TYPE && is_generic && (unsigned)event.config == PERF_COUNT_HW_CACHE_MISSES))
        return fail_call(ENOENT);
    event.type = PERF_TYPE_SOFTWARE;
    event.config = is_generic ? PERF_COUNT_SW_PAGE_FAULTS : PERF_COUNT_SW_DUMMY;
    words[0] = (long)&event;
    words[2] = own_cpu;
    return pass_call_on(number, words);
}
