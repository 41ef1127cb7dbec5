/* Keeps an image's links in step with its modules, and with the probes that come and go. */
#ifndef BPF_LINKER_H
#define BPF_LINKER_H

#include <linux/bpf.h>

#include "bpf/process_image.h"

/* Linux 6.6 added it, so older headers lack its name. */
#define ATTACH_UPROBE_MULTI ((enum bpf_attach_type)48)

struct linker {
    struct planner *planner;
    GThreadPool *closer;
    uint32_t last_serial;
    unsigned shard_links; /* how many have been made */
};

/* Makes the links that the image lacks, and closes those of files that it has unmapped. Returns
 * whether any link was made for the user's probes. */
bool linker_link(struct linker *linker, struct process_image *image);

/* Gives the image a link with the probes that a shard has now, in place of any earlier one. */
void linker_link_shard(struct linker *linker, struct process_image *image, struct shard *shard);

void linker_unlink(struct linker *linker, struct process_image *image);

/* Whether the kernel has uprobe_multi, in a version that sees all threads of a process. */
bool linker_has_uprobe_multi(void);

/* Closing a link removes its probes at once, and then waits for tens of milliseconds. A closer
 * closes links on many threads, whose waits overlap. */
GThreadPool *linker_start_closer(void);
/* Waits until every link is closed. */
void linker_finish_closer(GThreadPool *closer);

#endif
