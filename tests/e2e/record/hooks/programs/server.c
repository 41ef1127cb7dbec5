/* Calls a function that does next to nothing, and then one that waits for its input to end. */
#include <stdio.h>

static volatile int sink;

__attribute__((noinline)) static void tiny(void)
{
    sink++;
}

__attribute__((noinline)) static void handle_request(void)
{
    tiny();
    puts("ready");
    fflush(stdout);
    getchar();
}

int main(void)
{
    for (int i = 0; i < 100000; i++)
        tiny();
    handle_request();
}
