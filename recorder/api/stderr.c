/* The output goes past stdio, whose state is the host's, and raises no signal. */
#include "recorder/api/stderr.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "counters/clock.h"
#include "counters/system_call.h"
#include "recorder/lanes/thread.h"
#include "recorder/mmrec.h"
#include "recorder/os/ci_commands.h"

static struct mmrec_file_status first_stderr;

void mmrec_stderr_init(void)
{
    int saved_errno = errno;
    mmrec_system_status(STDERR_FILENO, &first_stderr);
    errno = saved_errno;
}

/* A signal that the write raises is blocked, and is taken back. */
static void write_quietly(void *unused, const char *text, size_t size)
{
    (void)unused;
    sigset_t pending, raised;
    MMREC_MARKED(rt_sigpending, sigpending(&pending));
    ssize_t written;
    do {
        written = MMREC_FILE_CALL(write, write, STDERR_FILENO, text, size);
        text += written > 0 ? written : 0;
        size -= written > 0 ? (size_t)written : 0;
    } while (size && (written > 0 || (written < 0 && errno == EINTR)));
    if (written >= 0 || (errno != EPIPE && errno != EFBIG))
        return;
    int number = errno == EPIPE ? SIGPIPE : SIGXFSZ;
    sigemptyset(&raised);
    sigaddset(&raised, number);
    struct mmrec_shield shield;
    mmrec_shield_raise(&shield);
    if (!sigismember(&pending, number))
        sigtimedwait(&raised, NULL, &(struct timespec){0});
    mmrec_shield_lower(&shield);
}

static bool is_first_stderr(void)
{
    struct mmrec_file_status now;
    return mmrec_system_status(STDERR_FILENO, &now) == 0 && now.device == first_stderr.device &&
           now.inode == first_stderr.inode;
}

void mmrec_stderr_print(const void *text, size_t size, bool is_guarded)
{
    /* A full pipe blocks the write, as it would the host's own, and Ctrl-C must still work. There
     * is no shield, which a handler that exits or jumps out would leave raised. */
    int saved_errno = errno;
    sigset_t raised, previous;
    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    MMREC_MARKED(rt_sigprocmask, pthread_sigmask(SIG_BLOCK, &raised, &previous));
    if (size && (!is_guarded || is_first_stderr()))
        mmrec_ci_defuse(text, size, true, write_quietly, NULL);
    mmrec_system_restore_signals(&previous);
    errno = saved_errno;
}

void mmrec_stderr_disarm(char *text, size_t size)
{
    const unsigned char *bytes = (unsigned char *)text;
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == 0xC2 && i + 1 < size && bytes[i + 1] < 0xA0) /* U+0080 to U+009F */
            text[i] = text[i + 1] = '?';
        else if (bytes[i] < ' ' || bytes[i] == 0x7F)
            text[i] = '?';
    }
}

void mmrec_warn(const char *outcome, const char *cause)
{
    char line[1024];
    size_t length = (size_t)snprintf(line, sizeof line, "mmrec: %.100s: %.900s\n", outcome, cause);
    mmrec_stderr_disarm(line, length - 1);
    mmrec_stderr_print(line, length, true);
}

/* MMREC_PRINT_TIME: a scope that prints its own time, and needs no recording. */

struct mmrec_stopwatch mmrec_stopwatch_start(const char *label)
{
    return (struct mmrec_stopwatch){label ? label : "(null)", mmrec_monotonic_now()};
}

void mmrec_stopwatch_print(const struct mmrec_stopwatch *stopwatch)
{
    uint64_t microseconds = (mmrec_monotonic_now() - stopwatch->start) / 1000;
    int saved_errno = errno;
    char line[1024];
    size_t length = (size_t)snprintf(line, sizeof line, "%.900s: %" PRIu64 ".%03" PRIu64 "ms\n",
                                     stopwatch->label, microseconds / 1000, microseconds % 1000);
    mmrec_stderr_disarm(line, length - 1);
    mmrec_stderr_print(line, length, false);
    errno = saved_errno;
}
