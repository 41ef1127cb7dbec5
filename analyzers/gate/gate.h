/* The regression gate: takes the runs of one or more benchmarks, decides whether they can be
 * compared with the baseline and whether more are needed, and comes to one verdict. */
#ifndef ANALYZERS_GATE_GATE_H
#define ANALYZERS_GATE_GATE_H

#include "analyzers/gate/judgement.h"

enum verdict {
    VERDICT_PASS,
    VERDICT_REGRESSION,
    VERDICT_NOT_COMPARABLE,
    VERDICT_UPDATED,
};

enum {
    GATE_MOST_RUNS = 10 /* that gate_wants_another_run() asks for */
};

struct gate_options {
    bool updates;  /* the runs become the baseline, whatever they cost */
    bool migrates; /* even if they were counted in another way */
    /* A bit for each enum condition that an update may change without `migrates`. */
    unsigned changed_conditions;
    const char *environment;   /* or NULL */
    struct policy policy;      /* overrides the baseline's */
    struct cost_choice choice; /* for a baseline that is a recording */
    size_t top;                /* of the labels, functions and lines that people are shown */
};

/* A gate must not move in memory. */
struct gate {
    const struct gate_options *options;
    struct baseline baseline;
    bool has_policy; /* the options have been applied to the baseline's */
    GPtrArray *judgements;

    /* gate_conclude() sets the rest. */
    enum verdict verdict;
    const struct judgement *first; /* that was not refused; or NULL */
    const char *refusal;           /* the first, or NULL */
    GArray *labels;                /* of struct finding, from all judgements: regressions first */
    GArray *totals;
    uint64_t counts[STATUS_COUNT]; /* of the labels */
};

/* Needs gate_finish() even if it fails. */
bool gate_open(struct gate *gate, const char *baseline_path, const struct gate_options *options,
               GError **error);
void gate_finish(struct gate *gate);

/* Starts to judge a benchmark, whose name may be NULL, or fails if the baseline lacks it. `runs`
 * must outlive the gate's findings. */
struct judgement *gate_add_benchmark(struct gate *gate, const char *name, struct run *runs,
                                     GError **error);
/* Takes the next of the judgement's runs, which run_read() has filled. */
bool gate_admit_run(struct gate *gate, struct judgement *judgement, GError **error);
/* Likewise, the judgement's padded run. False if it is not like the first. */
bool gate_admit_padded_run(struct gate *gate, struct judgement *judgement, struct run *run);
/* Judges the runs so far. */
bool gate_judge(struct gate *gate, struct judgement *judgement, GError **error);
/* After gate_judge(). */
bool gate_wants_another_run(const struct gate *gate, const struct judgement *judgement);
/* Makes a benchmark "not comparable". */
void gate_refuse(struct judgement *judgement, const char *reason);

/* Gives the verdict. After an update, gate->baseline is ready to be written. */
bool gate_conclude(struct gate *gate, GError **error);

static inline struct judgement *gate_judgement(const struct gate *gate, unsigned index)
{
    return gate->judgements->pdata[index];
}

#endif
