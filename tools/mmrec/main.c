/* mmrec: runs a command with recording turned on. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "recorder/options.h"
#include "tools/record/command.h"
#include "tools/record/counters.h"
#include "tools/record/exact/exact.h"
#include "tools/record/folder.h"
#include "tools/record/hooks/hooking.h"
#include "tools/record/identity.h"
#include "tools/record/message.h"
#include "tools/record/outcome.h"
#include "tools/record/probes/probing.h"

/* The recorder's own checks, made here so that a mistake stops the run before it starts. */
static bool check_settings(struct request *request)
{
    char message[512];
    struct mmrec_options options = {.error = message, .error_size = sizeof message};
    bool are_valid = mmrec_options_read_environment(&options) == 0;
    if (!are_valid)
        say("%s", message);
    request->probes.max_size = options.max_size;
    return are_valid;
}

static bool apply_settings(struct request *request)
{
    uint64_t size;
    if (request->max_size && !mmrec_parse_size(request->max_size, &size)) {
        say("--max-size is \"%s\": use " MMREC_SIZE_EXAMPLES, request->max_size);
        return false;
    }
    if (request->max_size)
        setenv("MMREC_MAX_SIZE", request->max_size, true);
    if (request->counter)
        setenv("MMREC_COUNTER", request->counter, true);
    return check_settings(request) && counters_check(request->counter);
}

static int run(const struct request *request, struct probing *probing, const char *folder,
               int *status)
{
    if (counters_is_exact(request->counter))
        return exact_record(request, folder, status);
    if (probing && probing_is_ready(probing))
        return probing_record(probing, folder, status);
    pid_t child;
    int failure = command_start(request->command, &child);
    if (!failure)
        *status = command_wait(child);
    return failure;
}

/* NULL if the user has been told already. */
static char *explain_emptiness(const struct request *request, const struct probing *probing)
{
    if (probing)
        return probing_explain_emptiness(probing);
    return g_strdup_printf("%s did not use libmmrec; add MMREC_SCOPE to it and link it with "
                           "`pkg-config --libs mmrec`",
                           request->command[0]);
}

static int record_into_folder(const struct request *request, struct hooking *hooking,
                              struct probing *probing, int *status)
{
    const char *name = request->output ? request->output : MMREC_DEFAULT_DIRECTORY;
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = folder_prepare(name, &error);
    if (!folder) {
        say("%s", error->message);
        return EXIT_OWN_FAILURE;
    }
    setenv("MMREC_OUTPUT", folder, true);
    int failure = run(request, probing, folder, status);
    if (failure)
        return failure;
    if (!folder_note_status(folder, *status, &error))
        say("%s", error->message);
    if (hooking)
        hooking_name_functions(hooking, folder);
    g_autofree char *emptiness =
        hooking ? hooking_explain_emptiness(hooking) : explain_emptiness(request, probing);
    outcome_report(folder, name, emptiness);
    return 0;
}

static int record(struct request *request)
{
    if (!identity_leave_sudo() || !apply_settings(request))
        return EXIT_OWN_FAILURE;
    int failure = request->process ? 0 : command_check(request->command[0]);
    if (failure)
        return failure;
    if (request->list)
        return probing_list(request);

    struct hooking *hooking = NULL;
    if (!hooking_prepare(request, &hooking))
        return EXIT_OWN_FAILURE;
    struct probing *probing = NULL;
    if (!hooking && !request->no_probes && !counters_is_exact(request->counter) &&
        !probing_prepare(request, &probing))
        return EXIT_OWN_FAILURE;
    int status = 0;
    failure = record_into_folder(request, hooking, probing, &status);
    hooking_destroy(hooking);
    probing_destroy(probing);
    if (failure)
        return failure;
    command_imitate(status);
}

int main(int count, char **words)
{
    setlocale(LC_CTYPE, "");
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
        return record(&request);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return 0;
    say("cannot write to stdout: %s", g_strerror(errno));
    return EXIT_OWN_FAILURE;
}
