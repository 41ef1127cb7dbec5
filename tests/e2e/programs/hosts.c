/* Hosts that fork, close descriptors, move, and give up privileges. */
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "refusals.h"
#include "work.h"

static void await_success(pid_t child)
{
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void *fork_inside_a_scope(void *way)
{
    pid_t child;
    {
        MMREC_SCOPE("around fork");
        /* The system call runs no atfork handlers. */
        child = strcmp(way, "raw") == 0 ? (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork();
        take_steps(0, child ? 100 : 20000);
    }
    if (!child) {
        REQUIRE(status_field("Threads:") == 1);
        exit(0);
    }
    await_success(child);
    printf("%d %d\n", getpid(), child);
    return NULL;
}

static void forks(char **arguments)
{
    MMREC_INSTANT("before");
    if (strcmp(arguments[0], "thread") == 0)
        run_threads(1, fork_inside_a_scope, arguments[0]);
    else
        fork_inside_a_scope(arguments[0]);
}

static void spawns(char **arguments)
{
    (void)arguments;
    MMREC_SCOPE("parent");
    for (int exits = 0; exits < 2; exits++) {
        pid_t child = fork();
        if (!child && exits)
            exit(0);
        if (!child)
            execlp("true", "true", NULL);
        await_success(child);
    }
    FILE *pipe = popen("true", "r");
    REQUIRE(pipe && pclose(pipe) == 0);
}

static void record_in_child(void)
{
    MMREC_INSTANT("atfork");
}

/* What is registered from .preinit_array runs in the child ahead of the recorder's handler. */
static void add_early_handler(int count, char **arguments)
{
    if (count > 1 && strcmp(arguments[1], "records_at_fork") == 0)
        pthread_atfork(NULL, NULL, record_in_child);
}
__attribute__((used, section(".preinit_array"))) static __typeof__(add_early_handler) *early =
    add_early_handler;

static void records_at_fork(char **arguments)
{
    pthread_atfork(NULL, NULL, record_in_child);
    REQUIRE(mmrec_start("out", NULL) == 0);
    forks(arguments);
}

static void inherited_handle(char **arguments)
{
    (void)arguments;
    struct mmrec_profiler *profiler;
    REQUIRE(mmrec_profiler_open(&profiler, "out.mm_profdata", NULL) == 0);
    mmrec_string text = mmrec_string_create(profiler, "parent");
    struct mmrec_event event = {text, text, MMREC_THIS_THREAD};
    pid_t child = fork();
    REQUIRE(mmrec_record_instant(profiler, &event, MMREC_NOW) == (child ? 0 : -EBADF));
    REQUIRE(mmrec_profiler_flush(profiler) == (child ? 0 : -EBADF));
    if (child)
        await_success(child);
    REQUIRE(mmrec_profiler_close(profiler) == (child ? 0 : -EBADF));
}

static void execs_itself(char **arguments)
{
    MMREC_SCOPE_DYNAMIC(arguments[0]);
    if (arguments[1])
        execl("/proc/self/exe", "hosts", "execs_itself", arguments[1], arguments[2], NULL);
}

static void daemonises(char **arguments)
{
    (void)arguments;
    MMREC_INSTANT("foreground");
    REQUIRE(daemon(0, 1) == 0);
    closefrom(3);
    take_steps(0, 20000);
}

/* While pages are being written, every number is closed and given to a file of the host's. */
static void reuses_descriptors(char **arguments)
{
    (void)arguments;
    REQUIRE(mkdir("elsewhere", 0777) == 0 && chdir("elsewhere") == 0);
    for (long round = 0; round < 200; round++) {
        closefrom(0);
        int own = open("own", O_RDWR | O_CREAT, 0666);
        for (int number = 1; number < 300; number++)
            dup2(own, number);
        take_steps(round * 500, 500);
    }
}

static void *start_many_threads(void *done)
{
    long steps = 500;
    run_threads(200, take_steps_in_thread, &steps);
    *(atomic_bool *)done = true;
    return NULL;
}

/* The same, while other threads start to record and fill pages. */
static void reuses_descriptors_meanwhile(char **arguments)
{
    (void)arguments;
    atomic_bool done = false;
    pthread_t thread = start_thread(start_many_threads, &done);
    while (!done) {
        closefrom(3);
        REQUIRE(lseek(open("own", O_RDWR | O_CREAT, 0666), 0, SEEK_END) == 0);
    }
    pthread_join(thread, NULL);
}

/* Prints how many descriptors the host can see that it did not have without recording. */
static void descriptors(char **arguments)
{
    (void)arguments;
    long before = count_descriptors();
    int ends[2];
    REQUIRE(pipe(ends) == 0 && mmrec_start("out", NULL) == 0);
    take_steps(0, 20000);
    close(ends[1]);
    REQUIRE(read(ends[0], &(char){0}, 1) == 0); /* nobody else holds the other end */
    close(ends[0]);
    printf("%ld\n", count_descriptors() - before);
}

static void *outlive_main(void *main_thread)
{
    pthread_join(*(pthread_t *)main_thread, NULL);
    take_steps(0, 20000);
    printf("printed at exit\n");
    return NULL;
}

static void main_exits_first(char **arguments)
{
    (void)arguments;
    static pthread_t main_thread;
    main_thread = pthread_self();
    MMREC_INSTANT("main");
    pthread_detach(start_thread(outlive_main, &main_thread));
    pthread_exit(NULL);
}

static void drops_privileges(char **arguments)
{
    if (arguments[0] && fork()) {
        wait(NULL);
        return;
    }
    MMREC_INSTANT("privileged");
    REQUIRE(setgid(65534) == 0 && setuid(65534) == 0);
    long steps = 50000;
    run_threads(2, take_steps_in_thread, &steps);
}

static void runs_out_of_descriptors(char **arguments)
{
    (void)arguments;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32});
    while (dup(0) >= 0)
        continue;
    long steps = 50000;
    run_threads(2, take_steps_in_thread, &steps);
    closefrom(3);
}

/* Prints what mmrec_stop returns. */
static void limits_file_size(char **arguments)
{
    take_steps(0, 1000);
    rlim_t limit = number(arguments[0]);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, limit});
    take_steps(1000, 99000);
    printf("%d\n", mmrec_stop());
}

static void enters_sandbox(char **arguments)
{
    long steps = number(arguments[1]);
    take_steps(0, steps / 2);
    refuse(arguments[0]);
    take_steps(steps / 2, steps / 2);
}

static void *wait_for_memory(void *barrier)
{
    pthread_barrier_wait(barrier);
    take_steps(0, 1000);
    pthread_barrier_wait(barrier);
    pthread_barrier_wait(barrier);
    take_steps(1000, 1000);
    return NULL;
}

static void runs_out_of_memory(char **arguments)
{
    (void)arguments;
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    take_steps(0, 1);
    pthread_t thread = start_thread(wait_for_memory, &barrier);
    struct rlimit plenty;
    getrlimit(RLIMIT_AS, &plenty);
    setrlimit(RLIMIT_AS, &(struct rlimit){1, plenty.rlim_max});
    pthread_barrier_wait(&barrier);
    take_steps(1, 99999);
    pthread_barrier_wait(&barrier);
    setrlimit(RLIMIT_AS, &plenty);
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
    printf("%d\n", mmrec_stop());
}

/* As setproctitle() does, it joins the arguments where they lie. */
static void sets_title(char **arguments)
{
    for (char *at = program_invocation_name; at < arguments[0]; at++)
        if (!*at)
            *at = ' ';
    prctl(PR_SET_NAME, program_invocation_short_name);
    const pid_t child = fork();
    MMREC_SCOPE("titled");
    if (!child)
        return;
    await_success(child);
    puts("titled");
    fflush(stdout);
    getchar();
}

SCENARIOS(SCENARIO(sets_title), SCENARIO(forks), SCENARIO(records_at_fork), SCENARIO(spawns),
          SCENARIO(inherited_handle), SCENARIO(execs_itself), SCENARIO(daemonises),
          SCENARIO(reuses_descriptors), SCENARIO(reuses_descriptors_meanwhile),
          SCENARIO(descriptors), SCENARIO(main_exits_first), SCENARIO(drops_privileges),
          SCENARIO(runs_out_of_descriptors), SCENARIO(limits_file_size), SCENARIO(enters_sandbox),
          SCENARIO(runs_out_of_memory))
