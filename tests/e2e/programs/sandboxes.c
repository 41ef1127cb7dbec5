/* Hosts that shut themselves in, or that outlive mmrec. */
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "work.h"

static long steps = 100000;

/* Enough for the pool to grow, and for a lane of a new thread. */
static void work(void)
{
    take_steps(0, steps);
    run_threads(1, take_steps_in_thread, &steps);
}

static void await_success(pid_t child)
{
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void confine(char **ways)
{
    for (; *ways; ways++) {
        if (strcmp(*ways, "chroot") == 0)
            REQUIRE(mkdir("jail", 0777) == 0 && chroot("jail") == 0 && chdir("/") == 0);
        else if (strcmp(*ways, "setuid") == 0)
            REQUIRE(setgroups(0, NULL) == 0 && setgid(65534) == 0 && setuid(65534) == 0);
        else if (strcmp(*ways, "user") == 0)
            REQUIRE(unshare(CLONE_NEWUSER) == 0);
        else if (strcmp(*ways, "network") == 0)
            REQUIRE(unshare(CLONE_NEWNET) == 0);
        else
            for (int file = 3; file < 2000; file++)
                close(file);
    }
}

static void confines_itself(char **ways)
{
    MMREC_INSTANT("before");
    confine(ways);
    work();
}

static void confines_child(char **ways)
{
    take_steps(0, 10);
    pid_t child = fork();
    if (child) {
        await_success(child);
        return;
    }
    confine(ways);
    work();
}

static void looks_at_itself(char **arguments)
{
    (void)arguments;
    take_steps(0, steps);
    printf("%ld %ld\n", status_field("Threads:"), count_descriptors());
}

static void await_input(void)
{
    announce("waiting");
    getchar();
}

static void pauses(char **arguments)
{
    (void)arguments;
    take_steps(0, steps);
    await_input();
    /* Several times the pool. */
    take_steps(steps, 10 * steps);
    run_threads(1, take_steps_in_thread, &steps);
    await_input();
}

/* The parent ends once the child has a profile, and the child goes on when it is told to. */
static void leaves_daemon(char **ways)
{
    int ends[2];
    char byte;
    REQUIRE(pipe(ends) == 0);
    if (fork()) {
        close(ends[1]);
        REQUIRE(read(ends[0], &byte, 1) == 0);
        return;
    }
    take_steps(0, steps);
    confine(ways);
    close(ends[1]);
    await_input();
    take_steps(steps, steps);
    run_threads(1, take_steps_in_thread, &steps);
}

static void allow_only(char **numbers)
{
    struct sock_filter filter[2000] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short length = 1;
    for (; *numbers; numbers++) {
        filter[length++] =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number(*numbers), 0, 1);
        filter[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    }
    filter[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){length, filter}) == 0);
}

/* This runs before libmmrec's constructors. */
static void filter_early(int count, char **arguments)
{
    if (count > 1 && strcmp(arguments[1], "starts_filtered") == 0)
        allow_only(arguments + 2);
}
__attribute__((used, section(".preinit_array"))) static __typeof__(filter_early) *early =
    filter_early;

static void starts_filtered(char **arguments)
{
    (void)arguments;
    take_steps(0, steps);
    MMREC_COUNT("count", 1);
    MMREC_THREAD_NAME("name");
    REQUIRE(mmrec_flush() == 0);
    pid_t child = fork();
    if (child) {
        int status;
        REQUIRE(waitpid(child, &status, 0) == child);
        exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
    }
    take_steps(0, 10);
}

static void filters_itself(char **numbers)
{
    allow_only(numbers);
    starts_filtered(numbers);
}

/* The child has this many descriptors to spare at its first event. */
static void crowds_child(char **arguments)
{
    pid_t child = fork();
    if (child) {
        await_success(child);
        return;
    }
    rlim_t limit = 3 + (rlim_t)number(arguments[0]);
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit, limit}) == 0);
    errno = 0;
    MMREC_INSTANT("first");
    REQUIRE(fcntl(STDIN_FILENO, F_GETFD) == 0);
}

/* The child's first event comes when it is told to, and after the parent has ended. */
static void leaves_idle_child(char **arguments)
{
    (void)arguments;
    if (fork())
        return;
    await_input();
    take_steps(0, 7);
}

/* A daemon's own child cannot record, after mmrec has ended. */
static void leaves_parent_of_confined(char **ways)
{
    if (fork())
        return;
    await_input();
    confines_child(ways);
}

static void writes_last(char **arguments)
{
    static char result[1 << 20];
    take_steps(0, number(arguments[0]));
    int file = open("result", O_WRONLY | O_CREAT, 0666);
    for (long left = number(arguments[1]); left; left--)
        REQUIRE(write(file, result, sizeof result) == sizeof result);
}

SCENARIOS(SCENARIO(confines_itself), SCENARIO(confines_child), SCENARIO(looks_at_itself),
          SCENARIO(pauses), SCENARIO(leaves_daemon), SCENARIO(starts_filtered),
          SCENARIO(filters_itself), SCENARIO(crowds_child), SCENARIO(leaves_idle_child),
          SCENARIO(leaves_parent_of_confined), SCENARIO(writes_last))
