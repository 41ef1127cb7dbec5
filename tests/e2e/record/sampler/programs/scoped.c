/* Calls one function in each of its scopes, and another outside them. */
#include <mmrec.h>
#include <unistd.h>

#include "../../timers/programs/burn.h"

BURNER(in_parse)
BURNER(in_round)
BURNER(outside)

/* With an argument, it also sleeps. */
int main(int count, char **arguments)
{
    (void)arguments;
    for (int i = 0; i < 10; i++) {
        outside(10);
        MMREC_SCOPE("round");
        {
            MMREC_SCOPE("parse");
            in_parse(10);
            usleep(count > 1 ? 150000 : 0);
        }
        in_round(10);
    }
    for (int i = 0; i < 500000; i++) { /* for the flusher to write */
        MMREC_SCOPE("brief");
    }
}
