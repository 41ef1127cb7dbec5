#include "tools/record/record.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <pwd.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "decoder/base/error.h"
#include "decoder/input/inputs.h"
#include "recorder/format/format.h"
#include "recorder/format/tags.h"
#include "recorder/lanes/options.h"
#include "recorder/offline/salvage.h"
#include "tools/record/base/folder.h"
#include "tools/record/base/message.h"
#include "tools/record/base/snapshot_requests.h"
#include "tools/record/command.h"
#include "tools/record/counter_check.h"
#include "tools/record/driver.h"
#include "tools/record/ended/ended_profiles.h"
#include "tools/record/probes/listing.h"
#include "tools/record/rotation.h"
#include "tools/record/service/service.h"

static bool read_id(const char *variable, guint64 *id)
{
    const char *text = getenv(variable);
    return text && g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT32 - 1, id, NULL);
}

static bool keep_probing_capabilities(void)
{
    static const unsigned kept[] = {CAP_BPF,        CAP_PERFMON,         CAP_SYS_ADMIN,
                                    CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH, CAP_SYSLOG};
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct old[_LINUX_CAPABILITY_U32S_3] = {{0}};
    struct __user_cap_data_struct new[_LINUX_CAPABILITY_U32S_3] = {{0}};
    if (syscall(SYS_capget, &header, old) != 0)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++) {
        unsigned word = CAP_TO_INDEX(kept[i]);
        new[word].permitted |= old[word].permitted & 1U << kept[i] % 32;
        new[word].effective = new[word].permitted;
    }
    return syscall(SYS_capset, &header, new) == 0;
}

/* Under sudo, becomes the user who invoked it, so that nothing that mmrec creates, moves or runs
 * is root's doing. Only the capabilities that probes and the kernel's stacks need are kept, and
 * no command inherits those. Call it before any thread is started. */
static bool leave_sudo(GError **error)
{
    guint64 user, group;
    if (geteuid() != 0 || !read_id("SUDO_UID", &user) || !read_id("SUDO_GID", &group) || !user)
        return true;
    const struct passwd *account = getpwuid((uid_t)user);
    if (account) {
        setenv("HOME", account->pw_dir, true);
        setenv("USER", account->pw_name, true);
        setenv("LOGNAME", account->pw_name, true);
    }
    if ((account ? initgroups(account->pw_name, (gid_t)group) : setgroups(0, NULL)) == 0 &&
        setgid((gid_t)group) == 0 && prctl(PR_SET_KEEPCAPS, 1) == 0 && setuid((uid_t)user) == 0 &&
        keep_probing_capabilities())
        return true;
    return FAIL(error, errno,
                "cannot become user %u, who ran sudo: %s; unset SUDO_UID to run as root",
                (unsigned)user, strerror(errno));
}

/* After the run: completes the profiles, and sums up the folder. */

struct outcome {
    unsigned profiles;
    unsigned running;
    unsigned incomplete;
    unsigned with_events;
    uint64_t lost;
    uint64_t summed;
    uint64_t size;
};

static bool note_profile(void *context, struct profile *profile, GError **error)
{
    (void)error;
    struct outcome *outcome = context;
    outcome->lost += profile->lost;
    outcome->summed += data_quality_of(profile).summed;
    outcome->incomplete += profile->is_incomplete;
    struct batch batch;
    profile_rewind(profile, FORWARD);
    while (!profile->has_events && profile_read(profile, &batch))
        continue;
    outcome->with_events += profile->has_events;
    return !profile->error;
}

static void inspect(struct outcome *outcome, const char *path)
{
    g_autoptr(GError) error = NULL;
    if (!folder_visit_profile(path, note_profile, outcome, &error))
        say("%s", error->message);
}

static void complete(struct outcome *outcome, const char *path)
{
    int error = mmrec_salvage_in_place(path);
    struct stat status;
    if (stat(path, &status) != 0)
        return;
    /* A process that died while it was starting to record has nothing to keep. */
    if (error == -ENODATA || (error == -ENOENT && !status.st_size)) {
        g_autofree char *side = g_strconcat(path, MM_SIDE_SUFFIX, NULL);
        unlink(side);
        unlink(path);
        return;
    }
    outcome->profiles++;
    if (error == -EBUSY) {
        outcome->running++;
        return;
    }
    if (error && error != -ENOENT)
        say("cannot complete %s: %s; keep its side file with it", path,
            mmrec_salvage_explain(error));
    outcome->size += (uint64_t)status.st_size;
    inspect(outcome, path);
}

/* How to name the folder to mmprof in a shell, with a space before it. */
static char *as_argument(const char *name)
{
    if (strcmp(name, MMREC_DEFAULT_DIRECTORY) == 0)
        return g_strdup("");
    g_autofree char *path = g_strconcat(*name == '-' ? "./" : "", name, NULL);
    bool is_plain = !path[strspn(path, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-./+")];
    g_autofree char *quoted = is_plain ? g_strdup(path) : g_shell_quote(path);
    return g_strconcat(" ", quoted, NULL);
}

static void sum_up(const struct outcome *outcome, const char *name, bool follows_periods)
{
    g_autofree char *size = g_format_size(outcome->size), *argument = as_argument(name);
    g_autoptr(GString) details = g_string_new(size);
    if (outcome->incomplete)
        g_string_append_printf(details, ", %u incomplete", outcome->incomplete);
    if (outcome->running)
        g_string_append_printf(details, ", %u still being written", outcome->running);
    if (outcome->summed)
        g_string_append_printf(details, ", %" PRIu64 " event%s added up past --max-size",
                               outcome->summed, outcome->summed == 1 ? "" : "s");
    if (outcome->lost)
        g_string_append_printf(details, ", %" PRIu64 " event%s lost", outcome->lost,
                               outcome->lost == 1 ? "" : "s");
    else if (!outcome->with_events && !outcome->running)
        g_string_append(details, ", no events");
    say("wrote %u profile%s (%s)%s to %s; see it with: mmprof view%s", outcome->profiles,
        outcome->profiles == 1 ? "" : "s", details->str,
        follows_periods ? " for the last period" : "", name, argument);
}

/* Completes the profiles of processes that did not close them, and says in one line what the
 * folder holds. `name` is the folder as the user wrote it. False if there is no profile. */
static bool outcome_report(const char *folder, const char *name, bool follows_periods)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) paths = folder_list_profiles(folder, &error);
    if (!paths) {
        say("%s", error->message);
        return false;
    }
    struct outcome outcome = {0};
    for (guint i = 0; i < paths->len; i++)
        complete(&outcome, paths->pdata[i]);
    if (outcome.profiles)
        sum_up(&outcome, name, follows_periods);
    return outcome.profiles;
}

/* The course of a recording */

/* The processes and the builder both find the tags in the environment. The last of a key wins. */
static bool apply_tags(char **tags, GError **error)
{
    g_autoptr(GString) list = g_string_new(mmrec_environment("MMREC_TAGS"));
    if (!tags || !mmrec_tags_are_valid(list->str))
        return true;
    for (; *tags; tags++) {
        g_auto(GStrv) parts = g_strsplit(*tags, "=", 2);
        const bool is_pair = g_strv_length(parts) == 2 && !strchr(parts[0], ',');
        if (is_pair)
            builder_list_tag(list, parts[0], parts[1]);
        if (!is_pair || !mmrec_tags_are_valid(list->str))
            return FAIL(error, EINVAL, "--tag is \"%.100s\": use " MMREC_TAG_RULE, *tags);
    }
    setenv("MMREC_TAGS", list->str, true);
    return true;
}

/* Makes the recorder's own checks here too, so that a mistake stops the run before it starts. */
static bool apply_settings(struct record_request *request, GError **error)
{
    uint64_t size;
    if (request->max_size && !mmrec_parse_budget(request->max_size, &size))
        return FAIL(error, EINVAL, "--max-size is \"%s\": use " MMREC_BUDGET_EXAMPLES,
                    request->max_size);
    if (request->max_size)
        setenv("MMREC_MAX_SIZE", request->max_size, true);
    if (!apply_tags(request->tags, error))
        return false;
    if (request->counter)
        setenv("MMREC_COUNTER", request->counter, true);
    char message[512];
    struct mmrec_options options = {.error = message, .error_size = sizeof message};
    if (mmrec_options_read_environment(&options) != 0)
        return FAIL(error, EINVAL, "%s", message);
    request->budget = request->probes.max_size = options.max_size;
    return counter_check(request->counter, error);
}

static bool check_target(const struct record_request *request, GError **error)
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

/* The command that leaves out what was quicker than any trigger; or "" without triggers. */
static char *suggest_tree(const struct mmrec_triggers *triggers, const char *name)
{
    const uint64_t threshold = mmrec_triggers_lowest(triggers);
    if (threshold == MMREC_NO_TRIGGER)
        return g_strdup("");
    g_autofree char *first = g_strconcat(name, "/" MM_SNAPSHOT_PREFIX "1", NULL);
    g_autofree char *argument = as_argument(first);
    return g_strdup_printf("; see what was slow with: mmprof tree --filter '*>%" PRIu64 "'%s",
                           threshold / MMREC_MILLISECOND, argument);
}

static void report_saved(const struct saving *saving, const char *name)
{
    g_autofree char *advice = suggest_tree(&saving->session->request->triggers, name);
    if (saving->snapshots)
        say("saved %u snapshot%s in %s/" MM_SNAPSHOT_PREFIX "*%s", saving->snapshots,
            saving->snapshots == 1 ? "" : "s", name, advice);

    if (saving->periods)
        say("closed %u period%s, and kept %u in %s/" MM_PERIOD_PREFIX "*", saving->periods,
            saving->periods == 1 ? "" : "s", saving->kept_periods.length, name);
}

static bool run_session(struct session *session, struct saving *saving, struct rotation *rotation,
                        const char *name, GError **error)
{
    const struct record_request *request = session->request;
    const struct engine_choice *choice = saving->choice;
    /* The exact counter takes the events itself, and a process of -p has its own settings. */
    const bool needs_service = !request->process && !counter_is_exact(request->counter);
    struct service *service = needs_service ? service_create(session, error) : NULL;
    saving->service = service;
    const bool has_run = (service || !needs_service) && driver_run(session, choice, saving, error);
    service_stop(service);
    ended_profiles_stop(session->ended);
    const bool could_record = service_destroy(service);
    if (!has_run)
        return false;
    rotation->has_started = true;
    const bool are_finished = finish_engines(session, choice, error) && could_record;
    g_autoptr(GError) failure = NULL;
    if (!folder_note_status(session->folder, session->status, &failure))
        say("%s", failure->message);
    const bool has_profiles = outcome_report(session->folder, name, saving->periods);
    if (request->period)
        saving_close_last_period(saving);
    report_saved(saving, name);
    if (has_profiles || saving->periods)
        return are_finished;
    if (are_finished)
        explain_emptiness(choice);
    return are_finished && !choice->lacks_probes;
}

static void complete_profile(const void *context, const char *path)
{
    const struct engine_choice *choice = context;
    FOR_EACH_ENGINE (chosen, choice)
        if (chosen->engine->complete_profile)
            chosen->engine->complete_profile(chosen->state, path);
}

static bool record_into_folder(struct record_request *request, const struct engine_choice *choice,
                               struct rotation *rotation, int *status, GError **error)
{
    const char *name = request->output ? request->output : MMREC_DEFAULT_DIRECTORY;
    if (!rotation_init(rotation, name, error))
        return false;
    setenv("MMREC_OUTPUT", rotation->folder, true);
    const int folder = open(rotation->folder, O_RDONLY | O_CLOEXEC);
    request->budget = request->budget ? request->budget : mmrec_budget_default(folder);
    mmrec_system_close(folder);
    struct mmrec_budget budget = {.size = request->budget};
    struct session session = {request, rotation->folder, .command = request->command,
                              .budget = &budget};
    if (request->keep_last &&
        !(session.snapshot_requests = snapshot_requests_create(request, error)))
        return false;
    struct saving saving = {&session, choice, .period_end = 0};
    session.ended = ended_profiles_create(&session, complete_profile, choice, error);
    const bool is_recorded = session.ended && run_session(&session, &saving, rotation, name, error);
    g_clear_pointer(&session.ended, ended_profiles_destroy);
    *status = rotation->has_started ? session.status : 0;
    saving_finish(&saving);
    snapshot_requests_destroy(session.snapshot_requests);
    return is_recorded;
}

/* Otherwise a file of mmrec's would take the number, and get its messages. The command still finds
 * the descriptor closed. */
static void reserve_standard_descriptors(void)
{
    for (int number = STDIN_FILENO; number <= STDERR_FILENO; number++)
        if (fcntl(number, F_GETFD) < 0)
            open("/dev/null", O_RDWR | O_CLOEXEC);
}

bool record(struct record_request *request, int *status, GError **error)
{
    *status = 0;
    reserve_standard_descriptors();
    if (!leave_sudo(error) || !apply_settings(request, error))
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
