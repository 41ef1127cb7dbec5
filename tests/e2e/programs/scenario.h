/* A test program is a list of scenarios. Its first argument picks one, which gets the rest. */
#ifndef TESTS_SCENARIO_H
#define TESTS_SCENARIO_H

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct scenario {
    const char *name;
    void (*run)(char **arguments);
};

#define REQUIRE(condition) require(!!(condition), #condition, __LINE__)

static inline void require(int holds, const char *condition, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s does not hold\n", line, condition);
        _exit(99);
    }
}

static inline long number(const char *argument)
{
    REQUIRE(argument);
    return strtol(argument, NULL, 10);
}

static inline long long monotonic_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Tells the test that the program has reached the point that it waits for. */
static inline void announce(const char *line)
{
    puts(line);
    fflush(stdout);
}

static inline pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, run, argument) == 0);
    return thread;
}

static inline void run_threads(long count, void *(*run)(void *), void *argument)
{
    pthread_t *threads = (pthread_t *)calloc(count, sizeof *threads);
    for (long i = 0; i < count; i++)
        threads[i] = start_thread(run, argument);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

/* The list ends with a NULL name. */
static inline int run_scenario(const struct scenario *scenarios, char **arguments)
{
    while (scenarios->name && (!arguments[1] || strcmp(scenarios->name, arguments[1]) != 0))
        scenarios++;
    REQUIRE(scenarios->name);
    scenarios->run(arguments + 2);
    return 0;
}

#define SCENARIOS(...)                                                          \
    int main(int count, char **arguments)                                       \
    {                                                                           \
        static const struct scenario scenarios[] = {__VA_ARGS__, {NULL, NULL}}; \
        (void)count;                                                            \
        return run_scenario(scenarios, arguments);                              \
    }

#define SCENARIO(function)  \
    {                       \
#function, function \
    }

#endif
