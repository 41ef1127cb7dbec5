/* Alternates its own scopes with probed calls, for as many milliseconds as it is told. */
#include <mmrec.h>
#include <signal.h>
#include <unistd.h>

#include "probed.h"

PROBED void p_inner(void)
{
    MMREC_SCOPE_ARGS("innermost", "argument");
    MMREC_VALUE("level", -5);
}

PROBED void p_outer(void)
{
    MMREC_SCOPE("middle");
    p_inner();
}

static struct mmrec_scope straddler;

PROBED void opener(void)
{
    usleep(100);
    straddler = mmrec_scope_begin_number("straddler", 1);
    usleep(100);
    sink++;
}

int main(int count, char **words)
{
    MMREC_THREAD_NAME("chief");
    for (int i = atoi(words[1]); i > 0; i--) {
        usleep(1000);
        MMREC_SCOPE("round");
        p_outer();
    }
    if (count > 2 && strcmp(words[2], "straddle") == 0) {
        opener();
        mmrec_scope_end(straddler);
    } else if (count > 2) {
        raise(SIGKILL);
    }
    return 0;
}
