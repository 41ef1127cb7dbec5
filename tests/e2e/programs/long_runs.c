/* Programs that record more than is kept. Their clock can jump ahead, so that a scope is slow, or a
 * run is days old, whatever else the machine is doing. */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "work.h"

static _Atomic long seconds_ahead;
static int (*real_clock_gettime)(clockid_t, struct timespec *);

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *now)
{
    if (!real_clock_gettime)
        *(void **)&real_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
    int result = real_clock_gettime(clock, now);
    now->tv_sec += clock == CLOCK_MONOTONIC ? seconds_ahead : 0;
    return result;
}

/* The recorder asks the clock about once a millisecond. It would take a jump of under 5 s for a
 * change in the TSC's rate. */
static void jump(long seconds)
{
    seconds_ahead += seconds;
    usleep(3000);
}

static void handle_request(long id, long seconds)
{
    MMREC_SCOPE_NUMBER("handle_request", id);
    {
        MMREC_SCOPE("parse");
    }
    if (seconds) {
        MMREC_SCOPE_ARGS("stall", "disk");
        jump(seconds);
    }
}

/* COUNT SECONDS ID...: the requests with those ids stall that long. */
static void requests(char **arguments)
{
    MMREC_THREAD_NAME("server");
    MMREC_SCOPE("serve");
    char **slow = arguments + 2;
    for (long id = 0, next = *slow ? number(*slow) : -1, end = number(arguments[0]); id < end;
         id++) {
        handle_request(id, id == next ? number(arguments[1]) : 0);
        if (id == next && *++slow)
            next = number(*slow);
    }
    printf("%ld\n", status_field("VmHWM:"));
}

static void recurse(long depth)
{
    MMREC_SCOPE("recurse");
    if (depth > 1)
        recurse(depth - 1);
}

static void take_rounds(long count)
{
    for (long round = 0; round < count; round++) {
        MMREC_SCOPE_NUMBER("round", round);
        recurse(round % 3 + 1);
        MMREC_INSTANT("tick");
        MMREC_VALUE("level", round - 5);
        MMREC_COUNT("bytes", 2);
    }
}

static void *take_rounds_in_thread(void *count)
{
    MMREC_SCOPE("worker");
    take_rounds(*(long *)count);
    return NULL;
}

/* THREADS COUNT */
static void rounds(char **arguments)
{
    run_threads(number(arguments[0]), take_rounds_in_thread, &(long){number(arguments[1])});
}

/* THREADS COUNT */
static void threads_in_turn(char **arguments)
{
    for (long left = number(arguments[0]); left; left--)
        run_threads(1, take_rounds_in_thread, &(long){number(arguments[1])});
}

/* PROCESSES COUNT */
static void processes(char **arguments)
{
    for (long left = number(arguments[0]); left; left--) {
        if (fork() == 0) {
            take_rounds(number(arguments[1]));
            exit(0);
        }
        int status;
        REQUIRE(wait(&status) > 0 && status == 0);
    }
}

/* COUNT: that many rounds, and then scopes of 10 s, 20 s and so on to 1,000 s. */
static void durations(char **arguments)
{
    MMREC_SCOPE("outer");
    take_rounds(number(arguments[0]));
    for (long seconds = 10; seconds <= 1000; seconds += 10) {
        MMREC_SCOPE("timed");
        jump(seconds);
    }
}

/* COUNT LABELS */
static void labels(char **arguments)
{
    take_rounds(number(arguments[0]));
    char label[32];
    for (long i = 0; i < 2 * number(arguments[1]); i++) {
        snprintf(label, sizeof label, "label%ld", i / 2);
        MMREC_SCOPE_DYNAMIC(label);
    }
    static char long_text[5000];
    memset(long_text, 'x', sizeof long_text - 1);
    MMREC_SCOPE_ARGS("round", "bad\xFF", NULL, long_text, "cut off");
}

static void branch(int depth)
{
    if (!depth)
        return;
    {
        MMREC_SCOPE("left");
        branch(depth - 1);
    }
    MMREC_SCOPE("right");
    branch(depth - 1);
}

/* DEPTH: each scope has a stack of its own. */
static void stacks(char **arguments)
{
    MMREC_SCOPE("tree");
    branch((int)number(arguments[0]));
}

static void descend(long depth, long count)
{
    MMREC_SCOPE("descend");
    if (depth > 1)
        descend(depth - 1, count);
    else
        take_rounds(count);
}

/* DEPTH COUNT: twice, the rounds are that deep. */
static void deep(char **arguments)
{
    descend(number(arguments[0]), number(arguments[1]));
    descend(number(arguments[0]), number(arguments[1]));
}

static _Atomic long handled;

static void handle_signal(int signal)
{
    MMREC_SCOPE_NUMBER("handler", signal);
    MMREC_SCOPE("inside");
    MMREC_COUNT("signals", 1);
    handled++;
}

/* COUNT: prints how many rounds ran until that many signals had come. */
static void interrupted(char **arguments)
{
    take_rounds(1);
    REQUIRE(sigaction(SIGALRM, &(struct sigaction){.sa_handler = handle_signal}, NULL) == 0);
    REQUIRE(setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL) == 0);
    long count = 1;
    for (; handled < number(arguments[0]); count += 3)
        take_rounds(3);
    signal(SIGALRM, SIG_IGN);
    printf("%ld %ld\n", count, handled);
}

/* Each is a label, and then the thread's name. */
static void use_names(long count)
{
    char name[32];
    for (long i = 0; i < count; i++) {
        snprintf(name, sizeof name, "connection-%ld", i);
        MMREC_SCOPE_DYNAMIC(name);
        MMREC_THREAD_NAME(name);
    }
}

static void stall_under_name(long id)
{
    char name[32];
    snprintf(name, sizeof name, "query-%ld", id);
    MMREC_SCOPE_DYNAMIC(name);
    jump(2000);
}

/* Takes orders, one a line, and answers each: rounds COUNT, thread COUNT, names COUNT, jump
 * SECONDS, slow SECONDS, query ID, fatal SECONDS, snapshot 0.
 */
static void obey(char **arguments)
{
    (void)arguments;
    MMREC_SCOPE("serve");
    announce("ready");
    long id = 0;
    for (char line[64]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        long operand = number(strchr(line, ' '));
        if (strncmp(line, "rounds", 6) == 0)
            take_rounds(operand);
        else if (strncmp(line, "thread", 6) == 0)
            run_threads(1, take_rounds_in_thread, &operand);
        else if (strncmp(line, "names", 5) == 0)
            use_names(operand);
        else if (strncmp(line, "jump", 4) == 0)
            jump(operand);
        else if (strncmp(line, "slow", 4) == 0)
            handle_request(id++, operand);
        else if (strncmp(line, "query", 5) == 0)
            stall_under_name(operand);
        else if (strncmp(line, "fatal", 5) == 0) {
            handle_request(id++, operand);
            raise(SIGKILL);
        }
        printf("%d\n", strncmp(line, "snapshot", 8) == 0 ? mmrec_snapshot() : 0);
    }
}

static void through_the_api(char **arguments)
{
    (void)arguments;
    REQUIRE(mmrec_snapshot() == 0);
    REQUIRE(mmrec_start("plain", NULL) == 0 && mmrec_snapshot() == -ENOTSUP && mmrec_stop() == 0);
    struct mmrec_options options = {.size = sizeof options, .triggers = "handle_*>1000s"};
    REQUIRE(mmrec_start("out", &options) == -EINVAL);
    options.keep_last = 64 << 10;
    struct mmrec_profiler *profiler;
    REQUIRE(mmrec_profiler_open(&profiler, "handle.mm_profdata", &options) == -ENOTSUP);
    REQUIRE(mmrec_start("out", &options) == 0);
    take_rounds(30000);
    profiler = mmrec_current_profiler();
    const struct mmrec_event event = {mmrec_string_create(profiler, "Job"),
                                      mmrec_string_create(profiler, "job"), 7};
    REQUIRE(mmrec_record_interval(profiler, &event, 1, 2) == 0);
    REQUIRE(mmrec_snapshot() == 1);
    handle_request(42, 2000);
    REQUIRE(mmrec_stop() == 0);
}

/* ROUNDS JOBS: after the rounds, that many intervals of a handle, each around a scope. */
static void jobs(char **arguments)
{
    take_rounds(number(arguments[0]));
    struct mmrec_profiler *profiler = mmrec_current_profiler();
    const struct mmrec_event event = {mmrec_string_create(profiler, "Job"),
                                      mmrec_string_create(profiler, "job"), MMREC_THIS_THREAD};
    for (long left = number(arguments[1]); left; left--) {
        uint64_t start = mmrec_profiler_now(profiler);
        recurse(1);
        mmrec_record_interval(profiler, &event, start, MMREC_NOW);
    }
}

/* Counts each scope just before it begins. */
static void *count_for_ever(void *counts)
{
    static _Atomic int threads;
    _Atomic long *begun = (_Atomic long *)counts + 8L * threads++;
    for (long id = 0; id < LONG_MAX; id++) {
        ++*begun;
        MMREC_SCOPE_NUMBER("outer", id);
        ++*begun;
        MMREC_SCOPE("inner");
    }
    return NULL;
}

/* FILE THREADS: runs until it is killed. */
static void endless(char **arguments)
{
    int file = open(arguments[0], O_RDWR | O_CREAT | O_TRUNC, 0600);
    REQUIRE(file >= 0 && ftruncate(file, 4096) == 0);
    void *counts = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    REQUIRE(counts != MAP_FAILED);
    printf("%d\n", getpid());
    fflush(stdout);
    run_threads(number(arguments[1]), count_for_ever, counts);
}

SCENARIOS(SCENARIO(requests), SCENARIO(rounds), SCENARIO(threads_in_turn), SCENARIO(processes),
          SCENARIO(durations), SCENARIO(labels), SCENARIO(stacks), SCENARIO(deep),
          SCENARIO(interrupted), SCENARIO(obey), SCENARIO(through_the_api), SCENARIO(jobs),
          SCENARIO(endless))
