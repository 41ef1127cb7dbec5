/* The collector's BPF programs and maps, loaded into the kernel. */
#ifndef BPF_KERNEL_SIDE_H
#define BPF_KERNEL_SIDE_H

#include <sys/types.h>

#include "bpf/program/protocol.h"
#include "bpf/sites/settings.h"

struct kernel_side {
    struct bpf_object *object;
    int probe_program;
    bool has_multiple_links; /* uprobe_multi: one link holds any number of probes */
    int hits, notices;       /* the rings */
    int returns;             /* the map by struct return_key */

    /* Mapped, so the programs see each change at once. */
    volatile struct shared_state *state;
    struct site_rule *site_rules;
    struct operand *operands;
    volatile struct tally *tallies;

    GPtrArray *tracepoints;
    GArray *counters; /* descriptors */
};

/* The errors say what is missing, in words that follow "cannot probe functions: ". */
bool kernel_side_check_privileges(GError **error);
struct kernel_side *kernel_side_load(const struct probe_settings *settings, GError **error);
void kernel_side_unload(struct kernel_side *kernel);

/* Follows a process and all that it starts from now on. Returns its image; or 0, with errno
 * EEXIST if it is followed already. */
uint32_t kernel_side_follow(struct kernel_side *kernel, pid_t process);
/* The threads that the kernel has met stay followed. */
void kernel_side_unfollow(struct kernel_side *kernel, pid_t process);

/* How many of an image's events found the ring full. */
uint64_t kernel_side_count_lost(const struct kernel_side *kernel, uint32_t image);

#endif
