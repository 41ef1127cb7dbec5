/* Probes the addresses that tail callees return to, as the kernel finds them on the stack. */
#ifndef BPF_RETURN_SITES_H
#define BPF_RETURN_SITES_H

#include "bpf/linker.h"

/* Acts on a NOTICE_TAIL_CALL. `module` holds its return address at `address`, or is NULL if that
 * may not be probed. */
void return_sites_place(struct linker *linker, struct process_image *image,
                        const struct notice *notice, struct probed_module *module,
                        uint64_t address);

bool return_sites_are_at(const struct process_image *image, uint64_t return_address);

/* Makes the kernel ask again for the addresses whose links have gone with their library. */
void return_sites_forget_unlinked(const struct planner *planner, struct process_image *image);

#endif
