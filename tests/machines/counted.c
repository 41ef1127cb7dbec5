/* Counts the instructions of loops, on threads and in a forked child. */
#include <sys/wait.h>

#include "tests/e2e/programs/loops.h"
#include "tests/e2e/programs/scenario.h"

int main(void)
{
    char message[256];
    struct mmrec_options options = {.size = sizeof options,
                                    .counter = "instructions:u",
                                    .error = message,
                                    .error_size = sizeof message};
    if (mmrec_start("/out", &options) != 0) {
        puts(message);
        return 1;
    }
    run_threads(8, run_loops, NULL);
    if (fork() == 0)
        run_loops(NULL);
    wait(NULL);
    return 0;
}
