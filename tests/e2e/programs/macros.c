/* Each macro, and starting and stopping. */
#include <mmrec.h>

#include <errno.h>

#include "scenario.h"

static void lex(void)
{
    MMREC_FUNCTION();
}

static void tour(char **arguments)
{
    (void)arguments;
    MMREC_THREAD_NAME("front end");
    MMREC_SCOPE("parse");
    lex();
    MMREC_INSTANT("cache_miss");
    MMREC_VALUE("tokens", 42);
    char label[24];
    for (int i = 0; i < 2; i++) {
        snprintf(label, sizeof label, "pass %d", i);
        MMREC_SCOPE_DYNAMIC(label);
        MMREC_SCOPE_ARGS("read", "main.c", label);
        MMREC_SCOPE_NUMBER("line", -i);
        MMREC_COUNT("passes", 1);
    }
}

static void side_effects(char **arguments)
{
    (void)arguments;
    int evaluations = 0;
    MMREC_SCOPE_ARGS("scope", evaluations++ ? "again" : "once");
    MMREC_VALUE("value", evaluations++);
    MMREC_COUNT("count", evaluations++);
    printf("%d %d\n", evaluations, MMREC_ACTIVE());
}

static void extremes(char **arguments)
{
    (void)arguments;
    static const int64_t values[] = {0, -1, (1LL << 48) - 1, 1LL << 48, INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        MMREC_SCOPE_NUMBER("number", values[i]);
        MMREC_VALUE("value", values[i]);
    }
}

static void labels(char **arguments)
{
    for (; *arguments; arguments++) {
        MMREC_SCOPE_DYNAMIC(*arguments);
    }
    MMREC_SCOPE_DYNAMIC(NULL);
}

static void long_label(char **arguments)
{
    size_t characters = number(arguments[0]);
    char *label = calloc(characters + 1, 3);
    for (size_t i = 0; i < characters; i++)
        snprintf(label + 3 * i, 4, "\xe8\xaa\x9e");
    MMREC_SCOPE_DYNAMIC(label);
    free(label);
}

static void repeated_label(char **arguments)
{
    for (long i = number(arguments[0]); i > 0; i--) {
        MMREC_SCOPE_ARGS("a label that is looked up every time", i % 2 ? "odd" : "even");
    }
}

/* Each argument is a label, with itself as an argument, and then with every size of number. */
static void numbered_labels(char **arguments)
{
    for (; *arguments; arguments++) {
        {
            MMREC_SCOPE_ARGS(*arguments, *arguments);
        }
        for (int64_t value = INT64_MIN; value; value /= -1000) {
            MMREC_SCOPE_NUMBER(*arguments, value);
        }
    }
}

static void *bump(void *times)
{
    for (long i = *(long *)times; i > 0; i--)
        MMREC_COUNT("bumps", 1);
    return NULL;
}

static void counts(char **arguments)
{
    long times = number(arguments[1]);
    run_threads(number(arguments[0]), bump, &times);
}

static void many_counts(char **arguments)
{
    (void)arguments;
    static struct mmrec_site sites[600];
    for (int round = 0; round < 3; round++) {
        for (size_t i = 0; i < sizeof sites / sizeof *sites; i++) {
            sites[i].label = "site";
            mmrec_site_count(&sites[i], 2);
        }
    }
}

static void descend(long depth)
{
    MMREC_SCOPE("level");
    if (depth > 1)
        descend(depth - 1);
}

static void deep(char **arguments)
{
    descend(number(arguments[0]));
}

static void shared_site(void)
{
    MMREC_SCOPE("shared site");
    MMREC_COUNT("calls", 1);
}

static void sessions(char **arguments)
{
    (void)arguments;
    shared_site();
    REQUIRE(mmrec_stop() == 0 && mmrec_flush() == 0 && !mmrec_current_profiler());
    REQUIRE(mmrec_start("first/nested", NULL) == 0);
    REQUIRE(mmrec_start("ignored", NULL) == 0);
    {
        MMREC_SCOPE("across");
        shared_site();
        REQUIRE(mmrec_stop() == 0);
        shared_site();
        REQUIRE(mmrec_start("second", NULL) == 0);
        MMREC_INSTANT("moves the ids along");
        shared_site();
    }
    shared_site();
}

static void *record_and_wait(void *barrier)
{
    MMREC_INSTANT("other thread");
    pthread_barrier_wait(barrier);
    pause();
    return NULL;
}

static void flushed(char **arguments)
{
    static pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_detach(start_thread(record_and_wait, &barrier));
    pthread_barrier_wait(&barrier);
    for (int round = 0; round < 2; round++) {
        for (long i = number(arguments[0]); i > 0; i--)
            lex();
        REQUIRE(mmrec_flush() == 0);
    }
    _exit(0);
}

static void bad_start(char **arguments)
{
    char message[256];
    struct mmrec_options options = {
        .size = sizeof options, .error = message, .error_size = sizeof message};
    errno = EDOM;
    int error = mmrec_start(arguments[0], &options);
    REQUIRE(errno == EDOM && error < 0);
    lex();
    puts(message);
}

/* Prints the kernel's time on either side of each instant, over some pauses and busy stretches. */
static void clocks(char **arguments)
{
    (void)arguments;
    for (int i = 0; i < 400; i++) {
        long long before = monotonic_now();
        MMREC_INSTANT("tick");
        printf("%lld %lld\n", before, monotonic_now());
        if (i % 100 == 99)
            usleep(120000);
        while (monotonic_now() - before < i % 20 * 30000LL)
            continue;
    }
}

SCENARIOS(SCENARIO(tour), SCENARIO(side_effects), SCENARIO(extremes), SCENARIO(labels),
          SCENARIO(long_label), SCENARIO(repeated_label), SCENARIO(numbered_labels),
          SCENARIO(counts), SCENARIO(many_counts), SCENARIO(deep), SCENARIO(sessions),
          SCENARIO(flushed), SCENARIO(bad_start), SCENARIO(clocks))
