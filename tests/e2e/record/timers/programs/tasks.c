/* Ways to start threads, processes and code. Each spends its time in burn(). */
#include <dlfcn.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <threads.h>

#include "../../../programs/scenario.h"
#include "burn.h"

BURNER(burn)

/* Ends with its input. */
static void work(char **arguments)
{
    burn((int)number(arguments[0]));
    puts("worked");
    fflush(stdout);
    getchar();
}

static void *posix_thread(void *milliseconds)
{
    prctl(PR_SET_NAME, "worker");
    burn((int)(long)milliseconds);
    return NULL;
}

static int c11_thread(void *unused)
{
    burn(200);
    return unused ? 0 : 7;
}

static void threads(char **arguments)
{
    (void)arguments;
    thrd_t thread;
    int result;
    REQUIRE(thrd_create(&thread, c11_thread, NULL) == thrd_success);
    run_threads(2, posix_thread, (void *)200);
    REQUIRE(thrd_join(thread, &result) == thrd_success && result == 7);
}

static void short_threads(char **arguments)
{
    for (long i = number(arguments[0]); i > 0; i--)
        run_threads(1, posix_thread, (void *)(i > 1 ? 1L : 20L));
}

static void first_thread_exits(char **arguments)
{
    (void)arguments;
    start_thread(posix_thread, (void *)200);
    pthread_exit(NULL);
}

static void await(pid_t child)
{
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void forks(char **arguments)
{
    for (long i = number(arguments[0]); i > 0; i--) {
        pid_t child = fork();
        if (child == 0) {
            burn((int)number(arguments[1]));
            _exit(0);
        }
        await(child);
    }
}

static void spawns(char **command)
{
    pid_t child;
    REQUIRE(posix_spawnp(&child, command[0], NULL, NULL, command, environ) == 0);
    await(child);
    burn(100);
}

static void vforks(char **command)
{
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (child == 0) {
        execvp(command[0], command);
        _exit(1);
    }
    await(child);
    burn(100);
}

static void execs(char **command)
{
    burn(100);
    execvp(command[0], command);
    exit(1);
}

static int cloned(void *unused)
{
    burn(600);
    return unused != NULL;
}

static void clones(char **arguments)
{
    (void)arguments;
    static char stack[1 << 16] __attribute__((aligned(16)));
    burn(50);
    await(clone(cloned, stack + sizeof stack, SIGCHLD, NULL));
}

/* Takes pairs of a library and its function. Each library takes the addresses of the last. */
static void loads(char **arguments)
{
    for (; *arguments; arguments += 2) {
        void *library = dlopen(arguments[0], RTLD_NOW);
        REQUIRE(library);
        ((void (*)(int))dlsym(library, arguments[1]))(100);
        dlclose(library);
    }
}

/* Works before and after a line of input. */
static void lingers(char **arguments)
{
    burn(50);
    announce("ready");
    getchar();
    run_threads(1, posix_thread, (void *)number(arguments[0]));
    forks((char *[]){"1", "20"});
    announce("done");
}

static void crashes(char **arguments)
{
    (void)arguments;
    announce("ready");
    getchar();
    burn(200);
    raise(SIGKILL);
}

SCENARIOS(SCENARIO(work), SCENARIO(threads), SCENARIO(short_threads), SCENARIO(first_thread_exits),
          SCENARIO(forks), SCENARIO(spawns), SCENARIO(vforks), SCENARIO(execs), SCENARIO(clones),
          SCENARIO(loads), SCENARIO(lingers), SCENARIO(crashes))
