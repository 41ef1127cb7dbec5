/* The memory in which the command's processes leave word of what kept them from recording. */
#ifndef TOOLS_RECORD_SERVICE_BOARD_H
#define TOOLS_RECORD_SERVICE_BOARD_H

#include "tools/record/base/engine.h"

struct board;

/* NULL where there is no shared memory. The other functions accept that. */
struct board *board_create(uint64_t id);
void board_destroy(struct board *board);

/* The budget that the processes share. It lasts as long as the board. */
struct mmrec_budget *board_budget(struct board *board);

/* Names the system call of libmmrec's for which a seccomp filter has killed a process, and notes
 * in the recording the processes that could open no profile. Returns false if there are any. */
bool board_report(const struct board *board, const struct session *session);

#endif
