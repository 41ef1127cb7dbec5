/* An abstract socket on which a thread of mmrec's answers the command's processes. */
#ifndef TOOLS_RECORD_BASE_LISTENER_H
#define TOOLS_RECORD_BASE_LISTENER_H

#include <glib.h>
#include <sys/socket.h>

/* Returns a descriptor, or -1 with errno set. */
int listener_open(const char *name, int type);

/* The thread takes no signals: those are for the one that waits for the command. */
GThread *listener_start_thread(GThreadFunc run, void *context, GError **error);

/* Makes the thread's accept() fail, and joins the thread. `listener` may be -1, and `thread`
 * NULL. */
void listener_close(int listener, GThread *thread);

#endif
