/* Knows every module that the recording has met. Each is analysed once, however many processes
 * map it, and its sites are made known to the kernel. */
#ifndef BPF_PLANNER_H
#define BPF_PLANNER_H

#include "bpf/kernel_side.h"
#include "bpf/probed_module.h"
#include "bpf/sites/probe_choice.h"

/* The probes that share a link. A probe cannot be taken out of a link, so dropping a function
 * means making its shard's link anew. */
struct shard {
    struct probed_module *module;
    GPtrArray *probes;
};

struct planner {
    struct probe_choice choice;
    struct kernel_side *kernel; /* NULL for a dry run */
    GPtrArray *modules;
    GPtrArray *sites;        /* by number */
    GPtrArray *tally_shards; /* by tally, arrays of the shards that count toward it */
    GPtrArray *problems;     /* sentences on files that were left out */

    struct binary_cache *binaries; /* whose data are the modules */
    GHashTable *tallies_by_label;
    uint32_t operand_count;
};

bool planner_init(struct planner *planner, const struct probe_settings *settings, GError **error);
void planner_finish(struct planner *planner);

/* The module in the file that route leads to, and that its process knows as path. NULL if there
 * is no ELF file. */
struct probed_module *planner_open(struct planner *planner, const char *route, const char *path);
/* planner_open() for a path in mmrec's own mount namespace. */
struct probed_module *planner_open_path(struct planner *planner, const char *path);

/* Sets module->probes, if a process of this program should have them, and says whether so. */
bool planner_choose(struct planner *planner, struct probed_module *module,
                    const struct probed_module *program);

bool planner_has_dropped(const struct planner *planner, const struct probe *probe);

#endif
