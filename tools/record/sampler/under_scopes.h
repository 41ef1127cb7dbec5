/* Puts each sample of a process under the scopes that were open on its thread. */
#ifndef TOOLS_RECORD_SAMPLER_UNDER_SCOPES_H
#define TOOLS_RECORD_SAMPLER_UNDER_SCOPES_H

#include "tools/record/sampler/sample_writer.h"

/* Replaces those of `profiles`, an array of struct sampled_profile, whose processes have recorded
 * scopes in wall time. A profile that cannot be replaced stays as it is. */
bool under_scopes_rewrite(const GArray *profiles, const struct session *session, GError **error);

#endif
