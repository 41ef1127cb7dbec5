/* The user's globs and value requests, applied to the functions and markers of each file. */
#ifndef BPF_SITES_RULES_H
#define BPF_SITES_RULES_H

#include "bpf/sites/probe.h"
#include "bpf/sites/settings.h"
#include "bpf/sites/usdt.h"

struct rules;

struct rules *rules_create(const struct probe_settings *settings, GError **error);
void rules_destroy(struct rules *rules);

/* The label of a function that a glob asks for, or NULL. A glob that starts with a star does not
 * reach into a language's runtime library. */
const char *rules_match_function(struct rules *rules, struct function *function, bool is_runtime);
bool rules_exclude(struct rules *rules, struct function *function);
bool rules_want_instant(struct rules *rules, struct function *function);

/* The operands of the return values that any rule asks for. A function may end in another's code,
 * so all of them are read at every return. */
const GArray *rules_list_results(const struct rules *rules);
/* Sets which of those are the probe's. */
void rules_choose_results(struct rules *rules, struct function *function, bool has_label,
                          struct probe *probe);

/* Both set the captures of a site. */
void rules_capture_function(struct rules *rules, struct function *function, struct site *site);
void rules_capture_marker(struct rules *rules, const struct usdt_marker *marker,
                          const struct binary *binary, struct site *site);

struct marker_use {
    uint16_t roles; /* 0 if it is not wanted */
    unsigned pair;
};
struct marker_use rules_match_marker(struct rules *rules, const char *name);

/* Whether any glob of functions or markers has matched. */
bool rules_have_matched(const struct rules *rules);
/* Appends a sentence for each glob that has matched nothing. */
void rules_explain_unmatched(const struct rules *rules, GPtrArray *sentences);

#endif
