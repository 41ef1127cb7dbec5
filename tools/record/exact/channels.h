/* mmrec's ends of the counted processes' channels, each with a thread that answers its calls.
 * counters/exact/records.h has the protocol. */
#ifndef TOOLS_RECORD_EXACT_CHANNELS_H
#define TOOLS_RECORD_EXACT_CHANNELS_H

#include "decoder/base/error.h"
#include "tools/record/exact/profile_writer.h"

struct channels {
    /* The caller fills in these three before channels_open(). */
    struct destination *destination;
    struct function_tables *files;
    struct profile_writer *writer;

    int first;     /* mmrec's end of the command's channel, until that is served */
    int inherited; /* the other end */
    GMutex lock;
    GCond changed;
    GList *served; /* of struct channel */
    bool is_closing;
};

bool channels_init(struct channels *channels, GError **error);

/* Starts to serve, once the command has been forked. */
void channels_open(struct channels *channels);

/* Gives processes that outlive the command a moment to end, and disconnects those that do not. On
 * return, the writer has been given every process. */
void channels_close(struct channels *channels);

void channels_finish(struct channels *channels);

#endif
