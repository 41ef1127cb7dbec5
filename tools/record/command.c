#include "tools/record/command.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/record/base/message.h"

G_DEFINE_QUARK(mmrec_command_error, command_error)

static bool explain(const char *name, int cause, GError **error)
{
    const bool is_missing = cause == ENOENT || cause == ENOTDIR;
    g_set_error(error, COMMAND_ERROR, is_missing ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN,
                "cannot run %s: %s", name,
                is_missing && !strchr(name, '/') ? "there is no such command in PATH"
                                                 : strerror(cause));
    return false;
}

static bool is_file_in_path(const char *name)
{
    const char *list = getenv("PATH");
    g_auto(GStrv) folders = g_strsplit(list ? list : "", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return true;
    }
    return false;
}

bool command_check(const char *name, GError **error)
{
    g_autofree char *program = g_find_program_in_path(name);
    if (program)
        return true;
    bool exists = strchr(name, '/') ? access(name, F_OK) == 0 : is_file_in_path(name);
    return explain(name, exists ? EACCES : ENOENT, error);
}

void command_fill_awaited(sigset_t *signals)
{
    static const int numbers[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                  SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE, SIGXFSZ};
    sigemptyset(signals);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        sigaddset(signals, numbers[i]);
}

static _Noreturn void become_command(char **arguments, int channel)
{
    char go;
    if (read(channel, &go, 1) != 1)
        _exit(EXIT_OWN_FAILURE);
    execvp(arguments[0], arguments);
    int error = errno;
    _exit(send(channel, &error, sizeof error, MSG_NOSIGNAL) < 0 ? EXIT_OWN_FAILURE
                                                                : EXIT_CANNOT_RUN);
}

bool command_hold(char **arguments, struct launch *launch, GError **error)
{
    sigset_t awaited, inherited_mask;
    command_fill_awaited(&awaited);
    sigprocmask(SIG_BLOCK, &awaited, &inherited_mask);
    struct sigaction inherited_action; /* if SIGCHLD is ignored, wait tells nothing */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited_action);

    int channel[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) != 0 ||
        (launch->child = fork()) < 0)
        return FAIL_WITH_ERRNO(error, "start", arguments[0]);
    if (launch->child == 0) {
        close(channel[0]);
        sigaction(SIGCHLD, &inherited_action, NULL);
        sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
        become_command(arguments, channel[1]);
    }
    close(channel[1]);
    launch->name = arguments[0];
    launch->channel = channel[0];
    return true;
}

void command_release(const struct launch *launch)
{
    send(launch->channel, "", 1, MSG_NOSIGNAL);
}

void command_cancel(const struct launch *launch)
{
    close(launch->channel);
    kill(launch->child, SIGKILL);
    waitpid(launch->child, NULL, 0);
}

bool command_confirm(const struct launch *launch, GError **error)
{
    int cause;
    const bool has_failed = read(launch->channel, &cause, sizeof cause) == sizeof cause;
    close(launch->channel);
    return !has_failed || explain(launch->name, cause, error);
}

bool command_is_meant(pid_t child, const siginfo_t *signal)
{
    if (signal->si_signo == SIGCHLD)
        return false;
    /* A terminal signals the whole foreground group, except that only a session's leader hears of
     * a hang-up. Timers are mmrec's alone. */
    if (signal->si_code == SI_KERNEL)
        return signal->si_signo == SIGALRM || (signal->si_signo == SIGHUP && getsid(0) == getpid());
    return signal->si_pid != child && signal->si_pid != getpid();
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
