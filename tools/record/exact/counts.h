/* Turns a process's ledgers into the counts of its profile: solves each context's counters for the
 * runs of its blocks, and adds those up by line. */
#ifndef TOOLS_RECORD_EXACT_COUNTS_H
#define TOOLS_RECORD_EXACT_COUNTS_H

#include "recorder/offline/builder.h"
#include "tools/record/exact/code_names.h"
#include "tools/record/exact/ledgers.h"

/* `process` is as for code_names_find(). */
void counts_write(struct builder *builder, const struct ledgers *ledgers, struct code_names *names,
                  uint32_t process);

#endif
