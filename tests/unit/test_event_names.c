/* Which perf events a counter's name stands for, on processors that this machine need not be. */
#include "counters/event_names.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "counters/trials.h"
#include "tests/e2e/programs/system_calls.h"
#include "tests/unit/unit.h"

static const struct mmrec_cpu skylake = {MMREC_VENDOR_INTEL, .family = 6, .model = 0x55};
static const struct mmrec_cpu westmere = {MMREC_VENDOR_INTEL, .family = 6, .model = 0x2C};
static const struct mmrec_cpu bulldozer = {MMREC_VENDOR_AMD, .family = 0x15};
static const struct mmrec_cpu zen = {MMREC_VENDOR_AMD, .family = 0x17};
static const struct mmrec_cpu other = {MMREC_VENDOR_OTHER, .family = 0};

static char message[256];

/* The raw event that is subtracted from user-mode instructions, or a negative errno. */
static long subtracted(const struct mmrec_cpu *cpu, const char *name)
{
    struct mmrec_perf_events events;
    int error = mmrec_perf_events_encode_for(cpu, name, &events, message, sizeof message);
    if (error)
        return error;
    assert_string_equal(events.unit, "instructions");
    assert_int_equal(events.attributes[0].type, PERF_TYPE_HARDWARE);
    assert_int_equal(events.attributes[0].config, PERF_COUNT_HW_INSTRUCTIONS);
    for (unsigned i = 0; i < events.count; i++)
        assert_true(events.attributes[i].exclude_kernel && events.attributes[i].exclude_hv);
    assert_true(events.count == 1 || events.attributes[1].type == PERF_TYPE_RAW);
    return events.count == 2 ? (long)events.attributes[1].config : 0;
}

static void each_processor_has_its_own_event_for_interrupts(void **state)
{
    (void)state;
    assert_int_equal(subtracted(&other, "instructions:u"), 0);
    assert_int_equal(subtracted(&skylake, "instructions-minus-irqs:u"), 0x1CB);
    assert_int_equal(subtracted(&bulldozer, "instructions-minus-irqs:u"), 0xCF);
    assert_int_equal(subtracted(&zen, "Instructions-Minus-IRQs:u"), 0x2C);
    assert_int_equal(subtracted(&zen, "instructions-minus-r0420:u"), 0x420);
}

static void an_event_that_the_processor_lacks_is_refused(void **state)
{
    (void)state;
    assert_int_equal(subtracted(&westmere, "instructions-minus-irqs:u"), -ENOTSUP);
    assert_int_equal(subtracted(&other, "instructions-minus-irqs:u"), -ENOTSUP);
    assert_int_equal(subtracted(&skylake, "instructions-minus-r0420:u"), -ENOTSUP);
    assert_non_null(strstr(message, "cannot count instructions-minus-r0420:u: only AMD Zen"));
}

/* Raw events become this software event. */
static unsigned stand_in;

static long intercept_call(long number, long words[static 6])
{
    struct perf_event_attr event;
    if (number == SYS_perf_event_open) {
        event = *(struct perf_event_attr *)words[0];
        event.config = event.type == PERF_TYPE_RAW ? stand_in : event.config;
        event.type = PERF_TYPE_SOFTWARE;
        words[0] = (long)&event;
    }
    return pass_call_on(number, words);
}

static struct mmrec_perf_events prepare_trial(const struct mmrec_cpu *cpu, bool raw_events_count)
{
    stand_in = raw_events_count ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_DUMMY;
    struct mmrec_perf_events events;
    assert_int_equal(
        mmrec_perf_events_encode_for(cpu, MMREC_INSTRUCTIONS_MINUS_IRQS, &events, NULL, 0), 0);
    struct mmrec_perf_counter counter;
    const int failure = mmrec_perf_counter_init(&counter, &events.attributes[1]);
    mmrec_perf_counter_finish(&counter);
    if (failure)
        skip();
    return events;
}

static void an_unlisted_event_for_interrupts_has_to_count(void **state)
{
    (void)state;
    const struct mmrec_cpu ice_lake = {MMREC_VENDOR_INTEL, .family = 6, .model = 0x7E};
    struct mmrec_perf_events events = prepare_trial(&ice_lake, true);
    assert_true(mmrec_trials_see_interrupts(&ice_lake, &events));
    events = prepare_trial(&ice_lake, false);
    assert_false(mmrec_trials_see_interrupts(&ice_lake, &events));
    assert_true(mmrec_trials_see_interrupts(&skylake, &events));
}

static void spec_lock_map_is_doubted_if_its_event_counts(void **state)
{
    (void)state;
    struct mmrec_perf_events events = prepare_trial(&zen, false);
    assert_null(mmrec_trials_doubt(&zen, &events));
    events = prepare_trial(&zen, true);
    assert_non_null(mmrec_trials_doubt(&zen, &events));
    assert_null(mmrec_trials_doubt(&skylake, &events));
}

#if HAVE_LIBPFM
static struct mmrec_perf_events encode(const char *name)
{
    struct mmrec_perf_events events;
    assert_int_equal(mmrec_perf_events_encode(name, &events, message, sizeof message), 0);
    assert_int_equal(events.count, 1);
    assert_int_equal(events.attributes[0].size, sizeof events.attributes[0]);
    return events;
}

static void generic_events_have_their_units(void **state)
{
    (void)state;
    static const struct {
        const char *name, *unit;
        unsigned type, config;
    } cases[] = {
        {"cycles", "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
        {"cache-misses", "events", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
        {"page-faults", "events", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
        {"task-clock", "ns", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct mmrec_perf_events events = encode(cases[i].name);
        assert_string_equal(events.unit, cases[i].unit);
        assert_int_equal(events.attributes[0].type, cases[i].type);
        assert_int_equal(events.attributes[0].config, cases[i].config);
        assert_true(events.attributes[0].exclude_kernel);
    }
    assert_false(encode("cycles:u:k").attributes[0].exclude_kernel);
    assert_false(encode("context-switches").attributes[0].exclude_kernel);
    assert_false(encode("cgroup-switches").attributes[0].exclude_kernel);
}

#ifdef __x86_64__
static void libpfm_agrees_on_the_events_for_interrupts(void **state)
{
    (void)state;
    assert_int_equal(encode("skx::hw_interrupts:received").attributes[0].config & 0xFFFF,
                     subtracted(&skylake, "instructions-minus-irqs:u"));
    assert_int_equal(encode("amd64_fam17h_zen2::interrupt_taken").attributes[0].config & 0xFFFF,
                     subtracted(&zen, "instructions-minus-irqs:u"));
    assert_int_equal(encode("amd64_fam15h_interlagos::interrupts_taken").attributes[0].config &
                         0xFFFF,
                     subtracted(&bulldozer, "instructions-minus-irqs:u"));
}
#endif

static void a_list_or_a_bad_modifier_is_refused(void **state)
{
    (void)state;
    assert_int_equal(subtracted(&zen, "cycles,instructions"), -EINVAL);
    assert_non_null(strstr(message, "one counter"));
    assert_int_equal(subtracted(&zen, "cycles:bogus"), -EINVAL);
    assert_non_null(strstr(message, "modifier"));
}
#endif

int main(void)
{
    setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_processor_has_its_own_event_for_interrupts),
        cmocka_unit_test(an_event_that_the_processor_lacks_is_refused),
        cmocka_unit_test(an_unlisted_event_for_interrupts_has_to_count),
        cmocka_unit_test(spec_lock_map_is_doubted_if_its_event_counts),
#if HAVE_LIBPFM
        cmocka_unit_test(generic_events_have_their_units),
#ifdef __x86_64__
        cmocka_unit_test(libpfm_agrees_on_the_events_for_interrupts),
#endif
        cmocka_unit_test(a_list_or_a_bad_modifier_is_refused),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
