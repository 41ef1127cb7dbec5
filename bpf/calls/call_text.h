/* The text of a probed event: its label, then its arguments, then its return values. */
#ifndef BPF_CALLS_CALL_TEXT_H
#define BPF_CALLS_CALL_TEXT_H

#include "bpf/sites/probe.h"

/* The label and the arguments that a site has captured, or NULL for the probe's label alone. Steps
 * over those captures. The caller frees the text. */
char *call_text_read(const struct site *site, const char **captured);

/* A text for each of `results`, the operands that follow a return's other captures. The caller
 * frees the list with g_strfreev. */
char **call_text_read_results(const GArray *results, const char *captured);

/* `text` with the probe's return values. `results` is NULL if the call was not seen to return. The
 * caller frees the new text. */
char *call_text_add_results(const struct probe *probe, const char *text, char *const *results);

#endif
