/* Two scopes, each of which spends its CPU time in a function of its own. */
#include <mmrec.h>
#include <time.h>

enum {
    ROUND = 200000,
    PHASES_PER_SECOND = 15
};

static volatile unsigned long sink;

static __attribute__((noinline)) void count_up(void)
{
    for (int i = 0; i < ROUND; i++)
        sink++;
}

static __attribute__((noinline)) void count_down(void)
{
    for (int i = 0; i < ROUND; i++)
        sink--;
}

static void run_phase(const char *label, void (*work)(void))
{
    MMREC_SCOPE_DYNAMIC(label);
    for (clock_t end = clock() + CLOCKS_PER_SEC / PHASES_PER_SECOND; clock() < end;)
        work();
}

int main(void)
{
    run_phase("up", count_up);
    run_phase("down", count_down);
    return 0;
}
