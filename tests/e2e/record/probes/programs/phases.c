/* Long and short functions, for the probes that samples choose. Built at -O0, a function's probe is
 * on its first byte, so the program can wait for it. */
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "probed.h"

static char *self;

static int is_probed(void (*function)(void))
{
    return *(volatile unsigned char *)(size_t)function == 0xcc;
}

PROBED void p_short(void)
{
    sink++;
}

static volatile int milliseconds = 30;
PROBED void p_phase(void)
{
    for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}

PROBED void p_outer(void)
{
    while (!is_probed(p_phase)) {
        p_phase();
        p_short();
    }
    for (int i = 0; i < 5; i++)
        p_phase();
}

static void run_phases(void)
{
    p_outer();
    p_short();
    printf("%d ", is_probed(p_short));
    sink = 0;
}

static void leave_in_the_middle(void)
{
    p_outer();
    exit(0);
}

PROBED void p_hot(void)
{
    for (volatile int i = 0; i < 2000; i++)
        continue;
}

static void run_hot(void)
{
    for (int was_probed = 0; !was_probed || is_probed(p_hot); was_probed |= is_probed(p_hot))
        p_hot();
    usleep(300000);
}

/* One call, whose indirect jumps may be tail calls for all that its code shows. */
PROBED void p_interpret(void)
{
    static void *const steps[] = {__extension__ && step, __extension__ && end};
    int was_probed = 0;
step:
    was_probed |= *(volatile unsigned char *)(size_t)p_interpret == 0xcc;
    void *volatile next =
        steps[was_probed && *(volatile unsigned char *)(size_t)p_interpret != 0xcc];
    __extension__({ goto *next; });
end:;
}

/* Calls a long function from code that has no file. */
static void run_generated_code(void)
{
    static const unsigned char call[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
    void *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void (*generated)(void (*)(void));
    memcpy(code, call, sizeof call);
    memcpy(&generated, &code, sizeof code);
    milliseconds = 600;
    generated(p_phase);
}

static void start_another(void)
{
    p_outer();
    if (!fork())
        execl(self, self, "later", NULL);
    wait(NULL);
}

static void come_later(void)
{
    while (!is_probed(p_phase))
        usleep(1000);
    milliseconds = 0;
    for (int i = 0; i < 3; i++)
        p_phase();
}

static void map_code(void)
{
    if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
        exit(1);
}

static void run_for_a_while(void)
{
    for (int i = 0; i < 30; i++) {
        p_phase();
        sink |= is_probed(p_phase);
    }
}

static void generate_code_first(void)
{
    map_code();
    run_for_a_while();
}

static void generate_code_later(void)
{
    p_outer();
    map_code();
    while (is_probed(p_phase))
        usleep(1000);
}

static void show_tracer(void)
{
    p_outer();
    exit(system("grep TracerPid /proc/$PPID/status") != 0);
}

int main(int count, char **words)
{
    static const struct scenario scenarios[] = {{"phases", run_phases},
                                                {"exit", leave_in_the_middle},
                                                {"hot", run_hot},
                                                {"two", start_another},
                                                {"later", come_later},
                                                {"while", run_for_a_while},
                                                {"jit", generate_code_first},
                                                {"late-jit", generate_code_later},
                                                {"tracer", show_tracer},
                                                {"interpreter", p_interpret},
                                                {"generated", run_generated_code},
                                                {NULL, NULL}};
    self = words[0];
    alarm(100);
    return run_scenario(scenarios, words[count - 1]);
}
