/* Keeps an image's links in step with its modules, and with the functions that are dropped. */
#ifndef BPF_LINKER_H
#define BPF_LINKER_H

#include "bpf/traced_process.h"

struct linker {
    struct planner *planner;
    GThreadPool *closer;
    uint32_t last_serial;
};

/* Makes the links that the image lacks, and closes those of files that it has unmapped. Returns
 * whether it made any for the user's probes. */
bool linker_link(struct linker *linker, struct image *image);

/* Replaces a shard's link, if the image has one, by one without the functions that were dropped. */
void linker_relink(struct linker *linker, struct image *image, struct shard *shard);

void linker_unlink(struct linker *linker, struct image *image);

#endif
