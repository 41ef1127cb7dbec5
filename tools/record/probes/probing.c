/* The probes' engine: records the functions that the user has chosen, through the uprobe collector.
 */
#include "tools/record/base/engine.h"
#include "tools/record/base/message.h"
#include "tools/record/hooks/code_files.h"
#include "tools/record/probes/diagnostics.h"
#include "tools/record/probes/profiles.h"

struct probing {
    const struct record_request *request;
    struct collector collector;
    struct probed_profiles *profiles;
    char *program;   /* the path of the command's program */
    GError *failure; /* of saving the functions */
};

static void destroy(void *state)
{
    struct probing *probing = state;
    collector_finish(&probing->collector);
    profiles_destroy(probing->profiles);
    g_clear_error(&probing->failure);
    g_free(probing->program);
    g_free(probing);
}

static bool check_options(struct probing *probing, GError **error)
{
    const struct record_request *request = probing->request;
    if (!collector_init(&probing->collector, &request->probes, error) ||
        !diagnostics_check_saving(request, error))
        return false;
    return request->process || (probing->program = g_find_program_in_path(request->command[0])) ||
           FAIL(error, ENOENT, "%s has gone", request->command[0]);
}

/* A command runs even without the collector, since it may have scopes. */
static bool load(struct probing *probing, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (collector_load(&probing->collector, &failure))
        return true;
    if (probing->request->process)
        return FAIL(error, failure->code, "cannot probe functions: %s", failure->message);
    say("cannot probe functions: %s. Only the program's own scopes are recorded; for children or "
        "plugins built with -finstrument-functions, use --hooks",
        failure->message);
    return false;
}

static void *check(const struct record_request *request, GError **error)
{
    struct probing *probing = g_new0(struct probing, 1);
    probing->request = request;
    if (check_options(probing, error) && load(probing, error))
        return probing;
    destroy(probing);
    return NULL;
}

static bool trace(const struct record_request *request, pid_t child)
{
    if (request->no_ptrace || tracer_seize(child))
        return !request->no_ptrace;
    say("cannot trace %s: %s; going on as with --no-ptrace", request->command[0], strerror(errno));
    return false;
}

static bool attach(void *state, struct session *session, GError **error)
{
    struct probing *probing = state;
    const struct record_request *request = probing->request;
    if (request->probes.uses_uretprobes)
        say("warning: --uretprobes changes return addresses, which crashes a program that throws, "
            "panics or switches stacks through a probed function");
    session->has_probes = true;
    probing->profiles = profiles_create(&probing->collector, session);
    const struct collector_observer observer = {profiles_take_event, profiles_end_image,
                                                .context = probing->profiles, profiles_end_hit,
                                                profiles_merge_scopes(probing->profiles)};
    if (!collector_start(&probing->collector, session->process, &observer, error))
        return false;
    if (request->process)
        return collector_attach(&probing->collector, error);
    session->is_traced = trace(request, session->process);
    return collector_launch(&probing->collector, probing->program, request->command,
                            session->is_traced, error);
}

static int descriptor(void *state)
{
    return collector_descriptor(&((struct probing *)state)->collector);
}

static void serve(void *state)
{
    collector_serve(&((struct probing *)state)->collector);
}

static bool resume(void *state, pid_t thread, int status)
{
    return collector_resume(&((struct probing *)state)->collector, thread, status);
}

static bool snapshot(void *state, const struct session *session, const char *folder, GError **error)
{
    (void)session;
    return profiles_save(((struct probing *)state)->profiles, folder, false, error);
}

static bool close_period(void *state, const struct session *session, const char *folder,
                         GError **error)
{
    (void)session;
    return profiles_save(((struct probing *)state)->profiles, folder, true, error);
}

static void suggest_hooks(const GPtrArray *modules)
{
    for (guint i = 0; i < modules->len; i++) {
        const struct probed_module *module = modules->pdata[i];
        if (module->probes && code_files_calls_hooks(module->binary)) {
            code_files_suggest_hooks(module->name);
            break;
        }
    }
}

/* A command that outlasts --duration may never end, so the profiles are closed here. */
static void stop(void *state, const struct session *session)
{
    (void)session;
    struct probing *probing = state;
    const struct record_request *request = probing->request;
    collector_stop(&probing->collector);
    diagnostics_report(&probing->collector);
    profiles_stop(probing->profiles);
    if (!request->no_hooks && !request->probe_option)
        suggest_hooks(probing->collector.planner.modules);
    if (request->saved_list)
        diagnostics_save_functions(&probing->collector, request->saved_list, &probing->failure);
}

static bool finish(void *state, struct session *session, GError **error)
{
    (void)session;
    struct probing *probing = state;
    if (!profiles_finish(probing->profiles, error))
        return false;
    if (probing->failure)
        return FAIL(error, probing->failure->code, "%s", probing->failure->message);
    return probe_choice_has_matched(&probing->collector.planner.choice) ||
           FAIL(error, ENOENT,
                "there was nothing to probe; -f '*' --list shows the functions with names, and a "
                "stripped program needs its debug symbols");
}

static char *explain_empty(void *state)
{
    (void)state;
    return g_strdup("no probed function was called; --list shows what is probed");
}

const struct engine probes_engine = {
    .subject = "probes",
    .check = check,
    .attach = attach,
    .descriptor = descriptor,
    .serve = serve,
    .resume = resume,
    .snapshot = snapshot,
    .close_period = close_period,
    .stop = stop,
    .finish = finish,
    .explain_empty = explain_empty,
    .destroy = destroy,
};
