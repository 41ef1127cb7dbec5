/* Waits for notices, ptrace stops, signals and the deadline at once.
 *
 * A traced process gets its signals only through mmrec. If Ctrl-Z stopped mmrec first, the command
 * could not run its handler until it was continued. So mmrec stops only once the command has. */
#include "tools/record/probes/supervisor.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "counters/clock.h"
#include "decoder/error.h"

static const int stop_signals[] = {SIGTSTP, SIGTTIN, SIGTTOU};

bool supervisor_init(struct supervisor *supervisor, GError **error)
{
    command_fill_awaited(&supervisor->awaited);
    for (size_t i = 0; supervisor->child && i < G_N_ELEMENTS(stop_signals); i++)
        sigaddset(&supervisor->awaited, stop_signals[i]);
    sigprocmask(SIG_BLOCK, &supervisor->awaited, NULL);
    supervisor->signals = signalfd(-1, &supervisor->awaited, SFD_CLOEXEC);
    return supervisor->signals >= 0 ||
           FAIL(error, errno, "cannot wait for signals: %s", g_strerror(errno));
}

static void take_signal(struct supervisor *supervisor, const siginfo_t *signal)
{
    int number = signal->si_signo;
    if (!supervisor->child) {
        supervisor->is_over |= number != SIGCHLD && number != SIGPIPE && number != SIGXFSZ;
        return;
    }
    bool is_passed = command_is_meant(supervisor->child, signal);
    if (is_passed)
        kill(supervisor->child, number);
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++) {
        if (number == stop_signals[i]) {
            supervisor->stop_signal = number;
            supervisor->has_passed_stop = is_passed;
        }
    }
}

static void take_stops(struct supervisor *supervisor)
{
    int status;
    for (pid_t thread;
         !supervisor->is_over &&
         (thread = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED | __WALL)) > 0;) {
        bool is_stopped =
            WIFSTOPPED(status) && collector_resume(supervisor->collector, thread, status);
        if (thread != supervisor->child)
            continue;
        supervisor->is_child_stopped = is_stopped;
        supervisor->is_over = WIFEXITED(status) || WIFSIGNALED(status);
        supervisor->status = status;
    }
}

static void stop_with_child(struct supervisor *supervisor)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, supervisor->stop_signal);
    raise(supervisor->stop_signal);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    sigprocmask(SIG_BLOCK, &only, NULL);
    /* Whoever stopped mmrec alone will have continued it alone. */
    if (supervisor->has_passed_stop)
        kill(supervisor->child, SIGCONT);
    supervisor->stop_signal = 0;
}

/* In milliseconds, or -1 for no limit. */
static int find_time_left(const struct supervisor *supervisor, uint64_t start)
{
    if (!(supervisor->duration > 0) || supervisor->collector->end)
        return -1;
    double left = supervisor->duration * 1e3 - (double)(mmrec_monotonic_now() - start) / 1e6;
    return left > 0 ? (int)MIN(left + 1, 1e9) : 0;
}

int supervisor_run(struct supervisor *supervisor)
{
    struct collector *collector = supervisor->collector;
    struct pollfd sources[] = {{.fd = supervisor->end_of_life, .events = POLLIN},
                               {.fd = supervisor->signals, .events = POLLIN},
                               {.fd = collector_descriptor(collector), .events = POLLIN}};
    for (uint64_t start = mmrec_monotonic_now(); !supervisor->is_over;) {
        poll(sources, G_N_ELEMENTS(sources), find_time_left(supervisor, start));
        siginfo_t signal;
        while (sigtimedwait(&supervisor->awaited, &signal, &(struct timespec){0}) > 0)
            take_signal(supervisor, &signal);
        take_stops(supervisor);
        collector_serve(collector);
        if (supervisor->stop_signal && supervisor->is_child_stopped)
            stop_with_child(supervisor);
        if (find_time_left(supervisor, start) == 0)
            collector_stop(collector);
        supervisor->is_over |= !supervisor->child && (sources[0].revents || collector->end);
    }
    collector_stop(collector);
    /* Processes that outlive the command may be waiting in a stop of the collector's making. */
    int status;
    for (pid_t thread; (thread = waitpid(-1, &status, WNOHANG | __WALL)) > 0;)
        if (WIFSTOPPED(status))
            collector_resume(collector, thread, status);
    close(supervisor->signals);
    return supervisor->status;
}
