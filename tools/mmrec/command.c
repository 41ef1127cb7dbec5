/* Starts the command, stands in for it toward whoever signals mmrec, and ends as it did. */
#include "tools/mmrec/command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/mmrec/message.h"

static int explain(const char *name, int error)
{
    bool is_missing = error == ENOENT || error == ENOTDIR;
    say("cannot run %s: %s", name,
        is_missing && !strchr(name, '/') ? "there is no such command in PATH" : g_strerror(error));
    return is_missing ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

int command_check(const char *name)
{
    g_autofree char *program = g_find_program_in_path(name);
    if (program)
        return 0;
    return explain(name, strchr(name, '/') && access(name, F_OK) == 0 ? EACCES : ENOENT);
}

/* Stop and continue are left alone: a terminal sends them to both processes. */
static void fill_awaited(sigset_t *signals)
{
    static const int numbers[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                  SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE, SIGXFSZ};
    sigemptyset(signals);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        sigaddset(signals, numbers[i]);
}

int command_start(char **arguments, pid_t *child)
{
    sigset_t awaited, inherited_mask;
    fill_awaited(&awaited);
    sigprocmask(SIG_BLOCK, &awaited, &inherited_mask);
    struct sigaction inherited_action; /* if SIGCHLD is ignored, wait tells nothing */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited_action);

    int failure[2]; /* carries the errno of a failed exec */
    if (pipe2(failure, O_CLOEXEC) != 0 || (*child = fork()) < 0) {
        say("cannot start %s: %s", arguments[0], g_strerror(errno));
        return EXIT_OWN_FAILURE;
    }
    int error = 0;
    if (*child == 0) {
        sigaction(SIGCHLD, &inherited_action, NULL);
        sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
        execvp(arguments[0], arguments);
        error = errno;
        _exit(write(failure[1], &error, sizeof error) < 0 ? EXIT_OWN_FAILURE : EXIT_CANNOT_RUN);
    }
    close(failure[1]);
    bool failed = read(failure[0], &error, sizeof error) == sizeof error;
    close(failure[0]);
    if (failed)
        waitpid(*child, NULL, 0);
    return failed ? explain(arguments[0], error) : 0;
}

static bool is_meant_for(pid_t child, const siginfo_t *signal)
{
    if (signal->si_signo == SIGCHLD)
        return false;
    /* A terminal signals the whole foreground group, except that only a session's leader hears of
     * a hang-up. Timers are mmrec's alone. */
    if (signal->si_code == SI_KERNEL)
        return signal->si_signo == SIGALRM || (signal->si_signo == SIGHUP && getsid(0) == getpid());
    return signal->si_pid != child && signal->si_pid != getpid();
}

int command_wait(pid_t child)
{
    sigset_t awaited;
    fill_awaited(&awaited);
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t signal;
        if (sigwaitinfo(&awaited, &signal) > 0 && is_meant_for(child, &signal))
            kill(child, signal.si_signo);
    }
    return status;
}

void command_imitate(int status)
{
    if (!WIFSIGNALED(status))
        exit(WEXITSTATUS(status));
    int number = WTERMSIG(status);
    /* The command's core dump is the one that matters. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    exit(128 + number);
}
