/* A program that prints what the system answers, for comparison with a native run. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "scenario.h"

static void show(long result)
{
    puts(result < 0 ? strerror(errno) : "done");
}

static void show_file_limit(void)
{
    struct rlimit limit;
    REQUIRE(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    printf("%lu %lu\n", limit.rlim_cur, limit.rlim_max);
}

/* Each two arguments are a soft and a hard limit. */
static void file_limits(char **arguments)
{
    show_file_limit();
    for (; *arguments; arguments += 2) {
        struct rlimit limit = {number(arguments[0]), number(arguments[1])};
        show(setrlimit(RLIMIT_NOFILE, &limit));
        show_file_limit();
        int count = 0;
        while (open("/dev/null", O_RDONLY) >= 0)
            count++;
        printf("%d %s\n", count, strerror(errno));
        while (count)
            close(STDERR_FILENO + count--);
    }
}

/* Sets the limit on the stack, and uses some of it. */
static void stack_limit(char **arguments)
{
    struct rlimit limit;
    REQUIRE(getrlimit(RLIMIT_STACK, &limit) == 0);
    limit.rlim_cur = number(arguments[0]);
    REQUIRE(setrlimit(RLIMIT_STACK, &limit) == 0);
    for (long used = 0; used < number(arguments[1]); used += 4096)
        *(volatile char *)__builtin_alloca(4096) = 1;
}

static void spawn(char **arguments)
{
    for (; *arguments; arguments++) {
        pid_t child;
        int status = -1;
        int error = posix_spawn(&child, *arguments, NULL, NULL, (char *[]){"x", NULL}, environ);
        if (!error)
            waitpid(child, &status, 0);
        printf("%s %d\n", strerror(error), status);
    }
}

/* Gives a number of arguments of one length to a program. */
static void long_arguments(char **arguments)
{
    long count = number(arguments[1]), length = number(arguments[2]);
    char *word = memset(calloc(length + 1, 1), 'x', length);
    char **words = calloc(count + 1, sizeof *words);
    for (long i = 0; i < count; i++)
        words[i] = word;
    show(execv(arguments[0], words));
    free(words);
    free(word);
}

static void new_root(char **arguments)
{
    REQUIRE(chroot(".") == 0);
    show(execv(arguments[0], arguments));
}

static void newer_calls(char **arguments)
{
    (void)arguments;
    const unsigned long long how[3] = {O_RDONLY};
    show(syscall(SYS_pidfd_open, getpid(), 0));
    show(syscall(SYS_openat2, AT_FDCWD, "/dev/null", how, sizeof how));
}

static int pipe_ends[2];

static void *write_to_pipe(void *unused)
{
    REQUIRE(write(pipe_ends[1], "x", 1) == 1);
    return unused;
}

/* Waits in the ring for what only another thread can do. */
static void ring(char **arguments)
{
    (void)arguments;
    struct io_uring_params sizes = {0};
    int ring = (int)syscall(SYS_io_uring_setup, 1, &sizes);
    show(ring);
    if (ring < 0)
        return;
    const int access = PROT_READ | PROT_WRITE;
    char *queue = mmap(NULL, sizes.sq_off.array + sizeof(int), access, MAP_SHARED, ring, 0);
    struct io_uring_sqe *entry =
        mmap(NULL, sizeof *entry, access, MAP_SHARED, ring, IORING_OFF_SQES);
    REQUIRE(queue != MAP_FAILED && entry != MAP_FAILED && pipe(pipe_ends) == 0);
    *entry =
        (struct io_uring_sqe){.opcode = IORING_OP_POLL_ADD, .fd = pipe_ends[0], .poll_events = 1};
    memcpy(queue + sizes.sq_off.tail, &(unsigned){1}, sizeof(unsigned));
    pthread_t thread = start_thread(write_to_pipe, NULL);
    show(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0));
    pthread_join(thread, NULL);
}

static char task_path[64];
static sem_t has_path;

static void *name_task(void *unused)
{
    snprintf(task_path, sizeof task_path, "/proc/self/task/%ld", syscall(SYS_gettid));
    sem_post(&has_path);
    return unused;
}

static void try_join(char **arguments)
{
    (void)arguments;
    sem_init(&has_path, 0, 0);
    pthread_t thread = start_thread(name_task, NULL);
    sem_wait(&has_path);
    while (access(task_path, F_OK) == 0)
        continue;
    puts(strerror(pthread_tryjoin_np(thread, NULL)));
}

static void *do_nothing(void *unused)
{
    return unused;
}

static void last_exit(char **arguments)
{
    (void)arguments;
    pthread_detach(start_thread(do_nothing, NULL));
    usleep(100000);
    syscall(SYS_exit, 0);
}

static void *post(void *semaphore)
{
    sem_post(semaphore);
    return NULL;
}

/* Starts detached threads one after another, as a user who may have few tasks. */
static void task_limit(char **arguments)
{
    (void)arguments;
    static sem_t has_run;
    sem_init(&has_run, 0, 0);
    if (setuid(1000000 + getpid()) != 0)
        return;
    REQUIRE(setrlimit(RLIMIT_NPROC, &(struct rlimit){40, 40}) == 0);
    for (int i = 0; i < 100; i++) {
        pthread_detach(start_thread(post, &has_run));
        sem_wait(&has_run);
        poll(NULL, 0, 1);
    }
    show(0);
}

/* Reserves a number of ranges of one size, and then uses 4 MiB of stack. */
static void reserve(char **arguments)
{
    for (long i = 0; i < number(arguments[0]); i++)
        if (mmap(NULL, number(arguments[1]), i % 2 ? PROT_NONE : PROT_READ,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED)
            show(-1);
    for (int i = 0; i < 1024; i++)
        *(volatile char *)__builtin_alloca(4096) = 1;
}

static sem_t is_busy;

static void *stay_busy(void *how)
{
    for (;; sem_post(&is_busy)) {
        pid_t child = -1;
        if (!strcmp(how, "dlopen"))
            dlclose(dlopen("libm.so.6", RTLD_NOW));
        else if (!strcmp(how, "spawn"))
            posix_spawn(&child, "/dev/null", NULL, NULL, (char *[]){"x", NULL}, environ);
        else if (!(child = fork()))
            _exit(0);
        if (child > 0)
            waitpid(child, NULL, 0);
    }
    return NULL;
}

/* Runs a command while another thread is busy in the way that the first argument names. */
static void busy_exec(char **arguments)
{
    sem_init(&is_busy, 0, 0);
    start_thread(stay_busy, arguments[0]);
    for (int i = 0; i < 3; i++)
        sem_wait(&is_busy);
    show(execv(arguments[1], arguments + 1));
}

static int outlive_parent(void *unused)
{
    (void)unused;
    const pid_t parent = getppid();
    sem_post(&is_busy);
    while (getppid() == parent)
        usleep(1000);
    return execlp("echo", "echo", "orphan", NULL);
}

static void *start_orphan(void *unused)
{
    static _Alignas(16) char stack[1 << 16];
    clone(outlive_parent, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
    return unused;
}

static void vfork_orphan(char **arguments)
{
    (void)arguments;
    sem_init(&is_busy, 1, 0);
    start_thread(start_orphan, NULL);
    sem_wait(&is_busy);
}

static volatile sig_atomic_t alarms;

static void count_alarm(int number)
{
    (void)number;
    alarms++;
}

static void cleared_handlers(char **arguments)
{
    (void)arguments;
    struct clone_args how = {.flags = CLONE_CLEAR_SIGHAND, .exit_signal = SIGCHLD};
    int status = -1;
    if (syscall(SYS_clone3, &how, sizeof how) == 0) {
        signal(SIGALRM, count_alarm);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
        while (alarms < 50)
            continue;
        _exit(0);
    }
    wait(&status);
    printf("%d\n", status);
}

static void shared_code(char **arguments)
{
    (void)arguments;
    const int segment = shmget(IPC_PRIVATE, 4096, 0700);
    union {
        void *bytes;
        int (*run)(void);
    } code = {shmat(segment, NULL, SHM_EXEC)};
    shmctl(segment, IPC_RMID, NULL);
    if (code.bytes == MAP_FAILED) {
        show(-1);
        return;
    }
    memcpy(code.bytes, "\xB8\7\0\0\0\xC3", 6); /* mov $7, %eax; ret */
    printf("%d\n", code.run());
}

static void show_own_file(char **arguments)
{
    char path[4096] = "", start[4] = "";
    struct stat status;
    const int folder = open("/proc/self", O_PATH), file = open("/proc/self/exe", O_RDONLY);
    REQUIRE(readlinkat(folder, "exe", path, sizeof path - 1) > 0 && read(file, start, 4) == 4);
    REQUIRE(stat("/proc/thread-self/exe", &status) == 0 && access("/proc/self/exe", X_OK) == 0);
    printf("%s %.3s %d %ld\n", strrchr(path, '/'), start + 1,
           status.st_size == lseek(file, 0, SEEK_END), (long)status.st_nlink);
    fflush(stdout);
    if (*arguments)
        show(execl("/proc/self/exe", "again", "show_own_file", NULL));
}

/* Renames its file "copy" and deletes that, with every other descriptor closed or replaced. */
static void lose_own_file(char **arguments)
{
    (void)arguments;
    syscall(SYS_close_range, 3, ~0U, 0);
    for (int descriptor = 3; descriptor < 4100; descriptor++)
        close(dup2(STDIN_FILENO, descriptor));
    REQUIRE(rename("copy", "renamed") == 0);
    show_own_file((char *[]){NULL});
    REQUIRE(unlink("renamed") == 0);
    show_own_file((char *[]){"again"});
}

static void run_from_memory(char **arguments)
{
    (void)arguments;
    const int memory = memfd_create("image", MFD_CLOEXEC);
    REQUIRE(sendfile(memory, open("/proc/self/exe", O_RDONLY), NULL, 1 << 30) > 0);
    show(fexecve(memory, (char *[]){"image", "show_own_file", "again", NULL}, environ));
}

/* The translator makes the program's munmap with its lock held. */
static int die_in_munmap(void *unused)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_munmap, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
    return munmap(unused, 4096);
}

/* The argument has more flags for clone. */
static void killed_child(char **arguments)
{
    static _Alignas(16) char stack[1 << 16];
    int status;
    REQUIRE(prctl(PR_SET_DUMPABLE, 0) == 0);
    clone(die_in_munmap, stack + sizeof stack, CLONE_VM | SIGCHLD | (int)number(arguments[0]),
          NULL);
    REQUIRE(wait(&status) > 0);
    printf("%d\n", WTERMSIG(status));
}

SCENARIOS(SCENARIO(killed_child), SCENARIO(show_own_file), SCENARIO(lose_own_file),
          SCENARIO(run_from_memory), SCENARIO(task_limit), SCENARIO(last_exit), SCENARIO(reserve),
          SCENARIO(busy_exec), SCENARIO(vfork_orphan), SCENARIO(cleared_handlers),
          SCENARIO(shared_code), SCENARIO(file_limits), SCENARIO(stack_limit), SCENARIO(spawn),
          SCENARIO(long_arguments), SCENARIO(new_root), SCENARIO(newer_calls), SCENARIO(ring),
          SCENARIO(try_join))
