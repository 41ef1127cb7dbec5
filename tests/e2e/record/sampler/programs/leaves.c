/* Runs and waits in code that has no frame of its own. On aarch64, only the link register names the
 * caller of such code. */
#include <alloca.h>
#include <signal.h>
#include <sys/syscall.h>

#include "../../../programs/scenario.h"
#include "../../timers/programs/burn.h"

#define FUNCTION __attribute__((noinline)) void
/* Keeps the call before it from being a tail call. */
#define STAY() __asm__ volatile("" ::: "memory")
/* glibc's syscall() is a leaf. */
#define SLEEP(milliseconds) \
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = (milliseconds)*1000000L}, NULL)

BURNER(burn)

FUNCTION jumps_to_stub(void)
{
    pthread_testcancel();
}

FUNCTION calls_stubs(long count)
{
    while (count--) {
        jumps_to_stub();
        pthread_testcancel();
    }
}

static void stubs(char **arguments)
{
    calls_stubs(number(arguments[0]));
    STAY();
}

static volatile sig_atomic_t is_handled;

static void handler(int signal)
{
    burn(100);
    is_handled = signal;
}

FUNCTION awaits_signal(void)
{
    while (!is_handled)
        continue;
}

static void interrupted(char **arguments)
{
    (void)arguments;
    signal(SIGALRM, handler);
    ualarm(50000, 0);
    awaits_signal();
    STAY();
}

FUNCTION plain(int milliseconds)
{
    SLEEP(milliseconds);
}

FUNCTION large(int milliseconds)
{
    char room[5000];
    __asm__ volatile("" : : "r"(room) : "memory");
    SLEEP(milliseconds);
}

FUNCTION growing(int milliseconds)
{
    __asm__ volatile("" : : "r"(alloca(milliseconds)) : "memory");
    SLEEP(milliseconds);
}

FUNCTION twice(int milliseconds)
{
    SLEEP(milliseconds / 2);
    SLEEP(milliseconds / 2);
}

/* It leaves frames behind, of functions that call syscall() too, where `large` has its room. */
FUNCTION litters(int depth)
{
    if (depth)
        litters(depth - 1);
    syscall(SYS_getpid);
    STAY();
}

FUNCTION pointed_at(int milliseconds)
{
    SLEEP(milliseconds);
}

static void sleeps(char **arguments)
{
    const int milliseconds = (int)number(arguments[0]);
    plain(milliseconds);
    litters(200);
    large(milliseconds);
    growing(milliseconds);
    twice(milliseconds);
    void (*volatile pointer)(int) = pointed_at;
    pointer(milliseconds);
    STAY();
}

SCENARIOS(SCENARIO(stubs), SCENARIO(interrupted), SCENARIO(sleeps))
