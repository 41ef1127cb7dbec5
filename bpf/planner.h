/* Knows every module that the recording has met. Each is analysed once, however many processes
 * map it, and its sites are made known to the kernel. */
#ifndef BPF_PLANNER_H
#define BPF_PLANNER_H

#include "bpf/kernel_side.h"
#include "bpf/probed_module.h"
#include "bpf/sites/probe_choice.h"

/* The probes that share a link. A probe cannot be taken out of a link, so adding or removing
 * one means making its shard's link anew. */
struct shard {
    struct probed_module *module;
    GPtrArray *probes;
};

struct planner {
    struct probe_choice choice;
    struct kernel_side *kernel; /* NULL for a dry run */
    GPtrArray *modules;
    GPtrArray *sites;        /* by number */
    GPtrArray *tally_shards; /* by tally, the shard of its probe */
    GPtrArray *shards;       /* all of them */
    GPtrArray *problems;     /* sentences on files that were left out */

    struct binary_cache *binaries; /* whose data are the modules */
    GPtrArray *entries;            /* of those, that have modules; the oldest first */
    uint32_t first_result;         /* the operands of rules_list_results(), or 0 */

    uint32_t operand_count;
};

bool planner_init(struct planner *planner, const struct probe_settings *settings, GError **error);
void planner_finish(struct planner *planner);

/* The module in the file that route leads to, and that its process knows as path. NULL if there
 * is no ELF file. */
struct probed_module *planner_open(struct planner *planner, const char *route, const char *path);
/* planner_open() for a path in mmrec's own mount namespace. */
struct probed_module *planner_open_path(struct planner *planner, const char *path);

/* Closes the files of modules that are not in a set, if they have been deleted or are many. Their
 * probes can be linked no more. */
void planner_close_unused(struct planner *planner, GHashTable *used);

/* Sets module->probes to those that the user has chosen, unless that has been done. */
void planner_choose(struct planner *planner, struct probed_module *module);

/* The next two take over probes. A learned one is removed if it is hot, and is one of
 * module->probes. Its result is the shard to link anew, or NULL if the probe was refused. */
struct shard *planner_add_learned(struct planner *planner, struct probed_module *module,
                                  struct probe *probe);
/* Helpers get a shard of their own. One on a return address is removed if it is hot. */
struct shard *planner_add_helpers(struct planner *planner, struct probed_module *module,
                                  struct probe *const *probes, size_t count);

bool planner_is_hot(const struct planner *planner, const struct probe *probe);

/* NULL if the hit has no site, or if the kernel has refused another site of its probe. */
const struct site *planner_find_site(const struct planner *planner, const struct hit *hit);

#endif
