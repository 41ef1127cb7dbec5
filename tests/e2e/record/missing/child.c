/* A child for a script to start, with scopes if WITH_SCOPES is defined. Its argument picks what it
 * does besides. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef WITH_SCOPES
#define MMREC_DISABLE
#endif
#include "recorder/mmrec.h"

void work(void)
{
    MMREC_SCOPE("work");
}

__attribute__((no_instrument_function)) int main(int count, char **arguments)
{
    const char *task = count > 1 ? arguments[1] : "";
    if (strcmp(task, "idle") == 0) /* it names the variable, as a launcher would */
        return getenv("MMREC_OUTPUT") == arguments[0];
    if (strcmp(task, "elsewhere") == 0)
        (void)mmrec_start("elsewhere", NULL);
#ifndef SEALED
    if (strcmp(task, "load") == 0)
        return clearenv() || !dlopen(arguments[2], RTLD_NOW);
#endif
    if (strcmp(task, "fork") == 0 && fork() == 0)
        return 0;
    if (strcmp(task, "flood") == 0)
        for (int i = 0; i < 100000; i++)
            munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
    work();
    if (strcmp(task, "linger") == 0) {
        printf("%d\n", getpid());
        fflush(stdout);
        getchar();
    }
    wait(NULL);
    return 0;
}
