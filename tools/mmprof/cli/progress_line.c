/* A timer's signal draws the line, so that the line needs no thread, and moves on while mmprof
 * is inflating, sorting or waiting for a pipe. */
#include "tools/mmprof/cli/progress_line.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "decoder/model/progress.h"

#define CLEAR_LINE "\r\033[K"

enum {
    TICKS_PER_SECOND = 5
};

static volatile sig_atomic_t is_running;
static volatile sig_atomic_t is_drawn;
static volatile sig_atomic_t ticks;

static void yield_to_output(FILE *file)
{
    struct stat status;
    if (is_running && (fstat(fileno(file), &status) != 0 || S_ISFIFO(status.st_mode) ||
                       S_ISSOCK(status.st_mode) || isatty(fileno(file))))
        progress_line_stop();
}

static struct progress progress = {.before_output = yield_to_output};

/* A signal handler may not call printf. */
static char *put_number(char *at, const char *before, unsigned number, const char *after)
{
    at = stpcpy(at, before);
    unsigned scale = 1;
    while (number / scale >= 10)
        scale *= 10;
    for (; scale; scale /= 10)
        *at++ = (char)('0' + number / scale % 10);
    return stpcpy(at, after);
}

static bool show(const char *text)
{
    return write(STDERR_FILENO, text, strlen(text)) > 0;
}

static void draw(int signal_number G_GNUC_UNUSED)
{
    const int saved_errno = errno;
    const uint64_t done = progress.done;
    const uint64_t total = progress.total;
    char line[96];
    char *at = stpcpy(line, CLEAR_LINE "mmprof: ");
    if (done < total)
        at = put_number(at, "reading, ", (unsigned)(100 * (double)done / (double)total), "%");
    else
        at = stpcpy(at, "working");
    if (progress.passes > 1)
        at = put_number(at, ", pass ", progress.passes, "");
    put_number(at, ", ", 1 + (unsigned)ticks++ / TICKS_PER_SECOND, " s");

    const pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (is_running && (foreground < 0 || foreground == getpgrp()) && show(line))
        is_drawn = true;
    errno = saved_errno;
}

void progress_line_start(void)
{
    if (!isatty(STDERR_FILENO) || g_strcmp0(g_getenv("TERM"), "dumb") == 0)
        return;
    watched_progress = &progress;
    is_running = true;
    const struct sigaction action = {.sa_handler = draw, .sa_flags = SA_RESTART};
    const struct itimerval timer = {.it_value.tv_sec = 1,
                                    .it_interval.tv_usec = G_USEC_PER_SEC / TICKS_PER_SECOND};
    if (sigaction(SIGALRM, &action, NULL) == 0)
        setitimer(ITIMER_REAL, &timer, NULL);
}

void progress_line_stop(void)
{
    if (!is_running)
        return;
    is_running = false;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    if (is_drawn)
        show(CLEAR_LINE);
}
