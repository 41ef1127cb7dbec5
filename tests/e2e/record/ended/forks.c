/* forks COUNT [_exit]: a server that forks for each request, and prints how many it has served. If
 * there is a folder "copies", each child links its profile there. SIGTERM ends the server early. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef WITHOUT_SCOPES
#define MMREC_DISABLE
#endif
#include "mmrec.h"

enum {
    SLOW_REQUEST = 77
};

static volatile sig_atomic_t is_stopped;

__attribute__((noinline)) void p_descend(int depth)
{
    MMREC_SCOPE("descend");
    if (depth)
        p_descend(depth - 1);
}

static void *work(void *unused)
{
    MMREC_THREAD_NAME("worker");
    p_descend(1);
    return unused;
}

static void link_profile(void)
{
    char from[64], to[64];
    snprintf(from, sizeof from, "out/forks-%d.mm_profdata", getpid());
    snprintf(to, sizeof to, "copies/forks-%d.mm_profdata", getpid());
    if (access("copies", F_OK) == 0 && link(from, to) != 0)
        abort();
}

__attribute__((noinline)) void p_request(int number, int leaves_early)
{
    MMREC_SCOPE_NUMBER("request", number);
    p_descend(number % 4);
    MMREC_INSTANT("tick");
    MMREC_VALUE("level", number - 5);
    MMREC_COUNT("bytes", number);
    link_profile();
    pthread_t thread;
    if (number % 10 == 0 && pthread_create(&thread, NULL, work, NULL) == 0)
        pthread_join(thread, NULL);
    if (number == SLOW_REQUEST)
        usleep(300000);
    if (leaves_early)
        _exit(0);
}

static void stop(int signal)
{
    is_stopped = signal;
}

int main(int count, char **arguments)
{
    signal(SIGTERM, stop);
    int served = 0;
    for (int status; served < atoi(arguments[1]) && !is_stopped; served++) {
        if (fork() == 0) {
            p_request(served, count > 2);
            exit(0);
        }
        if (wait(&status) < 0 || status != 0)
            return 1;
    }
    printf("%d\n", served);
    return 0;
}
