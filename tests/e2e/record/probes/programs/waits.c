/* waits CALL SIGNAL: waits in CALL with no time limit. Another thread sends SIGNAL, which is
 * ignored unless it is SIGUSR1, and then ends the wait. Prints whether the call was interrupted. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

static int number, bell;
static volatile int has_returned;

static void ignore(int signal)
{
    (void)signal;
}

/* Returns once the main thread sleeps, with no signal pending. */
static void await_sleep(void)
{
    for (char status[4096] = ""; !has_returned && !(strstr(status, "State:\tS") &&
                                                    strstr(status, "ShdPnd:\t0000000000000000"));) {
        FILE *file = fopen("/proc/self/status", "r");
        status[fread(status, 1, sizeof status - 1, file)] = '\0';
        fclose(file);
    }
}

static void *disturb(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    await_sleep();
    kill(getpid(), number);
    await_sleep();
    eventfd_write(bell, 1);
    kill(getpid(), SIGUSR2);
    return unused;
}

__attribute__((noinline)) int p_wait(const char *call, const sigset_t *awaited)
{
    struct epoll_event event = {.events = EPOLLIN};
    const int epoll = epoll_create1(0);
    epoll_ctl(epoll, EPOLL_CTL_ADD, bell = eventfd(0, 0), &event);
    pthread_t thread;
    pthread_create(&thread, NULL, disturb, NULL);
    const int result = strcmp(call, "epoll_wait") == 0 ? epoll_wait(epoll, &event, 1, -1)
                       : strcmp(call, "epoll_pwait") == 0
                           ? epoll_pwait(epoll, &event, 1, -1, awaited)
                           : sigwaitinfo(awaited, NULL);
    const int is_interrupted = result < 0 && errno == EINTR;
    has_returned = 1;
    pthread_join(thread, NULL);
    return is_interrupted;
}

int main(int count, char **arguments)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGUSR2);
    sigprocmask(SIG_BLOCK, &awaited, NULL);
    signal(SIGHUP, SIG_IGN);
    signal(SIGUSR1, ignore);
    number = atoi(arguments[count - 1]);
    puts(p_wait(arguments[1], &awaited) ? "interrupted" : "undisturbed");
    return 0;
}
