/* The wall clock's extrapolation, against a simulated TSC and kernel clock. */
#include "counters/clock.h"

#include "tests/unit/unit.h"

enum {
    TICKS_PER_READ = 60
};

struct machine {
    struct mmrec_clock clock;
    uint64_t ticks;
    double time;
    double nanoseconds_per_tick;
    uint64_t last_reading;
    unsigned slow_reads;
    double worst_error;
};

static struct machine make_machine(double gigahertz)
{
    struct machine machine = {
        .ticks = 1000000007, .time = 5, .nanoseconds_per_tick = 1 / gigahertz};
    mmrec_clock_init(&machine.clock, 0, true);
    return machine;
}

static void pass(struct machine *machine, uint64_t ticks)
{
    machine->ticks += ticks;
    machine->time += (double)ticks * machine->nanoseconds_per_tick;
}

/* Reads as a lane does. The kernel's clock is read at a varying point of the tie. */
static void read_clock(struct machine *machine, uint64_t tie_width)
{
    uint64_t reading;
    if (!mmrec_clock_convert(&machine->clock, machine->ticks, &reading)) {
        uint64_t before = machine->ticks, offset = machine->slow_reads++ * 37 % TICKS_PER_READ;
        pass(machine, offset);
        uint64_t time = (uint64_t)machine->time;
        reading = mmrec_clock_tie(&machine->clock, before, time, before + tie_width);
        pass(machine, tie_width - offset);
    } else {
        double error = (double)reading - machine->time;
        error = error < 0 ? -error : error;
        machine->worst_error = error > machine->worst_error ? error : machine->worst_error;
    }
    assert_true(reading > machine->last_reading);
    machine->last_reading = reading;
}

static void run_for(struct machine *machine, double nanoseconds, uint64_t ticks_between)
{
    for (double end = machine->time + nanoseconds; machine->time < end;) {
        read_clock(machine, TICKS_PER_READ);
        pass(machine, ticks_between);
    }
}

static void stays_close_from_the_first_read_at_any_frequency(void **state)
{
    (void)state;
    static const double frequencies[] = {0.8, 2.445, 5.1};
    for (size_t i = 0; i < sizeof frequencies / sizeof *frequencies; i++) {
        struct machine machine = make_machine(frequencies[i]);
        run_for(&machine, 1e7, 30);
        run_for(&machine, 60e9, 100003);
        assert_in_range(machine.worst_error, 1, 100);
    }
}

static void asks_the_kernel_about_once_a_millisecond(void **state)
{
    (void)state;
    struct machine machine = make_machine(2.5);
    run_for(&machine, 1e7, 30);
    machine.slow_reads = 0;
    run_for(&machine, 1e9, 3000);
    assert_in_range(machine.slow_reads, 1000, 1300);
}

static void follows_the_fastest_slew_in_both_directions(void **state)
{
    (void)state;
    struct machine machine = make_machine(2.5);
    static const double slews[] = {1, 1.0005, 1, 0.9995};
    for (size_t i = 0; i < sizeof slews / sizeof *slews; i++) {
        machine.nanoseconds_per_tick = slews[i] / 2.5;
        run_for(&machine, 0.5e9, 1000);
    }
    assert_in_range(machine.worst_error, 1, 1000);
}

static void survives_a_suspend_and_a_reset_tsc(void **state)
{
    (void)state;
    struct machine machine = make_machine(2.5);
    run_for(&machine, 5e7, 1000);
    machine.ticks += 2500000000;
    machine.time += 1e7;
    run_for(&machine, 5e7, 1000);
    machine.ticks = 1;
    machine.time += 1e7;
    run_for(&machine, 5e7, 1000);
    assert_in_range(machine.worst_error, 1, 100);
}

static void does_not_trust_an_interrupted_tie(void **state)
{
    (void)state;
    struct machine machine = make_machine(2.5);
    for (int round = 0; round < 50; round++) {
        run_for(&machine, 1e6, 1000);
        mmrec_clock_trip(&machine.clock);
        read_clock(&machine, 1000000);
    }
    assert_in_range(machine.worst_error, 1, 100);
}

static void never_extrapolates_past_48_bits(void **state)
{
    (void)state;
    struct machine machine = make_machine(2.5);
    run_for(&machine, 1e7, 1000);
    pass(&machine, (uint64_t)((0x1p48 - 2e7) * 2.5));
    machine.slow_reads = 0;
    for (int i = 0; i < 1000; i++)
        read_clock(&machine, TICKS_PER_READ);
    assert_int_equal(machine.slow_reads, 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stays_close_from_the_first_read_at_any_frequency),
        cmocka_unit_test(asks_the_kernel_about_once_a_millisecond),
        cmocka_unit_test(follows_the_fastest_slew_in_both_directions),
        cmocka_unit_test(survives_a_suspend_and_a_reset_tsc),
        cmocka_unit_test(does_not_trust_an_interrupted_tie),
        cmocka_unit_test(never_extrapolates_past_48_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
