#include "counters/trials.h"

#include <string.h>

static uint64_t read_count(const struct mmrec_perf_counter *counter)
{
    uint64_t count;
    mmrec_perf_counter_read(counter, &count);
    return count;
}

/* Intel lists the event for interrupts for Skylake and its kin, some Atoms, and the servers from
 * Sapphire Rapids on. Others have found it from Sandy Bridge to Broadwell. */
static bool is_known_to_count_interrupts(const struct mmrec_cpu *cpu)
{
    enum {
        LAST_BEFORE_CANNON_LAKE = 0x5F
    };
    static const unsigned char later[] = {0x7A, 0x86, 0x8E, 0x8F, 0x96, 0x9E, 0xA5, 0xA6, 0xCF};
    return cpu->vendor != MMREC_VENDOR_INTEL ||
           (cpu->family == 6 && (cpu->model <= LAST_BEFORE_CANNON_LAKE ||
                                 memchr(later, (int)cpu->model, sizeof later)));
}

/* A sampling clock has a timer interrupt the thread, even on a CPU without ticks. */
bool mmrec_trials_see_interrupts(const struct mmrec_cpu *cpu,
                                 const struct mmrec_perf_events *events)
{
    enum {
        TIMER_PERIOD = 100 * 1000,
        LONGEST_TRIAL = 200 * TIMER_PERIOD,
        TURNS_BETWEEN_READS = 20000,
    };
    if (events->count < 2 || is_known_to_count_interrupts(cpu))
        return true;
    struct perf_event_attr timer = mmrec_perf_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    timer.sample_period = TIMER_PERIOD;
    struct mmrec_perf_counter clock, interrupts;
    bool can_tell = mmrec_perf_counter_init(&clock, &timer) == 0;
    can_tell &= mmrec_perf_counter_init(&interrupts, &events->attributes[1]) == 0;
    uint64_t time = 0, count = 0;
    while (can_tell && !count && time < LONGEST_TRIAL) {
        for (volatile int turn = 0; turn < TURNS_BETWEEN_READS; turn++)
            continue;
        can_tell = !mmrec_perf_counter_read(&clock, &time) &&
                   !mmrec_perf_counter_read(&interrupts, &count);
    }
    mmrec_perf_counter_finish(&interrupts);
    mmrec_perf_counter_finish(&clock);
    return count || !can_tell;
}

/* Zen speculates past locked instructions, and counts twice what it then has to run again. On Zen 4
 * as few as one in a thousand of them shows in the event. */
static bool spec_lock_map_is_on(void)
{
    enum {
        SPEC_LOCK_MAP_COMMITS = 0x825,
        LOCKED_INSTRUCTIONS = 100000,
    };
    struct perf_event_attr event = mmrec_perf_event(PERF_TYPE_RAW, SPEC_LOCK_MAP_COMMITS);
    struct mmrec_perf_counter commits;
    bool is_on = false;
    if (mmrec_perf_counter_init(&commits, &event) == 0) {
        static _Atomic unsigned locked;
        const uint64_t before = read_count(&commits);
        for (int i = 0; i < LOCKED_INSTRUCTIONS; i++)
            locked++;
        is_on = read_count(&commits) > before;
    }
    mmrec_perf_counter_finish(&commits);
    return is_on;
}

const char *mmrec_trials_doubt(const struct mmrec_cpu *cpu, const struct mmrec_perf_events *events)
{
    return mmrec_cpu_is_zen(cpu) && strcmp(events->unit, "instructions") == 0 &&
                   spec_lock_map_is_on()
               ? "this processor's SpecLockMap adds to the count after locked "
                 "instructions; set bit 54 of MSR 0xc0011020, or use --counter exact"
               : NULL;
}
