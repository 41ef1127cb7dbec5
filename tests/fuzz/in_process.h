/* Runs the mmprof command inside this process, hundreds of times sooner than exec would. */
#ifndef TESTS_FUZZ_IN_PROCESS_H
#define TESTS_FUZZ_IN_PROCESS_H

#include <glib.h>

struct in_process {
    int status;
    GString *output;
    GString *messages;
};

/* Runs mmprof with `words`, which end with NULL and do not start with its name. */
void in_process_run(struct in_process *run, char *const *words);
void in_process_finish(struct in_process *run);

/* Makes the file at `path` hold these bytes, or aborts. */
void save_bytes(const char *path, const void *bytes, size_t size);

#endif
