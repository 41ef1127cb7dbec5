/* The hardware path with no hardware. perf_event_open is wrapped at link time to give pages that
 * the tests control, and each rdpmc faults into a handler that emulates it. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "counters/meter.h"
#include "recorder/mmrec.h"
#include "tests/unit/unit.h"

enum {
    /* No processor has such registers, so reading them faults even where rdpmc is allowed. */
    FIRST_REGISTER = 0x7000,
    WIDTH = 48,
    PAGE_SIZE = 4096,
};
#define REGISTER_MASK ((UINT64_C(1) << WIDTH) - 1)

static struct event {
    struct perf_event_attr attributes;
    struct perf_event_mmap_page *page;
    int file;
    uint64_t value; /* in its register */
} events[16];

static struct machine {
    unsigned opened;
    bool forbids_rdpmc;
    uint64_t spec_lock_step;
    unsigned rdpmc_count;
    void (*after_rdpmc)(struct event *event);
} machine;

static struct event *latest(void)
{
    return &events[machine.opened - 1];
}

static long open_event(const struct perf_event_attr *attributes)
{
    struct event *event = &events[machine.opened];
    *event = (struct event){.attributes = *attributes, .file = memfd_create("event", 0)};
    assert_int_equal(ftruncate(event->file, PAGE_SIZE), 0);
    event->page = mmap(NULL, PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, event->file, 0);
    event->page->cap_user_rdpmc = !machine.forbids_rdpmc;
    event->page->index = FIRST_REGISTER + machine.opened++ + 1;
    event->page->pmc_width = WIDTH;
    return event->file;
}

long __real_syscall(long number, ...);

long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_perf_event_open)
        return open_event((const struct perf_event_attr *)a);
    if (number == SYS_ioctl && (unsigned)b == PERF_EVENT_IOC_ID) {
        *(uint64_t *)c = 1;
        return 0;
    }
    if (number == SYS_read && machine.forbids_rdpmc && (int)a == latest()->file) {
        const struct event *event = latest();
        uint64_t reading[] = {event->value, event->page->time_enabled, event->page->time_running};
        memcpy((void *)b, reading, sizeof reading);
        return event->page->index ? sizeof reading : 0;
    }
    /* The recorder blocks signals while it opens a counter, and the emulation needs this one. */
    if (number == SYS_rt_sigprocmask && b) {
        const uint64_t without_fault = *(const uint64_t *)b & ~(UINT64_C(1) << (SIGSEGV - 1));
        return __real_syscall(number, a, &without_fault, c, d);
    }
    return __real_syscall(number, a, b, c, d, e, f);
}

int __real_pthread_sigmask(int how, const sigset_t *set, sigset_t *previous);

/* The same, where the recorder blocks them through libc. */
int __wrap_pthread_sigmask(int how, const sigset_t *set, sigset_t *previous)
{
    sigset_t without_fault = *set;
    sigdelset(&without_fault, SIGSEGV);
    return __real_pthread_sigmask(how, &without_fault, previous);
}

static void emulate_rdpmc(int number, siginfo_t *information, void *context)
{
    (void)number;
    (void)information;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (memcmp((const void *)registers[REG_RIP], "\x0f\x33", 2) != 0)
        abort();
    struct event *event = &events[(uint32_t)registers[REG_RCX] - FIRST_REGISTER];
    registers[REG_RAX] = (uint32_t)event->value;
    registers[REG_RDX] = (uint32_t)((event->value & REGISTER_MASK) >> 32);
    registers[REG_RIP] += 2;
    machine.rdpmc_count++;
    if (event->attributes.config == 0x825)
        event->value += machine.spec_lock_step;
    if (machine.after_rdpmc)
        machine.after_rdpmc(event);
}

static struct mmrec_counter counter;
static struct mmrec_meter meter;

/* cmocka sets its own handler before each test, so each calls this itself. */
static void power_on(struct machine wanted)
{
    machine = wanted;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = emulate_rdpmc, .sa_flags = SA_SIGINFO},
              NULL);
}

static struct event *start_meter(struct machine wanted)
{
    power_on(wanted);
    assert_int_equal(mmrec_counter_init(&counter, "instructions:u", 0, NULL, 0), 0);
    assert_int_equal(mmrec_meter_init(&meter, &counter, 0), 0);
    machine.rdpmc_count = 0;
    return latest();
}

static void the_event_is_pinned_and_keeps_no_descriptor(void **state)
{
    (void)state;
    struct event *event = start_meter((struct machine){0});
    assert_true(event->attributes.pinned && event->attributes.exclude_kernel &&
                event->attributes.exclude_hv && !event->attributes.inherit);
    assert_int_equal(counter.source, MMREC_SOURCE_RDPMC);
    assert_int_equal(close(event->file), -1);
}

static void a_count_goes_on_across_the_wrap_of_its_register(void **state)
{
    (void)state;
    struct event *event = start_meter((struct machine){0});
    /* The kernel loads the register with minus the period, and keeps the rest in the offset. */
    event->page->offset = (INT64_C(1) << 50) + 1000;
    event->value = (uint64_t)-1000;
    assert_int_equal(mmrec_meter_read_slowly(&meter), INT64_C(1) << 50);
    event->value += 1500;
    assert_int_equal(mmrec_meter_read_slowly(&meter), (INT64_C(1) << 50) + 1500);
    assert_int_equal(machine.rdpmc_count, 2);
    assert_int_equal(meter.faults, 0);
}

static void reschedule(struct event *event)
{
    machine.after_rdpmc = NULL;
    event->page->offset += (int64_t)event->value + 7;
    event->value = 0;
    event->page->lock += 2;
}

static void a_read_is_repeated_if_the_kernel_changed_the_page(void **state)
{
    (void)state;
    struct event *event = start_meter((struct machine){0});
    event->value = 100;
    machine.after_rdpmc = reschedule;
    assert_int_equal(mmrec_meter_read_slowly(&meter), 107);
    assert_int_equal(machine.rdpmc_count, 2);
    assert_int_equal(meter.faults, 0);
}

static void index_0_is_a_fault_and_reads_no_register(void **state)
{
    (void)state;
    struct event *event = start_meter((struct machine){0});
    event->page->offset = 55;
    event->page->index = 0;
    assert_int_equal(mmrec_meter_read_slowly(&meter), 55);
    assert_int_equal(machine.rdpmc_count, 0);
    assert_int_equal(meter.faults, 1 << MMREC_FAULT_UNSCHEDULED);
}

static void read_serves_where_rdpmc_is_forbidden(void **state)
{
    (void)state;
    struct event *event = start_meter((struct machine){.forbids_rdpmc = true});
    assert_int_equal(counter.source, MMREC_SOURCE_READ);
    event->value = 900;
    assert_int_equal(mmrec_meter_read_slowly(&meter), 900);
    assert_int_equal(machine.rdpmc_count + meter.faults, 0);

    event->page->index = 0; /* the error state of a pinned event */
    assert_int_equal(mmrec_meter_read_slowly(&meter), 900);
    assert_int_equal(meter.faults, 1 << MMREC_FAULT_UNSCHEDULED);
}

static void time_spent_off_the_counter_is_a_fault_either_way(void **state)
{
    (void)state;
    for (int forbids_rdpmc = 0; forbids_rdpmc < 2; forbids_rdpmc++) {
        struct event *event = start_meter((struct machine){.forbids_rdpmc = forbids_rdpmc});
        event->page->time_enabled = 1000;
        event->page->time_running = 999;
        mmrec_meter_read_slowly(&meter);
        assert_int_equal(meter.faults, 1 << MMREC_FAULT_UNSCHEDULED);
    }
}

static void interrupts_are_subtracted_and_never_turn_the_count_back(void **state)
{
    (void)state;
    start_meter((struct machine){0});
    struct mmrec_cpu zen = {MMREC_VENDOR_AMD, .family = 0x19};
    assert_int_equal(
        mmrec_perf_events_encode_for(&zen, "instructions-minus-irqs:u", &counter.events, NULL, 0),
        0);
    assert_int_equal(mmrec_meter_init(&meter, &counter, 0), 0);
    struct event *interrupts = latest(), *instructions = interrupts - 1;
    instructions->value = 1003;
    interrupts->value = 3;
    assert_int_equal(mmrec_meter_read_slowly(&meter), 1000);
    interrupts->value = 5;
    assert_int_equal(mmrec_meter_read_slowly(&meter), 1000);
    instructions->value = 1105;
    assert_int_equal(mmrec_meter_read_slowly(&meter), 1100);
}

static void spec_lock_map_gets_a_warning_on_zen_only(void **state)
{
    (void)state;
    start_meter((struct machine){.spec_lock_step = 0});
    assert_null(counter.warning);
    start_meter((struct machine){.spec_lock_step = 1});
    assert_int_equal(counter.warning && strstr(counter.warning, "SpecLockMap"),
                     mmrec_cpu_is_zen(&counter.cpu));
}

static bool records_as_invalid(uint64_t time_off_the_counter)
{
    char folder[] = "/tmp/mmrec-test-XXXXXX", path[64];
    snprintf(path, sizeof path, "%s/profile", mkdtemp(folder));
    power_on((struct machine){0});
    struct mmrec_profiler *profiler;
    struct mmrec_options options = {sizeof options, .counter = "instructions:u"};
    assert_int_equal(mmrec_profiler_open(&profiler, path, &options), 0);
    assert_int_equal(mmrec_profiler_now(profiler), 0);
    latest()->value = 500;
    latest()->page->time_enabled = time_off_the_counter;
    assert_int_equal(mmrec_profiler_now(profiler), 500);
    assert_int_equal(mmrec_profiler_close(profiler), 0);

    static char bytes[1 << 16];
    FILE *file = fopen(path, "rb");
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    unlink(path);
    rmdir(folder);
    static const char mark[] = "\"invalid\":\"a counter was multiplexed";
    return memmem(bytes, size, mark, strlen(mark));
}

static void a_multiplexed_counter_makes_the_profile_invalid(void **state)
{
    (void)state;
    assert_false(records_as_invalid(0));
    assert_true(records_as_invalid(1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_event_is_pinned_and_keeps_no_descriptor),
        cmocka_unit_test(a_count_goes_on_across_the_wrap_of_its_register),
        cmocka_unit_test(a_read_is_repeated_if_the_kernel_changed_the_page),
        cmocka_unit_test(index_0_is_a_fault_and_reads_no_register),
        cmocka_unit_test(read_serves_where_rdpmc_is_forbidden),
        cmocka_unit_test(time_spent_off_the_counter_is_a_fault_either_way),
        cmocka_unit_test(interrupts_are_subtracted_and_never_turn_the_count_back),
        cmocka_unit_test(spec_lock_map_gets_a_warning_on_zen_only),
        cmocka_unit_test(a_multiplexed_counter_makes_the_profile_invalid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
