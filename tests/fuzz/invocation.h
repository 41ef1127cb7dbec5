/* Runs the mmprof command inside this process, hundreds of times sooner than exec would. */
#ifndef TESTS_FUZZ_INVOCATION_H
#define TESTS_FUZZ_INVOCATION_H

#include <glib.h>

struct invocation {
    int status;
    GString *output;
    GString *messages;
};

/* Runs mmprof with `words`, which end with NULL and do not start with its name. */
void invocation_run(struct invocation *invocation, char *const *words);
void invocation_finish(struct invocation *invocation);

/* Makes the file at `path` hold these bytes, or aborts. */
void save_bytes(const char *path, const void *bytes, size_t size);

#endif
