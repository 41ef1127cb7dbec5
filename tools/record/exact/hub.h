/* mmrec's end of the tool's links: a thread that answers the hub, and one for each process. */
#ifndef TOOLS_RECORD_EXACT_HUB_H
#define TOOLS_RECORD_EXACT_HUB_H

#include "decoder/base/error.h"
#include "tools/record/exact/process_tree.h"

struct hub {
    int socket;
    int inherited; /* the other end, for the command */
    struct run *run;
    GThread *listener;
    GString *log; /* the start of what Valgrind has said */

    GMutex lock;
    GCond changed;
    GList *links; /* those that are being read */
    bool is_deserted;
};

bool hub_init(struct hub *hub, GError **error);

/* Starts to serve, once the command has been forked. */
void hub_open(struct hub *hub, struct run *run);

/* Gives processes that outlive the command a moment to end, and lets the others go. When it
 * returns, every process has been added to the run. */
void hub_close(struct hub *hub);

void hub_finish(struct hub *hub);

#endif
