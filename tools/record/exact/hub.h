/* mmrec's end of the Valgrind tool's sockets. One thread answers the hub, which is the socket that
 * all processes inherit. Each process then gets a link: a channel, shared memory and a thread. */
#ifndef TOOLS_RECORD_EXACT_HUB_H
#define TOOLS_RECORD_EXACT_HUB_H

#include "decoder/base/error.h"
#include "tools/record/exact/process_tree.h"

struct hub {
    int socket;
    int inherited; /* the other end, for the command */
    struct process_tree *tree;
    GThread *listener;
    GString *log; /* the start of what Valgrind has said */

    GMutex lock;
    GCond changed;
    GList *links; /* of struct tool_link, while they are read */
    bool is_deserted;
};

bool hub_init(struct hub *hub, GError **error);

/* Starts to serve, once the command has been forked. */
void hub_open(struct hub *hub, struct process_tree *tree);

/* Gives processes that outlive the command a moment to end, and disconnects those that do not. On
 * return, every process has been added to the run. */
void hub_close(struct hub *hub);

void hub_finish(struct hub *hub);

#endif
