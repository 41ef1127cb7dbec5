/* Threads, children, libraries, waits and input, around one probed function. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probed.h"

static char **arguments;

PROBED void p_work(void)
{
    sink = sink * 3 % 1000 + 1;
}
PROBED void p_batch(int count)
{
    while (count--)
        p_work();
    sink++;
}
static void work(void)
{
    p_batch(atoi(arguments[2]));
}

static void *work_on_thread(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    p_batch(100);
    return unused;
}

static void run_threads(void *(*body)(void *), int count)
{
    pthread_t threads[4];
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, body, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}
static void use_threads(void)
{
    run_threads(work_on_thread, 4);
}

static void *exec_self(void *unused)
{
    execl(arguments[0], "reborn", "work", "4", (char *)NULL);
    return unused;
}

static void have_children(void)
{
    p_batch(1);
    if (fork() == 0) {
        p_batch(2);
        _exit(0);
    }
    wait(NULL);
    if (vfork() == 0) { /* NOLINT: following a vfork child is what this tests */
        p_batch(3);     /* NOLINT */
        _exit(0);
    }
    wait(NULL);
    run_threads(exec_self, 1);
}

static void *call_library(void)
{
    void *library = dlopen(arguments[2], RTLD_NOW);
    void (*function)(void);
    *(void **)&function = dlsym(library, "p_plugin");
    if (function)
        function();
    return library;
}
static void open_library(void)
{
    call_library();
}

/* Writes each later argument over the library, keeping its inode, and calls it. */
static void reload_library(void)
{
    static char bytes[1 << 16];
    for (char **version = arguments + 3; *version; version++) {
        int from = open(*version, O_RDONLY), to = creat(arguments[2], 0755);
        sink += write(to, bytes, (size_t)read(from, bytes, sizeof bytes)) > 0;
        close(from);
        close(to);
        dlclose(call_library());
    }
}

static void open_library_after_touching_self(void)
{
    utimensat(AT_FDCWD, arguments[0], (struct timespec[]){{.tv_sec = 1}, {.tv_sec = 1}}, 0);
    open_library();
    p_batch(1);
}

static void open_library_in_secret(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    open_library();
}

static void *outlive(void *leader)
{
    pthread_join(*(pthread_t *)leader, NULL);
    p_batch(1);
    return call_library();
}
static void end_main_thread(void)
{
    static pthread_t leader, other;
    leader = pthread_self();
    pthread_create(&other, NULL, outlive, &leader);
    pthread_exit(NULL);
}

static void open_library_with_signals_blocked(void)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    open_library();
    sigpending(&signals);
    sink = sigisemptyset(&signals);
}
static void open_library_when_told(void)
{
    printf("%d\n", getpid());
    fflush(stdout);
    getchar();
    open_library_with_signals_blocked();
}

static void note_stop(int number)
{
    (void)!write(STDOUT_FILENO, "stopping\n", strlen("stopping\n"));
    signal(number, SIG_DFL);
    raise(number);
}

static void serve(void)
{
    signal(SIGTSTP, note_stop);
    printf("%d\n", getpid());
    fflush(stdout);
    for (char line[64]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        p_batch(atoi(line));
        puts("done");
    }
}

PROBED void p_touch(int pages)
{
    volatile char *memory =
        mmap(NULL, pages * 4096L, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < pages; i++) {
        memory[i * 4096L] = 1;
        if (i % 16 == 0)
            usleep(1);
    }
}
static void *touch_on_thread(void *unused)
{
    p_touch(200);
    return unused;
}
static void touch(void)
{
    p_touch(1);
    run_threads(touch_on_thread, 4);
}

PROBED void p_nap(void)
{
    usleep(50000);
    sink++;
}

static void trace_child(void)
{
    int status;
    p_batch(2);
    if (fork() == 0)
        _exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0);
    wait(&status);
    sink = WEXITSTATUS(status);
}

int main(int count, char **words)
{
    static const struct scenario scenarios[] = {
        {"work", work},
        {"threads", use_threads},
        {"children", have_children},
        {"dlopen", open_library},
        {"dlopen-blocked", open_library_with_signals_blocked},
        {"dlopen-blocked-later", open_library_when_told},
        {"dlopen-touched", open_library_after_touching_self},
        {"dlopen-secret", open_library_in_secret},
        {"reload", reload_library},
        {"leaderless", end_main_thread},
        {"serve", serve},
        {"touch", touch},
        {"nap", p_nap},
        {"debug", trace_child},
        {NULL, NULL}};
    arguments = words;
    return count > 1 ? run_scenario(scenarios, words[1]) : 2;
}
