/* Waits for the command, its signals, the engines' descriptors and the deadline at once.
 *
 * A traced process gets its signals only through mmrec. If Ctrl-Z stopped mmrec first, the command
 * could not run its handler until it was continued, and one that ignores the signal would run on
 * unsampled. So mmrec stops only once the command has. */
#include "tools/record/driver.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "counters/clock.h"
#include "tools/record/base/listener.h"
#include "tools/record/base/message.h"
#include "tools/record/base/snapshot_requests.h"
#include "tools/record/command.h"

struct driver {
    struct session *session;
    const struct engine_choice *choice;
    struct saving *saving;
    pid_t child;     /* or 0 with -p */
    int end_of_life; /* a pidfd with -p, or -1 */
    sigset_t awaited;
    int signals;
    uint64_t deadline; /* or UINT64_MAX */
    bool has_stopped_engines;
    bool is_over;
    bool is_saving; /* on another thread, so the engines must not be served */
    bool is_child_stopped;
    int stop_signal; /* that mmrec got, and has yet to obey */
    bool has_passed_stop;
};

static const int stop_signals[] = {SIGTSTP, SIGTTIN, SIGTTOU};

static void add_stop_signals(sigset_t *signals)
{
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++)
        sigaddset(signals, stop_signals[i]);
}

static void take_signal(struct driver *driver, const siginfo_t *signal)
{
    const int number = signal->si_signo;
    if (number == SIGUSR2 && driver->session->snapshot_requests) {
        snapshot_requests_add(driver->session->snapshot_requests, false, 0);
        return;
    }
    if (!driver->child) {
        driver->is_over |= number != SIGCHLD && number != SIGPIPE && number != SIGXFSZ;
        return;
    }
    const bool is_passed = command_is_meant(driver->child, signal);
    if (is_passed)
        kill(driver->child, number);
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++) {
        if (number == stop_signals[i]) {
            driver->stop_signal = number;
            driver->has_passed_stop = is_passed;
        }
    }
}

static bool resume(const struct driver *driver, pid_t thread, int status)
{
    bool stays_stopped = false;
    FOR_EACH_ENGINE (chosen, driver->choice)
        if (chosen->engine->resume)
            stays_stopped |= chosen->engine->resume(chosen->state, thread, status);
    return stays_stopped;
}

static void serve_engines(const struct driver *driver)
{
    FOR_EACH_ENGINE (chosen, driver->choice)
        if (chosen->engine->serve && !driver->is_saving)
            chosen->engine->serve(chosen->state);
}

static void reap(struct driver *driver)
{
    struct session *session = driver->session;
    const pid_t awaited = session->is_traced ? -1 : driver->child;
    const int options = WNOHANG | WUNTRACED | WCONTINUED | (session->is_traced ? __WALL : 0);
    int status;
    struct rusage usage;
    for (pid_t thread;
         !driver->is_over && (thread = wait4(awaited, &status, options, &usage)) > 0;) {
        const bool is_stopped =
            WIFSTOPPED(status) && (!session->is_traced || resume(driver, thread, status));
        if (thread == driver->child)
            driver->is_child_stopped = is_stopped;
        if (thread == driver->child && (WIFEXITED(status) || WIFSIGNALED(status))) {
            session->status = status;
            session->usage = usage;
            session->has_ended = driver->is_over = true;
        }
        if (session->is_traced) /* whose stops may never let up */
            serve_engines(driver);
    }
}

static void attend_to_command(struct driver *driver)
{
    siginfo_t signal;
    while (sigtimedwait(&driver->awaited, &signal, &(struct timespec){0}) > 0)
        take_signal(driver, &signal);
    if (driver->child)
        reap(driver);
}

struct saving_job {
    void (*save)(struct saving *saving);
    struct saving *saving;
    int done; /* an eventfd */
};

static void *do_job(void *context)
{
    const struct saving_job *job = context;
    job->save(job->saving);
    eventfd_write(job->done, 1);
    return NULL;
}

/* Saving takes tens of milliseconds. A traced thread waits at each signal, fork and exec for the
 * very thread that traces it, so another thread saves. */
static void save(struct driver *driver, void (*step)(struct saving *saving))
{
    struct saving_job job = {step, driver->saving,
                             driver->session->is_traced ? eventfd(0, EFD_CLOEXEC) : -1};
    GThread *thread = job.done >= 0 ? listener_start_thread(do_job, &job, NULL) : NULL;
    struct pollfd sources[] = {{.fd = job.done, .events = POLLIN},
                               {.fd = driver->signals, .events = POLLIN}};
    for (driver->is_saving = thread; driver->is_saving; driver->is_saving = !sources[0].revents) {
        attend_to_command(driver);
        poll(sources, G_N_ELEMENTS(sources), -1);
    }
    if (thread)
        g_thread_join(thread);
    else
        step(driver->saving);
    if (job.done >= 0)
        close(job.done);
}

static void save_snapshot(struct driver *driver)
{
    save(driver, saving_take_snapshot);
}

static void stop_with_child(struct driver *driver)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, driver->stop_signal);
    raise(driver->stop_signal);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    sigprocmask(SIG_BLOCK, &only, NULL);
    /* Whoever stopped mmrec alone will have continued it alone. */
    if (driver->has_passed_stop)
        kill(driver->child, SIGCONT);
    driver->stop_signal = 0;
}

/* In milliseconds, or -1 for no limit. */
static int find_time_left(const struct driver *driver)
{
    const uint64_t due = MIN(saving_due(driver->saving), driver->deadline);
    if (due == UINT64_MAX || driver->has_stopped_engines)
        return -1;
    const uint64_t now = mmrec_monotonic_now();
    return now < due ? (int)MIN((due - now) / 1000000 + 1, G_MAXINT) : 0;
}

static void stop_engines(struct driver *driver)
{
    if (driver->has_stopped_engines)
        return;
    driver->has_stopped_engines = true;
    saving_stop(driver->saving);
    FOR_EACH_ENGINE (chosen, driver->choice)
        if (chosen->engine->stop)
            chosen->engine->stop(chosen->state, driver->session);
}

static void wait_once(struct driver *driver)
{
    struct snapshot_requests *requests = driver->session->snapshot_requests;
    struct pollfd sources[3 + MOST_ENGINES] = {
        {.fd = driver->end_of_life, .events = POLLIN},
        {.fd = driver->signals, .events = POLLIN},
        {.fd = requests ? snapshot_requests_descriptor(requests) : -1, .events = POLLIN}};
    nfds_t count = 3;
    FOR_EACH_ENGINE (chosen, driver->choice)
        if (chosen->engine->descriptor)
            sources[count++] =
                (struct pollfd){.fd = chosen->engine->descriptor(chosen->state), .events = POLLIN};
    poll(sources, count, find_time_left(driver));
    driver->is_over = sources[0].revents;
}

static void supervise(struct driver *driver)
{
    const struct record_request *request = driver->session->request;
    driver->deadline =
        request->duration ? mmrec_monotonic_now() + request->delay + request->duration : UINT64_MAX;
    saving_start(driver->saving);
    while (!driver->is_over) {
        wait_once(driver);
        attend_to_command(driver);
        serve_engines(driver);
        if (!driver->has_stopped_engines && !driver->is_over &&
            saving_due(driver->saving) <= mmrec_monotonic_now())
            save(driver, saving_serve);
        if (driver->stop_signal && driver->is_child_stopped)
            stop_with_child(driver);
        if (mmrec_monotonic_now() >= driver->deadline) {
            stop_engines(driver);
            driver->is_over |= !driver->child;
        }
    }
    stop_engines(driver);
    /* Processes that outlive the command may be waiting in a stop of the tracer's making. */
    int status;
    for (pid_t thread;
         driver->session->is_traced && (thread = waitpid(-1, &status, WNOHANG | __WALL)) > 0;)
        if (WIFSTOPPED(status))
            resume(driver, thread, status);
}

static bool attach_engines(struct driver *driver, GError **error)
{
    /* Each process takes a few descriptors here. The command has its own limit by now. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});

    /* The engines' threads must never take a stop signal, which the main thread may be awaiting. */
    sigset_t all;
    command_fill_awaited(&driver->awaited);
    sigprocmask(SIG_BLOCK, &driver->awaited, NULL);
    sigset_t usual;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &usual);
    bool is_attached = true;
    FOR_EACH_ENGINE (chosen, driver->choice)
        if (is_attached && chosen->engine->attach)
            is_attached = chosen->engine->attach(chosen->state, driver->session, error);
    if (driver->child) {
        add_stop_signals(&driver->awaited);
        add_stop_signals(&usual);
    }
    sigprocmask(SIG_SETMASK, &usual, NULL);
    return is_attached && ((driver->signals = signalfd(-1, &driver->awaited, SFD_CLOEXEC)) >= 0 ||
                           FAIL_WITH_ERRNO(error, "wait for", "signals"));
}

static bool launch_command(struct driver *driver, GError **error)
{
    struct launch launch;
    if (!command_hold(driver->session->command, &launch, error))
        return false;
    driver->session->process = driver->child = launch.child;
    if (!attach_engines(driver, error)) {
        command_cancel(&launch);
        return false;
    }
    command_release(&launch);
    supervise(driver);
    return command_confirm(&launch, error);
}

static bool join_process(struct driver *driver, GError **error)
{
    const pid_t process = driver->session->request->process;
    driver->session->process = process;
    driver->end_of_life = (int)syscall(SYS_pidfd_open, process, 0);
    /* Whether a thread's id gets EINVAL or ENOENT depends on the kernel's version. */
    if (driver->end_of_life < 0 && (errno == EINVAL || errno == ENOENT))
        return FAIL(error, EINVAL, "cannot attach to %d: it is a thread; give its process's id",
                    process);
    if (driver->end_of_life < 0)
        return FAIL(error, errno, "cannot attach to %d: %s", process, strerror(errno));
    if (!attach_engines(driver, error))
        return false;
    say("recording process %d; Ctrl-C ends the recording", process);
    supervise(driver);
    return true;
}

bool driver_run(struct session *session, const struct engine_choice *choice, struct saving *saving,
                GError **error)
{
    FOR_EACH_ENGINE (chosen, choice)
        if (chosen->engine->prepare && !chosen->engine->prepare(chosen->state, session, error))
            return false;
    struct driver driver = {session, choice, saving, .end_of_life = -1, .signals = -1};
    session->driver = &driver;
    session->save_snapshot = save_snapshot;
    const bool has_run =
        session->request->process ? join_process(&driver, error) : launch_command(&driver, error);
    session->driver = NULL;
    if (driver.signals >= 0)
        close(driver.signals);
    if (driver.end_of_life >= 0)
        close(driver.end_of_life);
    return has_run;
}
