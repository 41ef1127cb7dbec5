/* Threads that come and go, crowd the pool, and record while others flush and stop. */
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "work.h"

static long steps;
static pthread_barrier_t barrier;
static atomic_bool done;

static long side_file_size(void)
{
    char path[4200];
    snprintf(path, sizeof path, "%s.side", mmrec_profiler_path(mmrec_current_profiler()));
    struct stat status;
    REQUIRE(stat(path, &status) == 0);
    return status.st_size;
}

/* Prints what mmrec_stop returns. */
static void together(char **arguments)
{
    steps = number(arguments[1]);
    run_threads(number(arguments[0]), take_steps_in_thread, &steps);
    printf("%d\n", mmrec_stop());
}

/* Slowly enough for any disk, so that every page is the flusher's. */
static void paced(char **arguments)
{
    for (long step = 0; step < number(arguments[0]); step += 1000) {
        take_steps(step, 1000);
        usleep(1000);
    }
}

static void one_after_another(char **arguments)
{
    steps = number(arguments[1]);
    for (long i = number(arguments[0]); i > 0; i--)
        run_threads(1, take_steps_in_thread, &steps);
    printf("%ld\n", side_file_size());
}

static void *work_and_wait(void *unused)
{
    take_steps(0, steps);
    pthread_barrier_wait(&barrier);
    return unused;
}

static void all_at_once(char **arguments)
{
    steps = number(arguments[1]);
    pthread_barrier_init(&barrier, NULL, number(arguments[0]));
    run_threads(number(arguments[0]), work_and_wait, NULL);
    printf("%ld\n", side_file_size());
}

static void record_late(void *unused)
{
    (void)unused;
    MMREC_SCOPE("destructor");
}

static void *exit_inside_scopes(void *key)
{
    pthread_setname_np(pthread_self(), "named early");
    pthread_setspecific(*(pthread_key_t *)key, key);
    MMREC_SCOPE("outer");
    MMREC_SCOPE("inner");
    pthread_exit(NULL);
}

static void early_exit(char **arguments)
{
    (void)arguments;
    pthread_key_t key;
    pthread_key_create(&key, record_late);
    run_threads(1, exit_inside_scopes, &key);
}

static void *work_while_cancelled(void *unused)
{
    pthread_cancel(pthread_self());
    take_steps(0, steps);
    return unused;
}

static void cancelled(char **arguments)
{
    steps = number(arguments[0]);
    run_threads(2, work_while_cancelled, NULL);
}

static void *work_until_done(void *unused)
{
    for (long step = 0; !done; step++) {
        take_steps(step, 1);
        MMREC_COUNT("steps", 1);
        if (step % 512 == 0)
            usleep(100);
    }
    return unused;
}

static void restarts(char **arguments)
{
    pthread_t threads[] = {start_thread(work_until_done, NULL),
                           start_thread(work_until_done, NULL)};
    for (long round = number(arguments[0]); round > 0; round--) {
        REQUIRE(mmrec_start("out", NULL) == 0);
        usleep(1000);
        REQUIRE(mmrec_flush() == 0);
        usleep(1000);
        REQUIRE(mmrec_stop() == 0);
    }
    done = true;
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

/* Prints how much address space and how many descriptors and threads 50 recordings leave. */
static void leaks(char **arguments)
{
    (void)arguments;
    long before[3] = {0};
    steps = 3000;
    for (int round = -5; round < 50; round++) {
        if (round == 0)
            memcpy(before,
                   (long[]){status_field("VmSize:"), count_descriptors(), status_field("Threads:")},
                   sizeof before);
        REQUIRE(mmrec_start("out", NULL) == 0);
        take_steps(0, 1);
        run_threads(1, take_steps_in_thread, &steps);
        REQUIRE(mmrec_stop() == 0);
        usleep(round == -1 || round == 49 ? 200000
                                          : 0); /* the kernel's workers end in their own time */
    }
    printf("%ld %ld %ld\n", status_field("VmSize:") - before[0], count_descriptors() - before[1],
           status_field("Threads:") - before[2]);
}

static void idle(char **arguments)
{
    take_steps(0, number(arguments[0]));
    announce("idle");
    getchar();
}

static void *flush_until_done(void *unused)
{
    while (!done)
        REQUIRE(mmrec_flush() == 0);
    return unused;
}

static void flushed_without_pause(char **arguments)
{
    pthread_t flusher = start_thread(flush_until_done, NULL);
    steps = number(arguments[0]);
    run_threads(2, take_steps_in_thread, &steps);
    done = true;
    pthread_join(flusher, NULL);
}

SCENARIOS(SCENARIO(flushed_without_pause), SCENARIO(together), SCENARIO(paced),
          SCENARIO(one_after_another), SCENARIO(all_at_once), SCENARIO(early_exit),
          SCENARIO(cancelled), SCENARIO(restarts), SCENARIO(leaks), SCENARIO(idle))
