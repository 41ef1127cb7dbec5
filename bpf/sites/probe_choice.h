/* Decides which functions and markers of a file are probed, and finds their sites. */
#ifndef BPF_SITES_PROBE_CHOICE_H
#define BPF_SITES_PROBE_CHOICE_H

#include "bpf/sites/function_list.h"
#include "bpf/sites/rules.h"

struct probe_choice {
    const struct probe_settings *settings;
    struct rules *rules;
    struct function_list *list; /* or NULL */
    bool is_automatic;
};

bool probe_choice_init(struct probe_choice *choice, const struct probe_settings *settings,
                       GError **error);
void probe_choice_finish(struct probe_choice *choice);

/* The probes of a file, functions by rising address, refused ones included. The caller frees the
 * array, and the probes with it. */
GPtrArray *probe_choice_make_probes(struct probe_choice *choice, const struct binary *binary,
                                    bool is_runtime);

/* Appends a sentence for each thing that was asked for and never found. */
void probe_choice_explain_unmatched(const struct probe_choice *choice, GPtrArray *sentences);

#endif
