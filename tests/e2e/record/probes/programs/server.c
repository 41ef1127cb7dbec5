/* A server for the tests of long runs. It obeys lines of "VERB NUMBER", and answers each. */
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "probed.h"

PROBED void p_leaf(void)
{
    sink++;
}

PROBED void p_mark(int id)
{
    sink += id;
}

PROBED void p_stall(int milliseconds)
{
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L}, NULL);
    sink++;
}

PROBED int p_request(int id, int milliseconds)
{
    p_leaf();
    p_mark(id);
    if (milliseconds)
        p_stall(milliseconds);
    p_leaf();
    return id % 3;
}

static int next_id;

static void request(int count)
{
    while (count--)
        sink += p_request(next_id++, 0);
}

PROBED void p_recurse(int depth)
{
    if (depth > 1)
        p_recurse(depth - 1);
    sink++;
}

static void *work(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    request(10);
    return unused;
}

static void run_threads(int count)
{
    for (pthread_t thread; count--; pthread_join(thread, NULL))
        pthread_create(&thread, NULL, work, NULL);
}

PROBED void p_serve(void)
{
    char verb[16];
    for (int number; puts("ready"), fflush(stdout), scanf("%15s %d", verb, &number) == 2;) {
        if (strcmp(verb, "requests") == 0)
            request(number);
        else if (strcmp(verb, "slow") == 0)
            sink += p_request(next_id++, number);
        else if (strcmp(verb, "threads") == 0)
            run_threads(number);
        else if (strcmp(verb, "recurse") == 0)
            p_recurse(number);
    }
}

int main(void)
{
    p_serve();
    return 0;
}
