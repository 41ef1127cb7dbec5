/* Decides which functions and markers of a file are probed, and finds their sites. */
#ifndef BPF_SITES_PROBE_CHOICE_H
#define BPF_SITES_PROBE_CHOICE_H

#include "bpf/sites/function_list.h"
#include "bpf/sites/rules.h"

struct probe_choice {
    const struct probe_settings *settings;
    struct rules *rules;
    struct function_list *list; /* or NULL */
    bool is_learned;            /* the user named nothing */
    bool has_listed;            /* a function of the list was found */
};

bool probe_choice_init(struct probe_choice *choice, const struct probe_settings *settings,
                       GError **error);
void probe_choice_finish(struct probe_choice *choice);

/* The probes of a file, functions by rising address, refused ones included. The caller frees the
 * array, and the probes with it. */
GPtrArray *probe_choice_make_probes(struct probe_choice *choice, const struct binary *binary,
                                    bool is_runtime);

/* The probe of a function that the samples show to run long, or NULL if it is excluded. */
struct probe *probe_choice_make_learned(struct probe_choice *choice, const struct binary *binary,
                                        const struct functions *functions,
                                        struct function *function);

/* Whether anything that was asked for has been found. */
bool probe_choice_has_matched(const struct probe_choice *choice);
/* Appends a sentence for each thing that was asked for and never found. */
void probe_choice_explain_unmatched(const struct probe_choice *choice, GPtrArray *sentences);

#endif
