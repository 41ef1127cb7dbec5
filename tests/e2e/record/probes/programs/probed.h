/* Keeps the optimiser from inlining, cloning or merging the functions that the tests count. */
#ifndef PROBED_H
#define PROBED_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __clang__
#define PROBED __attribute__((noinline))
#else
#define PROBED __attribute__((noipa))
#endif

/* After a call, this also keeps it from becoming a tail call. */
static volatile int sink;

struct scenario {
    const char *name;
    void (*run)(void);
};

static inline int run_scenario(const struct scenario *scenarios, const char *name)
{
    for (; scenarios->name; scenarios++) {
        if (strcmp(scenarios->name, name) == 0) {
            scenarios->run();
            printf("%d\n", sink);
            return 0;
        }
    }
    return 2;
}

#endif
