/* Where samples come from: perf events or, where the kernel refuses those, timers in the program.
 */
#ifndef TOOLS_RECORD_SAMPLER_TASKS_SAMPLE_SOURCE_H
#define TOOLS_RECORD_SAMPLER_TASKS_SAMPLE_SOURCE_H

#include <sys/types.h>

#include "tools/record/base/request.h"
#include "tools/record/sampler/tasks/tasks.h"

struct sample_source {
    const char *name; /* for the profile's metadata */
    /* Comes before the command is forked, so it may change the environment. NULL on failure. */
    void *(*create)(const struct record_request *request, GError **error);
    /* `process` is a child that has yet to exec the command or, if `is_running`, any process. */
    bool (*attach)(void *source, pid_t process, bool is_running, GError **error);

    /* The next six are for the sampler's thread. */
    /* Takes samples from now on. Before it, and after `stop`, the source still follows tasks. */
    void (*start)(void *source);
    /* Readable when `read` should not wait for the next tick; or -1. */
    int (*descriptor)(void *source);
    /* Passes on all that has happened up to `now`. A tick comes every few milliseconds. */
    void (*read)(void *source, struct tasks *tasks, uint64_t now, bool is_tick);
    /* After the last read, if the command has ended with this wait status. May be NULL. */
    void (*explain_end)(void *source, int status);
    /* After the last read, for a source that samples a counter: the events that it has counted. */
    uint64_t (*count_events)(void *source);
    /* Sampling ends for good, although processes may run on and outlive mmrec. */
    void (*stop)(void *source);

    void (*destroy)(void *source);
};

extern const struct sample_source perf_event_source;
extern const struct sample_source timer_source;

#endif
