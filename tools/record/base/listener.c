#include "tools/record/base/listener.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "recorder/os/local_socket.h"

int listener_open(const char *name, int type)
{
    struct sockaddr_un address;
    const socklen_t size = mmrec_socket_address(&address, name);
    const int listener = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
    if (listener < 0 ||
        (bind(listener, (void *)&address, size) == 0 && listen(listener, SOMAXCONN) == 0))
        return listener;
    const int failure = errno;
    close(listener);
    errno = failure;
    return -1;
}

GThread *listener_start_thread(GThreadFunc run, void *context, GError **error)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &previous);
    GThread *thread = g_thread_try_new("listener", run, context, error);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return thread;
}

void listener_close(int listener, GThread *thread)
{
    if (thread) {
        shutdown(listener, SHUT_RDWR);
        g_thread_join(thread);
    }
    if (listener >= 0)
        close(listener);
}
