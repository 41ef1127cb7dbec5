/* Runs three threads at once. One of them ends inside its calls. */
#include <pthread.h>

#include "traced.h"

static pthread_barrier_t all_started;

WHOLE void t_quit(void)
{
    SCOPE();
    t_leaf();
    if (sink >= 0)
        pthread_exit(NULL);
}

WHOLE void *t_work(void *quits)
{
    SCOPE();
    pthread_barrier_wait(&all_started);
    t_leaf();
    if (quits)
        t_quit();
    sink++;
    return NULL;
}

WHOLE void t_spawn(void)
{
    SCOPE();
    pthread_t workers[3];
    pthread_barrier_init(&all_started, NULL, 3);
    for (int i = 0; i < 3; i++)
        pthread_create(&workers[i], NULL, t_work, i ? NULL : &all_started);
    for (int i = 0; i < 3; i++)
        pthread_join(workers[i], NULL);
    t_leaf();
    sink++;
}

int main(void)
{
    t_spawn();
    return finish();
}
