/* Runs a command one instruction at a time, and prints how many steps it took: all of them, or
 * after `--from ADDRESS` those of the first call of the function there. */
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "scenario.h"

enum {
    CANNOT_TRACE = 77
};

/* Returns the address that the function returns to. */
static unsigned long run_to(pid_t child, unsigned long address)
{
    const long code = ptrace(PTRACE_PEEKTEXT, child, address, NULL);
    struct user_regs_struct registers;
    int status;
    REQUIRE(ptrace(PTRACE_POKETEXT, child, address, (code & ~0xFFL) | 0xCC) == 0);
    REQUIRE(ptrace(PTRACE_CONT, child, NULL, 0L) == 0 && waitpid(child, &status, 0) == child);
    REQUIRE(ptrace(PTRACE_GETREGS, child, NULL, &registers) == 0 && --registers.rip == address);
    REQUIRE(ptrace(PTRACE_POKETEXT, child, address, code) == 0);
    REQUIRE(ptrace(PTRACE_SETREGS, child, NULL, &registers) == 0);
    return (unsigned long)ptrace(PTRACE_PEEKDATA, child, registers.rsp, NULL);
}

int main(int count, char **arguments)
{
    REQUIRE(count > 1);
    const bool has_start = count > 3 && strcmp(arguments[1], "--from") == 0;
    char **command = arguments + (has_start ? 3 : 1);
    pid_t child = fork();
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
            _exit(CANNOT_TRACE);
        REQUIRE(freopen("/dev/null", "w", stdout) && execv(command[0], command) == 0);
    }
    int status;
    long steps = 0, signal = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    const unsigned long end =
        has_start && WIFSTOPPED(status) ? run_to(child, strtoul(arguments[2], NULL, 16)) : 0;
    while (WIFSTOPPED(status)) {
        if (end && (unsigned long)ptrace(PTRACE_PEEKUSER, child,
                                         offsetof(struct user_regs_struct, rip), NULL) == end) {
            kill(child, SIGKILL);
            break;
        }
        REQUIRE(ptrace(PTRACE_SINGLESTEP, child, NULL, signal) == 0);
        REQUIRE(waitpid(child, &status, 0) == child);
        /* No instruction completes on the way to a signal, or from there into its handler. */
        bool was_delivery = signal;
        signal = WIFSTOPPED(status) && WSTOPSIG(status) != SIGTRAP ? WSTOPSIG(status) : 0;
        steps += !was_delivery && !signal;
    }
    REQUIRE(!WIFSIGNALED(status));
    printf("%ld\n", steps);
    return WIFEXITED(status) && WEXITSTATUS(status) == CANNOT_TRACE ? CANNOT_TRACE : 0;
}
