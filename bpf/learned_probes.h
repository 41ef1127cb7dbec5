/* Probes the functions that samples show to run long, in every process of their program. No thread
 * is held for these probes, so they go only where that does no harm. */
#ifndef BPF_LEARNED_PROBES_H
#define BPF_LEARNED_PROBES_H

#include "bpf/linker.h"

/* Whether a module that the image has mapped may get probes. */
bool learned_probes_suit(const struct process_image *image, const struct probed_module *module);

/* Plans a probe for the function at an address of a module, unless that has been tried. Returns the
 * shard to link anew in each image of the program, or NULL. */
struct shard *learned_probes_add(struct planner *planner, struct process_image *image,
                                 struct probed_module *module, uint64_t address);

/* Gives the image the links of its program that it lacks. `shard`, or NULL, has changed. */
void learned_probes_link(struct linker *linker, struct process_image *image, struct shard *shard);

/* The probe that the image has on the function at an address of a module, or NULL. */
const struct probe *learned_probes_find(const struct planner *planner,
                                        const struct process_image *image,
                                        const struct probed_module *module, uint64_t address);

/* Reads the image's mappings, and removes its probes if it should have none. */
void learned_probes_review(struct linker *linker, struct process_image *image);

#endif
