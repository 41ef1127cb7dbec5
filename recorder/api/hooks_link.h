/* Where mmrec has preloaded the function hooks, their object is the host of the process's profile.
 * A copy of libmmrec, shared or static, then passes its macros' events on, so that scopes and
 * functions nest in one profile. Such a copy has no lanes, so its quick paths never run. */
#ifndef MMREC_API_HOOKS_LINK_H
#define MMREC_API_HOOKS_LINK_H

#include "recorder/mmrec.h"

/* Set by mmrec for a command that runs with the hooks. */
#define MMREC_HOOKS_VARIABLE "MMREC_HOOKS"

/* stack is MMREC_STACK_ADDRESS() of the function that the program called. */
struct mmrec_hooks_link {
    struct mmrec_scope (*scope_begin)(struct mmrec_site *site, uintptr_t stack);
    struct mmrec_scope (*scope_begin_texts)(const char *const *texts, size_t count,
                                            uintptr_t stack);
    struct mmrec_scope (*scope_begin_number)(const char *label, int64_t number, uintptr_t stack);
    void (*scope_end)(struct mmrec_scope scope);
    void (*site_instant)(struct mmrec_site *site);
    void (*site_value)(struct mmrec_site *site, int64_t value);
    void (*site_count)(struct mmrec_site *site, int64_t amount);
    void (*name_thread)(const char *name);
    int (*flush)(void);
};

/* The hooks' object exports this. NULL means that it is not recording. Programs keep their static
 * copies, so a change to the struct needs a new number. */
MMREC_API const struct mmrec_hooks_link *mmrec_offer_host_1(void);

/* Likewise, mmrec_snapshot() for the host's profile. */
MMREC_API int mmrec_host_snapshot_1(void);

/* NULL, unless this copy of the recorder has a host. */
extern const struct mmrec_hooks_link *mmrec_hooks_link __attribute__((visibility("hidden")));
extern int (*mmrec_hooks_snapshot)(void) __attribute__((visibility("hidden")));

#endif
