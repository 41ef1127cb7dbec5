/* series COMMAND...
 *
 * Runs mmprof with the words of each command in turn, and stops at a failure. Under an instruction
 * counter, one process for all of them saves most of the time. */
#include <stdio.h>

#include "tests/fuzz/in_process.h"

int main(int count, char **commands)
{
    int status = 0;
    for (int i = 1; status == 0 && i < count; i++) {
        g_auto(GStrv) words = g_strsplit(commands[i], " ", 0);
        struct in_process run;
        in_process_run(&run, words);
        status = run.status;
        if (status != 0)
            fprintf(stderr, "%s: %s", commands[i], run.messages->str);
        in_process_finish(&run);
    }
    return status;
}
