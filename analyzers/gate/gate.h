/* The regression gate: holds the median of some runs against a baseline, and judges each label and
 * each total. */
#ifndef ANALYZERS_GATE_GATE_H
#define ANALYZERS_GATE_GATE_H

#include "analyzers/compare/comparison.h"
#include "analyzers/gate/policy.h"
#include "analyzers/text/table.h"

enum verdict {
    VERDICT_PASS,
    VERDICT_REGRESSION,
    VERDICT_NOT_COMPARABLE,
    VERDICT_UPDATED,
};

enum status {
    STATUS_REGRESSED,
    STATUS_IMPROVED,
    STATUS_NEW,
    STATUS_GONE,
    STATUS_NOISY, /* beyond its limit, but within its noise */
    STATUS_OK,
    STATUS_COUNT
};

/* The judgement of one label's self cost, or of one total. */
struct finding {
    struct row_look look;
    const char *program; /* NULL for the total of all */
    const char *label;   /* NULL for a total */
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

/* A gate must not move in memory. */
struct gate {
    struct run baseline; /* its name is the file's */
    bool has_baseline;
    struct policy policy;
    struct run median;
    size_t run_count;
    uint64_t ignored; /* labels */

    enum verdict verdict;
    const char *refusal; /* why the verdict is "not comparable" */
    GArray *labels;      /* of struct finding: regressions first, then by impact */
    GArray *totals;      /* likewise: that of all, then each program's if there are several */
    uint64_t counts[STATUS_COUNT]; /* of the labels */
};

void gate_init(struct gate *gate, const char *baseline_path);
void gate_finish(struct gate *gate);

/* A baseline that `may_be_missing` may also be an empty file. */
bool gate_read_baseline(struct gate *gate, bool may_be_missing, GError **error);

struct gate_options {
    bool updates;         /* the runs become the baseline, whatever they cost */
    bool migrates;        /* even if they were counted in another way */
    struct policy policy; /* overrides the baseline's */
};

/* Takes the ignored labels out of the runs, which must outlive the gate's findings. */
bool gate_judge(struct gate *gate, struct run *runs, size_t count,
                const struct gate_options *options, GError **error);
/* Gives the verdict "not comparable". */
void gate_refuse(struct gate *gate, const char *reason);

#endif
