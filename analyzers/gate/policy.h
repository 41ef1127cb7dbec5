/* How much a cost may grow before the gate calls it a regression. */
#ifndef ANALYZERS_GATE_POLICY_H
#define ANALYZERS_GATE_POLICY_H

#include "analyzers/compare/run.h"
#include "analyzers/text/json_writer.h"

#define PERCENTAGE_FORM(most) \
    "a percentage from 0 to " #most " with at most 7 decimals, such as 0.5% or 0.5"
#define THRESHOLD_FORM PERCENTAGE_FORM(1000)
#define THRESHOLD_PERCENT UINT64_C(10000000) /* 1%, as a threshold */

/* Growth passes if it is within the threshold or within the floor. A part that is not set comes
 * from the policy's limit, or from the defaults. */
struct limit {
    bool has_threshold;
    bool has_floor;
    uint64_t threshold; /* in billionths of the cost, so that no decimal is rounded */
    uint64_t floor;     /* in the unit */
};

struct rule {
    char *label;   /* a glob */
    char *program; /* a glob, or NULL for all */
    bool ignores;
    struct limit limit;
    bool has_matched;
};

struct policy {
    struct limit limit;
    GArray *rules; /* of struct rule. The last that matches holds. */
};

void policy_init(struct policy *policy);
void policy_finish(struct policy *policy);

/* Replaces any rule for the same globs. `program` may be NULL. */
void policy_add_rule(struct policy *policy, const char *label, const char *program, bool ignores,
                     struct limit limit);
/* The limits and rules in `changes` override the policy's. */
void policy_amend(struct policy *policy, const struct policy *changes);
/* Unsets the policy's limit and every rule's floor, for a change of counter: a limit that suited
 * one counter says nothing about another, and a floor is in the counter's unit. */
void policy_forget_counter(struct policy *policy);
/* The defaults for the run's counter. */
const struct limit *limit_default_of(const struct run *run);
/* `limit`, with the parts that it does not set taken from `fallback`. */
struct limit limit_complete(struct limit limit, const struct limit *fallback);

/* The last rule that matches, or NULL. */
const struct rule *policy_find_rule(struct policy *policy, const char *program, const char *label);
/* Takes the ignored labels out of a closed run and out of its totals, and likewise the ignored
 * functions of programs that have no intervals. Returns their number. */
uint64_t policy_drop_ignored(struct policy *policy, struct run *run);

/* The largest growth of `cost` that passes. */
uint64_t limit_allowance(const struct limit *limit, uint64_t cost);

/* Takes THRESHOLD_FORM. */
bool limit_parse_threshold(struct limit *limit, const char *text);
/* "0.5%". */
void text_add_threshold(GString *out, uint64_t threshold);
/* The member "threshold". */
void threshold_add_json(struct json_writer *json, uint64_t threshold);
/* The members "threshold" and "floor", where the limit sets them. */
void limit_add_json(struct json_writer *json, const struct limit *limit);

#endif
