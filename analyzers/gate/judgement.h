/* Holds some runs of one benchmark against its baseline, and judges each label and each total. */
#ifndef ANALYZERS_GATE_JUDGEMENT_H
#define ANALYZERS_GATE_JUDGEMENT_H

#include "analyzers/compare/comparison.h"
#include "analyzers/gate/baseline.h"
#include "analyzers/text/table.h"

enum status {
    STATUS_REGRESSED,
    STATUS_IMPROVED,
    STATUS_NEW,
    STATUS_GONE,
    STATUS_NOISY, /* beyond its limit, but within its noise or not so in every run */
    STATUS_SMALL, /* under the floor, so it could double and pass */
    STATUS_OK,
    STATUS_COUNT
};

/* The judgement of one label's self cost, or of one total. */
struct finding {
    struct row_look look;
    const char *benchmark; /* or NULL */
    const char *program;   /* NULL for the total of all */
    const char *label;     /* NULL for a total */
    enum presence presence;
    enum status status;
    const char *status_name;
    uint64_t before;
    uint64_t after;
    uint64_t allowed; /* growth */
    uint64_t noise;
    uint64_t count_before;
    uint64_t count_after;
    const char *path; /* of the stack in which a label that moved costs most; or NULL */
};

static inline bool finding_has_moved(const struct finding *finding)
{
    return finding->before != finding->after || finding->presence != PRESENCE_BOTH;
}

static inline struct finding *finding_at(const GArray *findings, unsigned index)
{
    return &g_array_index(findings, struct finding, index);
}

struct judgement {
    const char *name;           /* of the benchmark, or NULL */
    struct benchmark *baseline; /* NULL if there is none that the runs can be compared with */
    struct run *runs;           /* borrowed */
    size_t run_count;
    /* Like the first, but with longer paths and more variables, to show what those cost; or NULL.
     */
    const struct run *padded;
    bool has_own_runs; /* the gate ran the command */
    bool updates;      /* the runs become the baseline */
    char *locale;      /* as in struct benchmark */
    uint64_t ignored;  /* labels */
    char *refusal;     /* why it is not comparable, or NULL */

    /* judgement_make() sets these. */
    struct run median;
    struct limit limit; /* for what has no rule */
    uint64_t leeway;    /* for a start by another path, or with more variables */
    GArray *labels;     /* of struct finding: regressions first, then by impact */
    GArray *totals;     /* likewise: that of all, then each program's if there are several */
    bool has_regressed;

    /* blame.h sets these. */
    GArray *functions; /* of struct function_change, the one to blame first */
    char *variation;   /* sentences on how and why the runs differ, or NULL */
};

struct judgement *judgement_create(const char *name);
void judgement_destroy(struct judgement *judgement);

/* May be called again when there are more runs. */
bool judgement_make(struct judgement *judgement, struct policy *policy, GError **error);

/* Whether the runs' paths or variables differ in size from the baseline's. */
bool judgement_has_other_start(const struct judgement *judgement);
/* Whether the runs differ in a total or a label. */
bool judgement_runs_differ(const struct judgement *judgement);
/* The first label that regressed, or else the first such total, or else NULL. */
const struct finding *judgement_find_worst(const struct judgement *judgement);

/* Puts the regressions first, and otherwise keeps the order. */
void findings_sort(GArray *findings);

#endif
