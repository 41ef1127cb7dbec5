/* The handle API. Profiles go to the working folder. */
#include <mmrec.h>

#include <errno.h>

#include "scenario.h"

static struct mmrec_profiler *profiler;

static struct mmrec_profiler *open_profile(const char *path)
{
    struct mmrec_profiler *opened;
    REQUIRE(mmrec_profiler_open(&opened, path, NULL) == 0);
    return opened;
}

static mmrec_string string(const char *text)
{
    return mmrec_string_create(profiler, text);
}

static void given_times(char **arguments)
{
    (void)arguments;
    struct mmrec_options options = {
        .size = sizeof options,
        .program = "cc1",
        .command = "cc1 \"a\\b\"\n\xff \xc3\xa9",
        .process_id = 4242,
        .monotonic_start = 1000,
    };
    REQUIRE(mmrec_profiler_open(&profiler, "out.mm_profdata", &options) == 0);
    struct mmrec_event event = {string("Query"), string("type_of"), 7};
    REQUIRE(mmrec_record_thread_name(profiler, 7, "worker") == 0);
    REQUIRE(mmrec_record_interval(profiler, &event, 10, 20) == 0);
    REQUIRE(mmrec_record_instant(profiler, &event, 25) == 0);
    REQUIRE(mmrec_record_integer(profiler, &event, 5, MMREC_NO_TIME) == 0);
    REQUIRE(mmrec_record_integer(profiler, &event, -5, 30) == 0);
    REQUIRE(mmrec_record_unfinished(profiler, &event, 0, (UINT64_C(1) << 48) - 3) == 0);
    mmrec_profiler_add_lost(profiler, 3);
    REQUIRE(mmrec_profiler_close(profiler) == 0);
}

static void bad_events(char **arguments)
{
    (void)arguments;
    profiler = open_profile("out.mm_profdata");
    struct mmrec_event event = {string("Query"), string("good"), MMREC_THIS_THREAD};
    REQUIRE(mmrec_record_interval(profiler, &event, 20, 10) == -EINVAL);
    REQUIRE(mmrec_record_interval(profiler, &event, 0, (UINT64_C(1) << 48) - 2) == -EINVAL);
    REQUIRE(mmrec_record_instant(profiler, &event, MMREC_NO_TIME) == -EINVAL);
    REQUIRE(mmrec_record_interval(profiler, &event, 10, 10) == 0);
    event.id = MMREC_NO_STRING;
    REQUIRE(mmrec_record_instant(profiler, &event, MMREC_NOW) == -EINVAL);
    event.id = UINT64_C(1) << 36;
    REQUIRE(mmrec_record_instant(profiler, &event, MMREC_NOW) == -EINVAL);
    REQUIRE(mmrec_string_with_arguments(profiler, event.id, NULL, 0) == MMREC_NO_STRING);
    REQUIRE(mmrec_string_map(profiler, &event.kind, 1, event.kind) == -EINVAL);
    REQUIRE(mmrec_string_map(profiler, &(mmrec_string){1}, 1, 2) == -EINVAL);
    REQUIRE(mmrec_profiler_lost(profiler) == 5);
    REQUIRE(mmrec_profiler_close(profiler) == 0);
}

static void instant(mmrec_string id)
{
    struct mmrec_event event = {string("Kind"), id, MMREC_THIS_THREAD};
    REQUIRE(mmrec_record_instant(profiler, &event, MMREC_NOW) == 0);
}

static void strings(char **arguments)
{
    (void)arguments;
    profiler = open_profile("out.mm_profdata");
    struct mmrec_string_part parts[] = {{NULL, 0, string("std")}, {"::vec!", 5, 0}, {NULL, 0, 3}};
    mmrec_string composite = mmrec_string_compose(profiler, parts, 3);
    instant(composite);
    instant(mmrec_string_with_arguments(profiler, 1, (mmrec_string[]){composite, string("b")}, 2));
    instant(2);
    instant(MMREC_LAST_VIRTUAL_STRING);

    static mmrec_string many[5000];
    for (size_t i = 0; i < sizeof many / sizeof *many; i++)
        many[i] = i;
    REQUIRE(mmrec_string_map(profiler, many, sizeof many / sizeof *many, string("bulk")) == 0);
    REQUIRE(mmrec_string_map(profiler, &(mmrec_string){3}, 1, string("<T>")) == 0);
    instant(4999);
    REQUIRE(mmrec_profiler_close(profiler) == 0);
}

struct task {
    struct mmrec_event event;
    uint64_t start;
};

static void *finish_task(void *argument)
{
    struct task *task = argument;
    task->event.id = string("renamed");
    REQUIRE(mmrec_record_interval(profiler, &task->event, task->start, MMREC_NOW) == 0);
    return NULL;
}

static void finished_elsewhere(char **arguments)
{
    (void)arguments;
    profiler = open_profile("out.mm_profdata");
    struct mmrec_event child = {string("Task"), string("child"), 99};
    for (int i = 0; i < 200; i++) {
        struct task task = {{child.kind, string("started"), 99}, mmrec_profiler_now(profiler)};
        mmrec_record_interval(profiler, &child, mmrec_profiler_now(profiler), MMREC_NOW);
        run_threads(1, finish_task, &task);
    }
    REQUIRE(mmrec_profiler_close(profiler) == 0);
}

static void *record_to_both(void *second)
{
    struct mmrec_event a = {string("Kind"), string("a"), MMREC_THIS_THREAD};
    struct mmrec_event b = {mmrec_string_create(second, "Other"), mmrec_string_create(second, "b"),
                            5};
    for (int i = 0; i < 10000; i++) {
        REQUIRE(mmrec_record_instant(profiler, &a, MMREC_NOW) == 0);
        REQUIRE(mmrec_record_instant(second, &b, MMREC_NOW) == 0);
        MMREC_INSTANT("c");
    }
    return NULL;
}

static void several(char **arguments)
{
    (void)arguments;
    profiler = open_profile("a.mm_profdata");
    struct mmrec_profiler *second = open_profile("b.mm_profdata");
    run_threads(4, record_to_both, second);
    REQUIRE(mmrec_profiler_close(profiler) == 0 && mmrec_profiler_close(second) == 0);
}

static void with_macros(char **arguments)
{
    (void)arguments;
    profiler = mmrec_current_profiler();
    struct mmrec_event event = {string("Query"), string("middle"), (uint32_t)gettid()};
    for (int i = 0; i < 1000; i++) {
        MMREC_SCOPE("outer");
        uint64_t start = mmrec_profiler_now(profiler);
        {
            MMREC_SCOPE("inner");
        }
        mmrec_record_interval(profiler, &event, start, MMREC_NOW);
    }
}

static void past_four_gibibytes(char **arguments)
{
    (void)arguments;
    profiler = open_profile("out.mm_profdata");
    static char filler[1 << 20];
    memset(filler, 'x', sizeof filler - 1);
    mmrec_string last = 0;
    while (last < UINT64_C(1) << 32)
        REQUIRE((last = string(filler)) != MMREC_NO_STRING);
    instant(string("far"));
    REQUIRE(mmrec_profiler_close(profiler) == 0);
}

SCENARIOS(SCENARIO(given_times), SCENARIO(bad_events), SCENARIO(strings),
          SCENARIO(finished_elsewhere), SCENARIO(several), SCENARIO(with_macros),
          SCENARIO(past_four_gibibytes))
