/* Runs commands under mmrec, each time with the same input and with its output out of the way. */
#ifndef TOOLS_MMPROF_CHECK_RUNNER_H
#define TOOLS_MMPROF_CHECK_RUNNER_H

#include <signal.h>
#include <sys/types.h>

#include "tools/mmprof/check/recipe.h"

enum {
    ENDING_SIGNAL_COUNT = 4
};

/* What of a run's output is passed on. */
enum telling {
    TELL_NOTHING,
    TELL_FAILURE, /* its last lines, if the command fails */
    TELL_ALL,     /* that, or else mmrec's warnings */
};

/* Only one may exist at a time, since it handles signals. */
struct runner {
    const char *prepare; /* a shell command, or NULL */
    char *mmrec;
    char *scratch; /* the folder of the recordings */
    unsigned recordings;
    int input; /* that every run gets, or -1 */
    off_t input_start;
    int idle_input;      /* the write end of `input`, while that stands in for a silent pipe */
    int64_t last_second; /* in which the latest run ended */
    struct sigaction replaced[ENDING_SIGNAL_COUNT];
};

/* Needs runner_finish() even if it fails. */
bool runner_init(struct runner *runner, const char *prepare, GError **error);
/* Deletes the recordings in `scratch`. If a signal ended a run, it then ends this process. */
void runner_finish(struct runner *runner);

/* The name of a new folder for a recording. The caller frees it. */
char *runner_name_folder(struct runner *runner);
/* So that a program which seeds itself by time() gets another seed. */
void runner_await_next_second(const struct runner *runner);
/* Fails with ERROR_NOT_COMPARABLE if the command does. */
bool runner_record(struct runner *runner, const struct recipe *recipe, const char *folder,
                   enum telling telling, GError **error);

#endif
