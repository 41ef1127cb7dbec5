/* A program that knows nothing of mmrec: it works, asks for times and random numbers, and waits. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/random.h>
#include <poll.h>
#include <semaphore.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/times.h>
#include <sys/wait.h>
#include <x86intrin.h>

#include "scenario.h"
#include "spin.h"

enum {
    MILLISECOND = 1000000,
    SECOND = 1000 * MILLISECOND,
    WAIT = 30 * MILLISECOND,
};

static void work(char **arguments)
{
    spin(number(arguments[0]));
}

static void failed_exec(char **arguments)
{
    spin(number(arguments[0]));
    REQUIRE(execl("/nonexistent", "nonexistent", NULL) < 0);
    spin(number(arguments[0]));
}

static void fork_work(char **arguments)
{
    spin(number(arguments[0]));
    if (fork() == 0)
        spin(number(arguments[1]));
    wait(NULL);
}

static void addresses(char **arguments)
{
    printf("%p %p\n", (void *)&arguments, (void *)arguments[0]);
}

static void use_stack(char **arguments)
{
    size_t size = (size_t)number(arguments[0]);
    volatile char *bytes = __builtin_alloca(size);
    for (size_t at = size; at >= 4096; at -= 4096)
        bytes[at - 1] = 1;
}

static void *print_getrandom(void *unused)
{
    unsigned long value;
    REQUIRE(getrandom(&value, sizeof value, 0) == sizeof value);
    printf("%lx\n", value);
    fflush(stdout);
    return unused;
}

/* Asks as Rust's standard library and Python do for the seeds of their hash tables. */
static void like_seeds(char **arguments)
{
    (void)arguments;
    static unsigned long words[3];
    REQUIRE(getrandom(words, 16, GRND_INSECURE) == 16);
    printf("%lx\n", words[0]);
    REQUIRE(getrandom(words, 24, GRND_NONBLOCK) == 24);
    printf("%lx\n", words[0]);
}

static void load(char **arguments)
{
    REQUIRE(dlopen(arguments[0], RTLD_LAZY));
}

static void randomness(char **arguments)
{
    (void)arguments;
    unsigned long value;
    memcpy(&value, (const void *)getauxval(AT_RANDOM), sizeof value);
    printf("%lx\n", value);
    REQUIRE(read(open("/dev/urandom", O_RDONLY), &value, sizeof value) == sizeof value);
    printf("%lx\n", value);
    print_getrandom(NULL);
    run_threads(1, print_getrandom, NULL);
    for (int child = 0; child < 2; child++) {
        if (fork() == 0) {
            print_getrandom(NULL);
            return;
        }
        wait(NULL);
    }
}

static long long read_clock(clockid_t clock)
{
    struct timespec now;
    REQUIRE(clock_gettime(clock, &now) == 0);
    return (long long)now.tv_sec * SECOND + now.tv_nsec;
}

static void clocks(char **arguments)
{
    (void)arguments;
    spin(5000000);
    struct timeval day;
    struct rusage usage;
    unsigned processor;
    gettimeofday(&day, NULL);
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld %ld.%06ld", time(NULL), day.tv_sec, day.tv_usec);
    printf(" %lld %lld", read_clock(CLOCK_MONOTONIC), read_clock(CLOCK_PROCESS_CPUTIME_ID));
    printf(" %ld %ld", usage.ru_utime.tv_usec, times(&(struct tms){0}));
    printf(" %llu %llu\n", __rdtsc(), __rdtscp(&processor));
}

WHOLE void read_clocks(void)
{
    struct timeval day;
    gettimeofday(&day, NULL);
    read_clock(CLOCK_MONOTONIC);
    read_clock(CLOCK_REALTIME);
    read_clock(CLOCK_THREAD_CPUTIME_ID);
    REQUIRE(time(NULL) > 0 && clock() >= 0);
}

static void many_readings(char **arguments)
{
    for (long i = number(arguments[0]); i > 0; i--)
        read_clocks();
}

static struct timespec deadline(clockid_t clock, long long delay)
{
    long long end = read_clock(clock) + delay;
    return (struct timespec){end / SECOND, end % SECOND};
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;

static void *signal_late(void *unused)
{
    usleep(WAIT / 1000);
    pthread_mutex_lock(&lock);
    pthread_cond_signal(&condition);
    pthread_mutex_unlock(&lock);
    return unused;
}

static void wait_in_way(int way)
{
    struct timespec monotonic = deadline(CLOCK_MONOTONIC, WAIT);
    struct timespec calendar = deadline(CLOCK_REALTIME, WAIT);
    long long start = monotonic_now();
    if (way == 0) {
        usleep(WAIT / 1000);
    } else if (way == 1) {
        poll(NULL, 0, WAIT / MILLISECOND);
    } else if (way == 2) {
        REQUIRE(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &monotonic, NULL) == 0);
    } else if (way == 3) {
        REQUIRE(pthread_cond_timedwait(&condition, &lock, &calendar) == ETIMEDOUT);
    } else if (way == 4) {
        while (monotonic_now() - start < WAIT)
            spin(1000);
    } else {
        int timer = timerfd_create(CLOCK_REALTIME, 0);
        timerfd_settime(timer, TFD_TIMER_ABSTIME, &(struct itimerspec){.it_value = calendar}, NULL);
        REQUIRE(read(timer, &(uint64_t){0}, sizeof(uint64_t)) > 0);
    }
}

static void waits(char **arguments)
{
    pthread_mutex_lock(&lock);
    for (; *arguments; arguments++) {
        long long start = monotonic_now();
        wait_in_way((int)number(*arguments));
        REQUIRE(monotonic_now() - start >= WAIT);
    }
}

/* A deadline that was taken at face value would have passed, or be years away. */
static void woken(char **arguments)
{
    (void)arguments;
    pthread_mutex_lock(&lock);
    pthread_t thread = start_thread(signal_late, NULL);
    struct timespec end = deadline(CLOCK_MONOTONIC, 200LL * SECOND);
    REQUIRE(pthread_cond_clockwait(&condition, &lock, CLOCK_MONOTONIC, &end) == 0);
    pthread_join(thread, NULL);
}

static void ignore(int number)
{
    (void)number;
}

/* Signals come more often than any wait runs out: from a timer, or else from a child. */
static void pestered(char **arguments)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
    struct timespec end = deadline(CLOCK_MONOTONIC, SECOND / 2);
    if (number(arguments[0])) {
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
        for (int ticks = 0; monotonic_now() < end.tv_sec * SECOND + end.tv_nsec; ticks++) {
            REQUIRE(ticks < 100);
            pause();
        }
        return;
    }
    pid_t parent = getpid();
    if (fork() == 0) {
        while (getppid() == parent && kill(parent, SIGALRM) == 0)
            usleep(2000);
        return;
    }
    for (int tries = 0; clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL); tries++)
        REQUIRE(tries < 200);
}

static void *sleep_if(void *is_late)
{
    if (is_late)
        usleep(WAIT / 1000);
    return NULL;
}

WHOLE void join_one(pthread_t thread)
{
    REQUIRE(pthread_join(thread, NULL) == 0);
}

/* The arguments say whether the thread is late, and whether the one that joins it is. */
static void join(char **arguments)
{
    pthread_t thread = start_thread(sleep_if, (void *)number(arguments[0]));
    sleep_if((void *)number(arguments[1]));
    join_one(thread);
}

static void poll_join(char **arguments)
{
    pthread_t thread = start_thread(sleep_if, NULL);
    while (pthread_tryjoin_np(thread, NULL) == EBUSY) {
        spin(number(arguments[0]) ? 1 : 1000000);
        sleep_if((void *)number(arguments[0]));
    }
}

static void *print_stack(void *done)
{
    printf("%p\n", (void *)&done);
    sem_post(done);
    return NULL;
}

static void detach(char **arguments)
{
    static sem_t done;
    sem_init(&done, 0, 0);
    for (long i = number(arguments[0]); i > 0; i--) {
        pthread_detach(start_thread(print_stack, &done));
        sem_wait(&done);
    }
}

SCENARIOS(SCENARIO(work), SCENARIO(failed_exec), SCENARIO(fork_work), SCENARIO(addresses),
          SCENARIO(use_stack), SCENARIO(randomness), SCENARIO(clocks), SCENARIO(waits),
          SCENARIO(woken), SCENARIO(pestered), SCENARIO(join), SCENARIO(poll_join),
          SCENARIO(detach), SCENARIO(like_seeds), SCENARIO(load), SCENARIO(many_readings))
