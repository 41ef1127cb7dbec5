/* Fifty scopes of 200,000 instructions each. `workload SCOPE EXTRA` adds EXTRA instructions to the
 * scope with that number. */
#include <stdio.h>
#include <stdlib.h>

#include "../../programs/loops.h"

enum {
    SCOPES = 50,
    INSTRUCTIONS = 200000
};

int main(int argc, char **argv)
{
    long extra[SCOPES] = {0};
    char labels[SCOPES][24];
    if (argc == 3)
        extra[strtoul(argv[1], NULL, 10) % SCOPES] = strtol(argv[2], NULL, 10);
    for (int i = 0; i < SCOPES; i++)
        snprintf(labels[i], sizeof labels[i], "step_%02d", i);

    MMREC_SCOPE("all");
    for (int i = 0; i < SCOPES; i++) {
        MMREC_SCOPE_DYNAMIC(labels[i]);
        spin((INSTRUCTIONS + extra[i]) / 2);
    }
    return 0;
}
