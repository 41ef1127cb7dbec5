/* The gate's stored file: the costs to hold, what they were counted with, and the policy.
 * docs/ci.md has the format. Every later release must read each version that was ever written. */
#ifndef ANALYZERS_GATE_BASELINE_H
#define ANALYZERS_GATE_BASELINE_H

#include "analyzers/gate/policy.h"
#include "analyzers/text/writer.h"

/* Fills an empty run, whose name is the file's, and an empty policy. */
bool baseline_read(struct run *run, struct policy *policy, GError **error);

/* `run` is the median of `runs` runs. The policy is complete. */
void baseline_write(struct writer *writer, const struct run *run, size_t runs,
                    const struct policy *policy);

#endif
