/* Loads and unloads an instrumented plugin, twice, under a thread that has used it and lives on. */
#include <dlfcn.h>
#include <sys/wait.h>

#include "scenario.h"

static pthread_barrier_t barrier;
static const char *function = "work";

static void *use_plugin(void *plugin)
{
    void (*work)(void) = (void (*)(void))dlsym(plugin, function);
    REQUIRE(work);
    work();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return NULL;
}

int main(int count, char **arguments)
{
    REQUIRE(count >= 2);
    if (count > 2)
        function = arguments[2];
    pthread_barrier_init(&barrier, NULL, 2);
    for (int round = 0; round < 2; round++) {
        void *plugin = dlopen(arguments[1], RTLD_NOW);
        REQUIRE(plugin);
        pthread_t thread = start_thread(use_plugin, plugin);
        pthread_barrier_wait(&barrier);
        REQUIRE(dlclose(plugin) == 0);
        pthread_barrier_wait(&barrier);
        pthread_join(thread, NULL);
    }
    int status = 1;
    if (fork() == 0)
        _exit(0);
    wait(&status);
    /* A thread that was left behind would keep the process alive, or crash it. */
    if (count > 2 && !status)
        pthread_exit(NULL);
    return status;
}
