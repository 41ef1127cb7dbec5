/* Work whose events can be checked one by one, and a look at the process's own resources. */
#ifndef TESTS_WORK_H
#define TESTS_WORK_H

#include <mmrec.h>

#include <dirent.h>
#include <errno.h>

#include "scenario.h"

/* Two events a step: "inner", and then "step" with its number, from 0. */
static inline void take_steps(long first, long count)
{
    for (long step = first; step < first + count; step++) {
        errno = EDOM;
        {
            MMREC_SCOPE_NUMBER("step", step);
            MMREC_SCOPE("inner");
        }
        REQUIRE(errno == EDOM);
    }
}

static inline void *take_steps_in_thread(void *count)
{
    take_steps(0, *(long *)count);
    return NULL;
}

/* A number from /proc/self/status, such as "Threads:". */
static inline long status_field(const char *name)
{
    FILE *status = fopen("/proc/self/status", "r");
    REQUIRE(status);
    long value = -1;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, name, strlen(name)) == 0)
            value = number(line + strlen(name));
    fclose(status);
    return value;
}

static inline long count_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    REQUIRE(folder);
    long count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

#endif
