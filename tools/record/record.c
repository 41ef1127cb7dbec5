/* The course of a recording. */
#include "tools/record/record.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "recorder/lanes/options.h"
#include "tools/record/base/folder.h"
#include "tools/record/base/message.h"
#include "tools/record/command.h"
#include "tools/record/counter_check.h"
#include "tools/record/driver.h"
#include "tools/record/outcome.h"
#include "tools/record/probes/probe_listing.h"
#include "tools/record/rotation.h"
#include "tools/record/service/service.h"
#include "tools/record/sudo.h"

/* Makes the recorder's own checks here too, so that a mistake stops the run before it starts. */
static bool apply_settings(struct request *request, GError **error)
{
    uint64_t size;
    if (request->max_size && !mmrec_parse_size(request->max_size, &size))
        return FAIL(error, EINVAL, "--max-size is \"%s\": use " MMREC_SIZE_EXAMPLES,
                    request->max_size);
    if (request->max_size)
        setenv("MMREC_MAX_SIZE", request->max_size, true);
    if (request->counter)
        setenv("MMREC_COUNTER", request->counter, true);
    char message[512];
    struct mmrec_options options = {.error = message, .error_size = sizeof message};
    if (mmrec_options_read_environment(&options) != 0)
        return FAIL(error, EINVAL, "%s", message);
    request->probes.max_size = options.max_size;
    return counters_check(request->counter, error);
}

static bool check_target(const struct request *request, GError **error)
{
    if (!request->process)
        return command_check(request->command[0], error);
    return (request->process != getpid() && (kill(request->process, 0) == 0 || errno != ESRCH)) ||
           FAIL(error, ESRCH, "cannot attach to %d: there is no such process", request->process);
}

static void explain_emptiness(const struct engine_choice *choice)
{
    const struct chosen_engine *last = &choice->engines[choice->count - 1];
    if (choice->lacks_probes || !last->engine->explain_empty)
        return;
    g_autofree char *cause = last->engine->explain_empty(last->state);
    if (choice->why_not_sampled)
        say("nothing was recorded: the program opened no profile, and %s", choice->why_not_sampled);
    else if (cause)
        say("nothing was recorded: %s", cause);
}

static bool finish_engines(struct session *session, const struct engine_choice *choice,
                           GError **error)
{
    bool are_finished = true;
    FOR_EACH_ENGINE (chosen, choice)
        if (chosen->engine->finish)
            are_finished &= chosen->engine->finish(chosen->state, session, error);
    return are_finished;
}

static bool record_into_folder(const struct request *request, const struct engine_choice *choice,
                               struct rotation *rotation, int *status, GError **error)
{
    const char *name = request->output ? request->output : MMREC_DEFAULT_DIRECTORY;
    if (!rotation_init(rotation, name, error))
        return false;
    const char *folder = rotation->folder;
    setenv("MMREC_OUTPUT", folder, true);
    struct session session = {request, folder, .command = request->command};
    /* The exact counter takes the events itself, and a process of -p has its own settings. */
    struct service *service = NULL;
    if (!request->process && !counter_is_exact(request->counter) &&
        !(service = service_create(&session, error)))
        return false;
    const bool has_run = driver_run(&session, choice, error);
    const bool could_record = service_destroy(service);
    if (!has_run)
        return false;
    rotation->has_started = true;
    const bool are_finished = finish_engines(&session, choice, error) && could_record;
    *status = session.status;
    g_autoptr(GError) failure = NULL;
    if (!folder_note_status(folder, session.status, &failure))
        say("%s", failure->message);
    if (outcome_report(folder, name))
        return are_finished;
    if (are_finished)
        explain_emptiness(choice);
    return are_finished && !choice->lacks_probes;
}

/* Otherwise a file of mmrec's would take the number, and get its messages. The command still finds
 * the descriptor closed. */
static void reserve_standard_descriptors(void)
{
    for (int number = STDIN_FILENO; number <= STDERR_FILENO; number++)
        if (fcntl(number, F_GETFD) < 0)
            open("/dev/null", O_RDWR | O_CLOEXEC);
}

bool record(struct request *request, int *status, GError **error)
{
    *status = 0;
    reserve_standard_descriptors();
    if (!identity_leave_sudo(error) || !apply_settings(request, error))
        return false;
    if (request->list)
        return (request->process || check_target(request, error)) && listing_print(request, error);
    struct engine_choice choice = {0};
    struct rotation rotation = {0};
    const bool is_recorded = check_target(request, error) &&
                             engine_choice_init(&choice, request, error) &&
                             record_into_folder(request, &choice, &rotation, status, error);
    engine_choice_finish(&choice);
    rotation_finish(&rotation);
    return is_recorded;
}
