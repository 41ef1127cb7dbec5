/* Makes the process fail in good order. */
#include "tools/mmprof/cli/safeguards.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "decoder/elf/mapping_guard.h"
#include "tools/mmprof/cli/invocation.h"

/* Or the next file to be opened would get the number, and with it the output or the warnings. The
 * stand-in is open the wrong way round, so that using it fails as before. */
static void occupy_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            (void)open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

/* For the help and the version, after which GLib may call exit() itself. */
static void check_printing(void)
{
    if (!output_has_closed_stdout() && (fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE) {
        report("cannot write standard output: %s", g_strerror(errno));
        _exit(EXIT_ERROR);
    }
}

void safeguards_install(void)
{
    static bool is_installed;
    if (is_installed)
        return;
    is_installed = true;
    occupy_closed_streams();
    /* Both become failed writes. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    mapping_guards_enable();
    atexit(check_printing);
}
