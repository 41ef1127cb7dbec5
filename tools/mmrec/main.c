/* mmrec: runs a command with recording turned on. */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "counters/counter.h"
#include "recorder/options.h"
#include "tools/mmrec/command.h"
#include "tools/mmrec/counters.h"
#include "tools/mmrec/exact/exact.h"
#include "tools/mmrec/folder.h"
#include "tools/mmrec/message.h"
#include "tools/mmrec/outcome.h"

static bool parse(struct request *request, int count, char **words, GError **error)
{
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request->output,
         "Write one profile per process to DIR (" MMREC_DEFAULT_DIRECTORY ")", "DIR"},
        {"counter", 0, 0, G_OPTION_ARG_FILENAME, &request->counter,
         "What to measure (" MMREC_WALL_TIME ")", "NAME"},
        {"function", 'f', 0, G_OPTION_ARG_FILENAME_ARRAY, &request->includes,
         "Record the functions whose demangled names match", "GLOB"},
        {"exclude", 'x', 0, G_OPTION_ARG_FILENAME_ARRAY, &request->excludes,
         "Leave out the functions whose demangled names match", "GLOB"},
        {"max-size", 0, 0, G_OPTION_ARG_FILENAME, &request->max_size,
         "Count events as lost once a profile has this size, such as 500M", "SIZE"},
        {"no-probes", 0, 0, G_OPTION_ARG_NONE, &request->no_probes,
         "Record only the program's own scopes", NULL},
        {"list-counters", 0, 0, G_OPTION_ARG_NONE, &request->list_counters,
         "Say which counters work on this machine", NULL},
        {"version", 0, 0, G_OPTION_ARG_NONE, &request->version, "Print the version", NULL},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("-- COMMAND [ARGUMENT...]");
    g_option_context_set_summary(context, "Runs a command, and records where it spends its time.");
    g_option_context_set_description(
        context, "An earlier recording in DIR becomes DIR.old. The exit status is the command's;\n"
                 "125 means that mmrec failed, 126 that the command cannot run, 127 that it was\n"
                 "not found.\n\n"
                 "Example:\n  mmrec -- ./compiler input.c && mmprof summarize\n");
    g_option_context_set_strict_posix(context, TRUE);
    g_option_context_add_main_entries(context, entries, NULL);
    exact_add_options(context);
    if (!g_option_context_parse(context, &count, &words, error))
        return false;
    request->command = words + 1 + (count > 1 && strcmp(words[1], "--") == 0);
    words[count] = NULL;
    if (!request->counter)
        request->counter = g_strdup(mmrec_environment("MMREC_COUNTER"));
    return request->version || request->list_counters || *request->command ||
           FAIL(error, EINVAL, "no command was given");
}

/* The recorder's own checks, made here so that a mistake stops the run before it starts. */
static bool check_settings(void)
{
    char message[512];
    struct mmrec_options options = {.error = message, .error_size = sizeof message};
    bool are_valid = mmrec_options_read_environment(&options) == 0;
    if (!are_valid)
        say("%s", message);
    return are_valid;
}

static bool apply_settings(const struct request *request)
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
    return check_settings() && counters_check(request->counter);
}

static int run(const struct request *request, const char *folder, int *status)
{
    if (counters_is_exact(request->counter))
        return exact_record(request, folder, status);
    if (request->includes || request->excludes) {
        say("-f and -x need --counter exact");
        return EXIT_OWN_FAILURE;
    }
    pid_t child;
    int failure = command_start(request->command, &child);
    if (!failure)
        *status = command_wait(child);
    return failure;
}

static int record(const struct request *request)
{
    if (!apply_settings(request))
        return EXIT_OWN_FAILURE;
    int failure = command_check(request->command[0]);
    if (failure)
        return failure;

    const char *name = request->output ? request->output : MMREC_DEFAULT_DIRECTORY;
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = folder_prepare(name, &error);
    if (!folder) {
        say("%s", error->message);
        return EXIT_OWN_FAILURE;
    }
    setenv("MMREC_OUTPUT", folder, true);
    int status;
    failure = run(request, folder, &status);
    if (failure)
        return failure;
    if (!folder_note_status(folder, status, &error))
        say("%s", error->message);
    outcome_report(folder, name, request->command[0]);
    command_imitate(status);
}

int main(int count, char **words)
{
    setlocale(LC_CTYPE, "");
    static struct request request;
    g_autoptr(GError) error = NULL;
    if (!parse(&request, count, words, &error)) {
        say("%s; see mmrec --help", error->message);
        return EXIT_OWN_FAILURE;
    }
    if (request.version)
        return puts("mmrec " PROJECT_VERSION) < 0 ? EXIT_OWN_FAILURE : 0;
    if (request.list_counters) {
        counters_list();
        return 0;
    }
    return record(&request);
}
