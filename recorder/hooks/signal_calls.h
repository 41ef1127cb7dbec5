/* The calls of a signal handler that found its thread inside the recorder. Their events wait in
 * the lane's deferred list, and nothing that the interrupted code is using is touched. */
#ifndef MMREC_HOOKS_SIGNAL_CALLS_H
#define MMREC_HOOKS_SIGNAL_CALLS_H

#include "recorder/hooks/call_stack.h"

void mmrec_interrupting_begin(struct mmrec_lane *lane, uintptr_t function);
void mmrec_interrupting_end(struct mmrec_lane *lane, uintptr_t function);

/* Counts as lost all but the outermost few, which a jump out of the handler has left. */
void mmrec_interrupting_abandon(struct mmrec_lane *lane, uint32_t kept);

#endif
