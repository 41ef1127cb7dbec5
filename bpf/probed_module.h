/* An executable or library that some process has mapped, and what kind of file it is. */
#ifndef BPF_PROBED_MODULE_H
#define BPF_PROBED_MODULE_H

#include "bpf/sites/probe.h"

struct probed_module {
    struct binary *binary;
    char *name; /* without its folder */
    uint64_t size;
    char **needed;
    bool is_runtime; /* libc and its like */
    bool is_shell;   /* or a build tool: it forks all the time, and its children do the work */
    bool uses_mmrec;
    bool uses_leak_checker; /* which has to trace its own process */
    const char *refusal;    /* why nothing in it may be probed, or NULL */
    GPtrArray *helpers;     /* probes that serve the collector, not the user */

    /* The planner fills these in when a process first needs them. */
    GPtrArray *probes;
    GPtrArray *shards;
    struct shard *loader, *unwinding;
};

/* The binary must outlive the module. */
struct probed_module *probed_module_create(struct binary *binary);
void probed_module_destroy(struct probed_module *module);

/* Whether the module is the program or one of its own libraries, rather than one of the system's.
 * Nothing belongs to a shell. */
bool probed_module_belongs_to(const struct probed_module *module,
                              const struct probed_module *program);

#endif
