/* Runs a command one instruction at a time, and prints how many steps it took. */
#include <signal.h>
#include <stdbool.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "scenario.h"

enum {
    CANNOT_TRACE = 77
};

int main(int count, char **arguments)
{
    REQUIRE(count > 1);
    pid_t child = fork();
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
            _exit(CANNOT_TRACE);
        REQUIRE(execv(arguments[1], arguments + 1) == 0);
    }
    int status;
    long steps = 0, signal = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    while (WIFSTOPPED(status)) {
        REQUIRE(ptrace(PTRACE_SINGLESTEP, child, NULL, signal) == 0);
        REQUIRE(waitpid(child, &status, 0) == child);
        /* No instruction completes on the way to a signal, or from there into its handler. */
        bool was_delivery = signal;
        signal = WIFSTOPPED(status) && WSTOPSIG(status) != SIGTRAP ? WSTOPSIG(status) : 0;
        steps += !was_delivery && !signal;
    }
    REQUIRE(WIFEXITED(status));
    printf("%ld\n", steps);
    return WEXITSTATUS(status);
}
