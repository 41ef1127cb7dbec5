/* Scopes around work of a known length, and around work that depends on all that is pinned. */
#include <mmrec.h>

#include <setjmp.h>
#include <sys/random.h>
#include <sys/wait.h>

#include "scenario.h"
#include "spin.h"

WHOLE void run_loop(long rounds)
{
    MMREC_SCOPE("loop");
    spin(rounds);
}

static void loops(char **arguments)
{
    for (; *arguments; arguments++)
        run_loop(number(*arguments));
}

static void many(char **arguments)
{
    for (long i = number(arguments[0]); i > 0; i--) {
        MMREC_SCOPE("outer");
        MMREC_SCOPE_NUMBER("numbered", i);
        MMREC_VALUE("value", i);
        run_loop(1);
    }
}

static void *loop_in_thread(void *rounds)
{
    run_loop(*(long *)rounds);
    return NULL;
}

static void threads(char **arguments)
{
    long rounds = number(arguments[1]);
    run_threads(number(arguments[0]), loop_in_thread, &rounds);
}

WHOLE void use_strings(const char *argument)
{
    MMREC_SCOPE("strings");
    char text[3000];
    for (size_t i = 0; i < sizeof text - 1; i += 7) {
        memset(text, 'a', i);
        text[i] = '\0';
        spin(1 + (long)strlen(text + i / 2) % 2 + (long)strlen(argument));
    }
    spin(1 + (long)((uintptr_t)text % 9973 + (uintptr_t)argument % 9973));
}

static void *use_chance(void *unused)
{
    MMREC_SCOPE("chance");
    unsigned short value;
    REQUIRE(getrandom(&value, sizeof value, 0) == sizeof value);
    spin(1 + value);
    return unused;
}

static void touchy(char **arguments)
{
    use_strings(arguments[0]);
    use_chance(NULL);
    {
        MMREC_SCOPE("clock");
        spin(1 + monotonic_now() % 99991 + time(NULL) % 991);
    }
    {
        MMREC_SCOPE("heap");
        void *block = malloc(100);
        spin(1 + (long)((uintptr_t)block % 9973));
        free(block);
    }
    MMREC_SCOPE("threads");
    run_threads(8, use_chance, NULL);
}

static void forks(char **arguments)
{
    (void)arguments;
    MMREC_SCOPE("parent");
    run_loop(100);
    run_loop(fork() ? 200 : 300);
    wait(NULL);
}

static void ends(char **arguments)
{
    MMREC_SCOPE("open");
    run_loop(100);
    spin(1000);
    if (strcmp(arguments[0], "exec") == 0)
        execv(arguments[1], arguments + 1);
    if (strcmp(arguments[0], "crash") == 0)
        *(volatile char *)"read-only" = 0;
    if (strcmp(arguments[0], "wait") == 0) {
        announce("waiting");
        REQUIRE(getchar() == EOF);
        many((char *[]){"100000"});
        announce("done");
    }
    exit(3);
}

static jmp_buf landing;

WHOLE void jump_out(void)
{
    MMREC_SCOPE("skipped");
    longjmp(landing, 1);
}

static void long_jump(char **arguments)
{
    (void)arguments;
    MMREC_SCOPE("around");
    if (!setjmp(landing))
        jump_out();
}

static void sessions(char **arguments)
{
    (void)arguments;
    REQUIRE(mmrec_start("ignored", NULL) == 0 && !mmrec_current_profiler());
    MMREC_SCOPE("across");
    REQUIRE(mmrec_flush() == 0 && mmrec_stop() == 0);
    MMREC_INSTANT("stopped");
    REQUIRE(mmrec_start(NULL, NULL) == 0);
    MMREC_INSTANT("started");
}

static void bad_label(char **arguments)
{
    (void)arguments;
    MMREC_SCOPE("good");
    MMREC_SCOPE_DYNAMIC((const char *)8);
}

static void handle(char **arguments)
{
    char message[256] = "";
    struct mmrec_profiler *profiler;
    struct mmrec_options options = {.size = sizeof options,
                                    .counter = arguments[0],
                                    .error = message,
                                    .error_size = sizeof message};
    if (mmrec_profiler_open(&profiler, "own.mm_profdata", &options) == 0) {
        mmrec_string name = mmrec_string_create(profiler, "own");
        mmrec_record_instant(profiler, &(struct mmrec_event){name, name, MMREC_THIS_THREAD},
                             MMREC_NOW);
        REQUIRE(mmrec_profiler_close(profiler) == 0);
    }
    puts(message);
}

SCENARIOS(SCENARIO(loops), SCENARIO(many), SCENARIO(threads), SCENARIO(touchy), SCENARIO(forks),
          SCENARIO(ends), SCENARIO(long_jump), SCENARIO(sessions), SCENARIO(bad_label),
          SCENARIO(handle))
