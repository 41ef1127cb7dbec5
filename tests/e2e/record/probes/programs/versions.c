/* With -DLIBRARY, a library whose versions have different code at one address. Otherwise its user.
 */
#include <stdio.h>
#include <time.h>

#if LIBRARY == 1
long work(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 50; clock() < end;)
        for (volatile int i = 0; i < 20000; i++)
            continue;
    return 1;
}
int is_ready(void)
{
    return *(volatile unsigned char *)(size_t)work == 0xcc;
}
#elif LIBRARY == 2
long work(void)
{
    return 2;
}
/* Any probe would be in by then. */
int is_ready(void)
{
    nanosleep(&(struct timespec){0, 300000000}, NULL);
    printf("%s\n", *(volatile unsigned char *)(size_t)work == 0xcc ? "changed" : "intact");
    return 1;
}
#else
long work(void);
int is_ready(void);
int main(void)
{
    while (!is_ready() && clock() < 60 * CLOCKS_PER_SEC)
        work();
    return 0;
}
#endif
