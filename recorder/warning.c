/* Prints to the host's stderr without stdio's state and without raising a signal. */
#include "recorder/warning.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "recorder/thread.h"

static struct mmrec_file_status first_stderr;

void mmrec_warning_init(void)
{
    int saved_errno = errno;
    mmrec_system_status(STDERR_FILENO, &first_stderr);
    errno = saved_errno;
}

static void print_quietly(const char *line, size_t length)
{
    sigset_t pending, raised;
    sigpending(&pending);
    if (write(STDERR_FILENO, line, length) >= 0 || (errno != EPIPE && errno != EFBIG))
        return;
    int number = errno == EPIPE ? SIGPIPE : SIGXFSZ;
    sigemptyset(&raised);
    sigaddset(&raised, number);
    if (!sigismember(&pending, number))
        sigtimedwait(&raised, NULL, &(struct timespec){0});
}

void mmrec_warn(const char *outcome, const char *cause)
{
    struct mmrec_shield shield;
    mmrec_shield_raise(&shield);
    struct mmrec_file_status now;
    if (mmrec_system_status(STDERR_FILENO, &now) == 0 && now.device == first_stderr.device &&
        now.inode == first_stderr.inode) {
        char line[1024];
        size_t length =
            (size_t)snprintf(line, sizeof line, "mmrec: %.100s: %.900s", outcome, cause);
        for (size_t i = 0; i < length; i++)
            if ((unsigned char)line[i] < ' ')
                line[i] = '?';
        line[length] = '\n';
        print_quietly(line, length + 1);
    }
    mmrec_shield_lower(&shield);
}
