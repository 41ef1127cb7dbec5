/* Works, installs a filter that kills for any system call but write and exit, and works on. */
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "../../../../../recorder/timers/raw_calls.h"
#include "../../../programs/scenario.h"
#include "burn.h"

#define ALLOW(call) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define DENIAL(call)                                                           \
    {                                                                          \
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)), \
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),                   \
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),               \
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)                       \
    }

BURNER(burn)

static struct sock_filter filter[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
    ALLOW(SYS_write),
    ALLOW(SYS_exit_group),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
};
static struct sock_fprog program = {sizeof filter / sizeof *filter, filter};

static void prepare(void)
{
    burn(100);
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
}

static void work_on(void)
{
    for (int i = 0; i < 500; i++)
        spin();
    REQUIRE(write(STDOUT_FILENO, "alive\n", 6) == 6);
}

static void by_prctl(char **arguments)
{
    (void)arguments;
    prepare();
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
    work_on();
}

static void install_without_libc(const struct sock_fprog *rules)
{
    prepare();
    REQUIRE(KERNEL(seccomp, SECCOMP_SET_MODE_FILTER, 0, rules) == 0);
    for (int i = 0; i < 100000; i++) /* until a timer's signal comes */
        spin();
}

static void by_instruction(char **arguments)
{
    (void)arguments;
    install_without_libc(&program);
}

static void forbids_sigreturn(char **arguments)
{
    (void)arguments;
    struct sock_filter denial[] = DENIAL(SYS_rt_sigreturn);
    install_without_libc(&(struct sock_fprog){4, denial});
}

static void strictly(char **arguments)
{
    (void)arguments;
    prepare();
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    work_on();
    syscall(SYS_exit, 0);
}

static atomic_int spinner_count;

static void *spin_for_ever(void *unused)
{
    for (spinner_count++;;)
        spin();
    return unused;
}

static void in_all_threads(char **arguments)
{
    (void)arguments;
    for (int i = 0; i < 3; i++)
        start_thread(spin_for_ever, NULL);
    while (spinner_count < 3)
        usleep(1000);
    prepare();
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) ==
            0);
    work_on();
}

static void by_libseccomp(char **arguments)
{
    (void)arguments;
    void *library = dlopen("libseccomp.so.2", RTLD_NOW);
    REQUIRE(library);
    void *(*init)(unsigned) = dlsym(library, "seccomp_init");
    int (*add)(void *, unsigned, int, unsigned, ...) = dlsym(library, "seccomp_rule_add");
    int (*load)(void *) = dlsym(library, "seccomp_load");
    void *context = init(SECCOMP_RET_KILL_PROCESS);
    add(context, SECCOMP_RET_ALLOW, SYS_write, 0);
    add(context, SECCOMP_RET_ALLOW, SYS_exit_group, 0);
    prepare();
    REQUIRE(load(context) == 0);
    work_on();
}

/* Asks whether the kernel has seccomp, and installs nothing. */
static void probes(char **arguments)
{
    (void)arguments;
    printf("%d\n", prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL));
    printf("%ld\n", syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL));
    burn(200);
}

/* Kills only for a call that the object needs, and runs a command. */
static void launches(char **command)
{
    struct sock_filter denial[] = DENIAL(SYS_socket);
    char *settings = getenv("MMREC_TIMERS");
    if (settings) /* so that the object's note in the environment does not reach the command */
        setenv("MMREC_TIMERS", settings, 1);
    prepare();
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, denial}) == 0);
    execvp(command[0], command);
    exit(1);
}

SCENARIOS(SCENARIO(by_prctl), SCENARIO(strictly), SCENARIO(in_all_threads), SCENARIO(by_libseccomp),
          SCENARIO(probes), SCENARIO(launches), SCENARIO(by_instruction),
          SCENARIO(forbids_sigreturn))
