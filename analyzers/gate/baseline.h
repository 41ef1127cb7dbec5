/* The gate's stored file: the costs to hold, what they were counted with, and the policy.
 * mmprof-check(7) has the format. Later releases must read each version that was ever written. */
#ifndef ANALYZERS_GATE_BASELINE_H
#define ANALYZERS_GATE_BASELINE_H

#include "analyzers/gate/policy.h"
#include "analyzers/text/writer.h"

struct benchmark {
    char *name;            /* or NULL */
    struct run run;        /* the costs to hold */
    uint64_t runs;         /* of which those are the median */
    char *locale;          /* the command's LANG, which is empty if it had none; NULL if unknown */
    struct run *recording; /* that `run` is taken from, or NULL */
    const struct run *update; /* to write in place of `run`, or NULL */
};

struct baseline {
    const char *path;
    bool is_recording; /* its benchmarks are then added as they are needed */
    struct policy policy;
    GPtrArray *benchmarks; /* by name */
};

void baseline_init(struct baseline *baseline, const char *path);
void baseline_finish(struct baseline *baseline);

/* A baseline that `may_be_missing` may also be an empty file. */
bool baseline_read(struct baseline *baseline, bool may_be_missing, GError **error);
/* Its policy has a threshold. */
void baseline_write(struct writer *writer, const struct baseline *baseline);

/* `name` may be NULL. */
struct benchmark *baseline_find(const struct baseline *baseline, const char *name);
struct benchmark *baseline_add(struct baseline *baseline, const char *name);

#endif
