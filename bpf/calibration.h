/* Measures what a hit costs on this machine, by probing two functions of mmrec's own. */
#ifndef BPF_CALIBRATION_H
#define BPF_CALIBRATION_H

#include "bpf/hit_queue.h"
#include "bpf/linker.h"

/* Sets the cost of each enum trap_kind, in the unit of the hits' times. No other process may be
 * followed yet. False if the functions could not be probed. */
bool calibration_measure(struct linker *linker, struct hit_queue *queue, uint64_t *costs);

#endif
