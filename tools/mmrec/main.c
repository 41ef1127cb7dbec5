/* mmrec: runs a command with recording turned on. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "decoder/elf/mapping_guard.h"
#include "tools/mmrec/options.h"
#include "tools/record/base/message.h"
#include "tools/record/command.h"
#include "tools/record/counter_check.h"
#include "tools/record/record.h"

/* The command's own failure comes before mmrec's. */
static int record_and_exit(struct request *request)
{
    int status;
    g_autoptr(GError) error = NULL;
    const bool is_recorded = record(request, &status, &error);
    if (error)
        say("%s", error->message);
    if (error && error->domain == COMMAND_ERROR)
        return error->code;
    if (!is_recorded && !status)
        return EXIT_OWN_FAILURE;
    command_imitate(status);
}

int main(int count, char **words)
{
    setlocale(LC_CTYPE, "");
    mapping_guards_enable();
    static struct request request;
    g_autoptr(GError) error = NULL;
    if (!request_parse(&request, count, words, &error)) {
        say("%s; see mmrec --help", error->message);
        return EXIT_OWN_FAILURE;
    }
    if (request.version)
        puts("mmrec " PROJECT_VERSION);
    else if (request.list_counters)
        counters_list();
    else
        return record_and_exit(&request);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return 0;
    say("cannot write to stdout: %s", g_strerror(errno));
    return EXIT_OWN_FAILURE;
}
