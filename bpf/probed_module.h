/* An executable or library that some process has mapped, and what kind of file it is. */
#ifndef BPF_PROBED_MODULE_H
#define BPF_PROBED_MODULE_H

#include "bpf/sites/probe.h"

struct probed_module {
    struct binary *binary; /* NULL once planner_close_unused() has closed it */

    char *name; /* without its folder */
    char **needed;
    bool is_runtime; /* libc and its like */
    bool is_shell;   /* or a build tool: it forks all the time, and its children do the work */
    bool uses_mmrec;
    bool uses_leak_checker; /* which has to trace its own process */
    bool has_overwritten;   /* its file was another module, whose links may still be closing */
    bool checks_itself;     /* it hashes its own code in memory */
    const char *refusal;    /* why nothing in it may be probed, or NULL */
    GPtrArray *helpers;     /* probes that serve the collector, not the user */

    struct functions *functions; /* see probed_module_functions() */

    /* The planner fills these in when a process first needs them. */
    GPtrArray *probes;
    GPtrArray *shards;
    struct shard *loader, *unwinding;
    GHashTable *returns; /* by address, the shard of the probe on a return address, or NULL */

    /* For bpf/learned_probes.c. */
    GHashTable *learned;        /* by address, the probe of a long-running function, or NULL */
    GPtrArray *learned_modules; /* of a program: the modules in which its processes have probes */
    bool generates_code;        /* of a program: a process of it had anonymous executable memory */
};

/* The binary must outlive the module. */
struct probed_module *probed_module_create(struct binary *binary);
void probed_module_destroy(struct probed_module *module);

/* Reads them on first use. */
const struct functions *probed_module_functions(struct probed_module *module);

#endif
