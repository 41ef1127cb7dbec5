/* The loop that mmrec runs while it records with probes. */
#ifndef TOOLS_RECORD_SUPERVISOR_H
#define TOOLS_RECORD_SUPERVISOR_H

#include "bpf/collector.h"
#include "tools/record/command.h"

struct supervisor {
    struct collector *collector;
    pid_t child;     /* or 0 when attached */
    int end_of_life; /* a pidfd when attached, or -1 */
    double duration; /* or 0 */

    sigset_t awaited;
    int signals;
    int status;
    bool is_over;
    bool is_child_stopped;
    int stop_signal; /* that mmrec got, and has yet to obey */
    bool has_passed_stop;
};

/* Blocks signals, so call it before any thread is started. */
bool supervisor_init(struct supervisor *supervisor, GError **error);

/* Serves the collector until the command or the recording ends, and stops it. Returns the
 * command's wait status. */
int supervisor_run(struct supervisor *supervisor);

#endif
