/* Which profiles a visit reads. One recording may have profiles of intervals beside the sampler's,
 * even of the same process. Their costs do not add up, so a visit skips one sort, by the rules in
 * docs/reading.md. */
#ifndef DECODER_INPUT_CHOICE_H
#define DECODER_INPUT_CHOICE_H

#include "decoder/input/inputs.h"

/* Fills in inputs->survey, unless it is up to date. A file that cannot be read is left for the
 * visit to report. */
void choice_survey(struct inputs *inputs);

/* Whether a visit of the surveyed inputs reads this profile. */
bool choice_takes(const struct inputs *inputs, const struct profile *profile);

/* Whether a profile that is not taken makes the visit incomplete all the same: the default fell on
 * the samples only because these intervals are missing. */
bool choice_misses(const struct inputs *inputs, const struct profile *profile);

/* Whether a profile that is not taken is a process of the very run that the visit is about, so that
 * its flaws are the run's. */
bool choice_shares_flaws(const struct inputs *inputs, const struct profile *profile);

/* Whether a profile that is taken is the sampler's, in a visit that also reads intervals. */
bool choice_is_beside_intervals(const struct inputs *inputs, const struct profile *profile);

/* How many of several surveyed files a visit reads. Exact only below 2. */
unsigned choice_count_files(const struct inputs *inputs);

/* Fails if a profile that is taken lacks a part of the chosen costs. */
bool choice_check_profile(const struct profile *profile, GError **error);

/* Warns if profiles were left out that may not belong to the recording of the others. */
void choice_warn_of_skipped(struct inputs *inputs);

/* Always fails: for a visit that skipped every profile, of which `name` is the first. */
bool choice_explain_lack(const struct inputs *inputs, const char *name, GError **error);

#endif
