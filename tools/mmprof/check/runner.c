#include "tools/mmprof/check/runner.h"

#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "decoder/base/temporary.h"

enum {
    INPUT_LIMIT = 1 << 30,
    POLL_MILLISECONDS = 50,
    LOG_TAIL_SIZE = 8192,
    LOG_TAIL_LINES = 20,
    COARSE_CLOCK_LAG = 20000, /* in microseconds; time() follows the timer tick */
    OPEN_FOLDER_LIMIT = 8,
};

/* Signals */

static const int ending_signals[ENDING_SIGNAL_COUNT] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
static volatile sig_atomic_t caught_signal, running_child;

static void pass_signal_on(int number)
{
    caught_signal = number;
    if (running_child)
        kill(running_child, number);
}

static void catch_signals(struct runner *runner)
{
    const struct sigaction action = {.sa_handler = pass_signal_on, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < ENDING_SIGNAL_COUNT; i++) {
        sigaction(ending_signals[i], NULL, &runner->replaced[i]);
        if (runner->replaced[i].sa_handler != SIG_IGN)
            sigaction(ending_signals[i], &action, NULL);
    }
}

static bool check_not_interrupted(GError **error)
{
    return !caught_signal || FAIL(error, EINTR, "interrupted by signal %d", (int)caught_signal);
}

/* mmprof ignores these, which its children would inherit. */
static void restore_signals(void *unused G_GNUC_UNUSED)
{
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
}

/* The standard input */

static bool has_input(int milliseconds)
{
    return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, milliseconds) > 0;
}

static void close_input(struct runner *runner)
{
    if (runner->input >= 0)
        close(runner->input);
    if (runner->idle_input >= 0)
        close(runner->idle_input);
    runner->input = runner->idle_input = -1;
}

static bool copy_input(struct runner *runner, GError **error)
{
    close_input(runner);
    g_autoptr(GError) cause = NULL;
    runner->input = temporary_file_create(&cause);
    if (cause)
        return FAIL(error, EIO, "cannot keep the standard input for each run: %s", cause->message);
    char piece[BUFSIZ];
    for (size_t total = 0; total <= INPUT_LIMIT;) {
        if (!check_not_interrupted(error))
            return false;
        if (!has_input(POLL_MILLISECONDS))
            continue;
        const ssize_t size = read(STDIN_FILENO, piece, sizeof piece);
        if (size <= 0)
            return size == 0 || FAIL_WITH_ERRNO(error, "read", "the standard input");
        if (write(runner->input, piece, (size_t)size) != size)
            return FAIL(error, EIO,
                        "cannot keep the standard input for each run; make room in TMPDIR");
        total += (size_t)size;
    }
    return FAIL(error, EFBIG,
                "the standard input is a stream of more than 1 GiB; redirect it from a file");
}

/* Some CI runners leave an open pipe there, and never write to it. So until a pipe has something to
 * give, the command gets an empty one of ours: see run_command(). */
static bool open_input(struct runner *runner, GError **error)
{
    struct stat status;
    const bool is_open = fstat(STDIN_FILENO, &status) == 0;
    if (is_open && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))) {
        int ends[2];
        if (has_input(POLL_MILLISECONDS))
            return copy_input(runner, error);
        if (pipe2(ends, O_CLOEXEC) != 0)
            return FAIL_WITH_ERRNO(error, "create", "a pipe");
        runner->input = ends[0];
        runner->idle_input = ends[1];
        return true;
    }
    const bool is_file = is_open && S_ISREG(status.st_mode);
    runner->input_start = is_file ? lseek(STDIN_FILENO, 0, SEEK_CUR) : 0;
    runner->input =
        is_file ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open("/dev/null", O_RDONLY | O_CLOEXEC);
    return runner->input >= 0 || FAIL_WITH_ERRNO(error, "open", "the standard input");
}

/* The runner */

/* Beside mmprof where it is installed, and then where it is built. */
static char *find_mmrec(void)
{
    static const char *const places[] = {"mmrec", "../mmrec/mmrec"};
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = self ? g_path_get_dirname(self) : NULL;
    for (size_t i = 0; folder && i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_canonicalize_filename(places[i], folder);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && access(path, X_OK) == 0)
            return g_steal_pointer(&path);
    }
    return g_find_program_in_path("mmrec");
}

bool runner_init(struct runner *runner, const char *prepare, GError **error)
{
    *runner = (struct runner){prepare, find_mmrec(), .input = -1, .idle_input = -1};
    catch_signals(runner);
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, no status can be had */
    if (!runner->mmrec)
        return FAIL(error, ENOENT,
                    "running a command takes mmrec, which is neither beside mmprof nor in PATH");
    g_autofree char *scratch = g_build_filename(g_get_tmp_dir(), "mmprof-check-XXXXXX", NULL);
    if (!g_mkdtemp(scratch))
        return FAIL(error, errno, "cannot make a folder for the recordings in %s: %s; set TMPDIR",
                    g_get_tmp_dir(), g_strerror(errno));
    runner->scratch = g_steal_pointer(&scratch);
    return open_input(runner, error);
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int type G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    (void)remove(path);
    return 0;
}

void runner_finish(struct runner *runner)
{
    if (runner->scratch)
        nftw(runner->scratch, remove_entry, OPEN_FOLDER_LIMIT, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    close_input(runner);
    g_free(runner->scratch);
    g_free(runner->mmrec);
    for (size_t i = 0; i < ENDING_SIGNAL_COUNT; i++)
        sigaction(ending_signals[i], &runner->replaced[i], NULL);
    if (caught_signal)
        raise(caught_signal);
}

char *runner_name_folder(struct runner *runner)
{
    return g_strdup_printf("%s/%u", runner->scratch, ++runner->recordings);
}

void runner_await_next_second(const struct runner *runner)
{
    const int64_t left =
        (runner->last_second + 1) * G_USEC_PER_SEC + COARSE_CLOCK_LAG - g_get_real_time();
    if (left > 0)
        g_usleep((gulong)MIN(left, G_USEC_PER_SEC + COARSE_CLOCK_LAG));
}

/* Children */

/* A child's output and errors go to one file, whatever ours are: the C library does other work for
 * a terminal. */
struct child {
    char **words;
    char **environment; /* NULL for ours */
    int input;          /* -1 for none */
    int idle_input;     /* as in struct runner; closed if the child yields */
    int log;
    int status;
    bool has_yielded; /* it was ended, because our standard input has begun to come */
};

static bool run_child(struct child *child, GError **error)
{
    g_autoptr(GError) cause = NULL;
    GPid pid;
    if (!check_not_interrupted(error))
        return false;
    child->log = temporary_file_create(&cause);
    if (cause || !g_spawn_async_with_fds(NULL, child->words, child->environment,
                                         G_SPAWN_DO_NOT_REAP_CHILD, restore_signals, NULL, &pid,
                                         child->input, child->log, child->log, &cause))
        return FAIL(error, EIO, "cannot run %s: %s", child->words[0], cause->message);
    running_child = pid;
    if (caught_signal)
        kill(pid, caught_signal);
    while (waitpid(pid, &child->status,
                   child->idle_input >= 0 && !child->has_yielded ? WNOHANG : 0) == 0) {
        child->has_yielded = has_input(POLL_MILLISECONDS);
        if (child->has_yielded) {
            kill(pid, SIGTERM);
            close(child->idle_input);
        }
    }
    running_child = 0;
    return check_not_interrupted(error);
}

/* Passes on the last lines of a child's log, or only mmrec's warnings among them. */
static void show_log(int log, bool has_failed)
{
    char tail[LOG_TAIL_SIZE + 1];
    const off_t end = lseek(log, 0, SEEK_END);
    const ssize_t size = pread(log, tail, LOG_TAIL_SIZE, MAX(end - LOG_TAIL_SIZE, 0));
    for (ssize_t i = 0; i < size; i++)
        if (!tail[i])
            tail[i] = ' ';
    tail[MAX(size, 0)] = '\0';
    g_auto(GStrv) lines = g_strsplit(g_strchomp(tail), "\n", -1);
    const unsigned count = g_strv_length(lines);
    for (unsigned i = count - MIN(count, LOG_TAIL_LINES); i < count; i++) {
        char *own = strstr(lines[i], "mmrec: ");
        if (own && !g_str_has_prefix(own, "mmrec: wrote ") && !has_failed)
            report("%s", own);
        if (own && g_str_has_prefix(own, "mmrec: wrote "))
            *own = '\0';
        if (has_failed && *lines[i])
            report("| %s", lines[i]);
    }
}

static bool prepare(const struct runner *runner, GError **error)
{
    if (!runner->prepare)
        return true;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "/bin/sh", "-c", runner->prepare, NULL);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    struct child child = {words, .input = -1, .idle_input = -1, .log = -1};
    bool is_done = run_child(&child, error);
    if (is_done && child.status != 0) {
        show_log(child.log, true);
        is_done = FAIL(error, ECHILD, "--prepare '%s' failed", runner->prepare);
    }
    if (child.log >= 0)
        close(child.log);
    return is_done;
}

/* A command that ends while our standard input is still silent has not needed it. If input comes
 * first, the command starts again with all of it. */
static bool run_command(struct runner *runner, struct child *child, GError **error)
{
    do {
        if (child->has_yielded) {
            close(child->log);
            child->log = -1;
            if (!copy_input(runner, error))
                return false;
        }
        if (!prepare(runner, error))
            return false;
        lseek(runner->input, runner->input_start, SEEK_SET);
        child->input = runner->input;
        child->idle_input = runner->idle_input;
        child->has_yielded = false;
        const bool has_run = run_child(child, error);
        runner->idle_input = child->has_yielded ? -1 : runner->idle_input;
        if (!has_run)
            return false;
    } while (child->has_yielded);
    return true;
}

static bool explain_failure(const char *program, const char *folder, GError **error)
{
    g_autofree char *status = failure_noted_at(folder);
    if (!status || !g_file_test(folder, G_FILE_TEST_IS_DIR))
        return FAIL(error, ECHILD, "mmrec could not record %s", program);
    return FAIL(error, ERROR_NOT_COMPARABLE,
                "%s %s %s; make it succeed, and pass any environment variable that it needs with "
                "--env NAME",
                program,
                g_str_has_prefix(status, "signal") ? "was killed by" : "exited with status",
                status);
}

bool runner_record(struct runner *runner, const struct recipe *recipe, const char *folder,
                   enum telling telling, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, runner->mmrec, "--output", folder, NULL);
    g_strv_builder_addv(builder, (const char **)(void *)recipe->options);
    g_strv_builder_add(builder, "--");
    g_strv_builder_addv(builder, (const char **)(void *)recipe->command);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    struct child child = {words, recipe->environment, .log = -1};
    bool is_done = run_command(runner, &child, error);
    runner->last_second = g_get_real_time() / G_USEC_PER_SEC;
    if (is_done && (telling == TELL_ALL || (telling == TELL_FAILURE && child.status != 0)))
        show_log(child.log, child.status != 0);
    if (child.log >= 0)
        close(child.log);
    return is_done && (child.status == 0 || explain_failure(recipe->command[0], folder, error));
}
