/* The course of a probed run, from loading the collector to the last message. */
#include "tools/record/probes/probing.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "decoder/error.h"
#include "tools/record/hooks/survey.h"
#include "tools/record/message.h"
#include "tools/record/probes/findings.h"
#include "tools/record/probes/profiles.h"
#include "tools/record/probes/supervisor.h"

struct probing {
    const struct request *request;
    struct collector collector;
    char *program;   /* the path of the command's */
    int end_of_life; /* a pidfd of the process to attach to, or -1 */
};

/* Such a program runs as under --no-probes, with no privileges and nothing between it and mmrec. */
static bool wants_own_scopes_only(const struct probing *probing)
{
    const struct request *request = probing->request;
    if (request->includes || request->probe_option)
        return false;
    struct binary *binary = binary_open(probing->program, NULL);
    struct module *module = binary ? module_create(binary, 0) : NULL;
    bool has_scopes = module && module->uses_mmrec;
    module_destroy(module);
    return has_scopes;
}

static bool check(struct probing *probing, GError **error)
{
    const struct request *request = probing->request;
    if (!collector_init(&probing->collector, &request->probes, error))
        return false;
    g_autofree char *folder = request->saved_list ? g_path_get_dirname(request->saved_list) : NULL;
    if (folder && access(request->saved_list, W_OK) != 0 && access(folder, W_OK) != 0)
        return FAIL(error, errno, "cannot write %s: %s", request->saved_list, g_strerror(errno));
    if (!request->process) {
        probing->program = g_find_program_in_path(request->command[0]);
        return probing->program || FAIL(error, ENOENT, "%s has gone", request->command[0]);
    }
    probing->end_of_life = (int)syscall(SYS_pidfd_open, request->process, 0);
    return (probing->end_of_life >= 0 && request->process != getpid()) ||
           FAIL(error, ESRCH, "cannot attach to %d: there is no such process", request->process);
}

bool probing_prepare(const struct request *request, struct probing **result)
{
    struct probing *probing = g_new(struct probing, 1);
    *probing = (struct probing){.request = request, .end_of_life = -1};
    g_autoptr(GError) error = NULL;
    bool can_run = check(probing, &error);
    if (!can_run) {
        say("%s", error->message);
    } else if (!wants_own_scopes_only(probing)) {
        if (!collector_load(&probing->collector, &error)) {
            can_run = !request->process;
            say("cannot probe functions: %s%s", error->message,
                can_run ? ". Only the program's own scopes are recorded; for children or plugins "
                          "built with -finstrument-functions, use --hooks"
                        : "");
        }
        if (can_run)
            *result = g_steal_pointer(&probing);
    }
    probing_destroy(probing);
    return can_run;
}

void probing_destroy(struct probing *probing)
{
    if (!probing)
        return;
    collector_finish(&probing->collector);
    if (probing->end_of_life >= 0)
        close(probing->end_of_life);
    g_free(probing->program);
    g_free(probing);
}

bool probing_is_ready(const struct probing *probing)
{
    return probing->collector.planner.kernel;
}

static int fail(const GError *error)
{
    say("%s", error->message);
    return EXIT_OWN_FAILURE;
}

static int attach(struct probing *probing, const char *folder)
{
    struct supervisor supervisor = {.collector = &probing->collector,
                                    .end_of_life = probing->end_of_life,
                                    .duration = probing->request->duration};
    g_autoptr(GError) error = NULL;
    if (!supervisor_init(&supervisor, &error) ||
        !collector_start(&probing->collector, folder, &error) ||
        !collector_attach(&probing->collector, probing->request->process, &error))
        return fail(error);
    say("recording process %d; Ctrl-C ends the recording", probing->request->process);
    supervisor_run(&supervisor);
    return 0;
}

static bool trace(const struct request *request, pid_t child)
{
    if (request->no_ptrace || tracer_seize(child))
        return !request->no_ptrace;
    say("cannot trace %s: %s; going on as with --no-ptrace", request->command[0],
        g_strerror(errno));
    return false;
}

static int launch(struct probing *probing, const char *folder, int *status)
{
    const struct request *request = probing->request;
    struct launch launch;
    int failure = command_hold(request->command, &launch);
    if (failure)
        return failure;
    struct supervisor supervisor = {.collector = &probing->collector,
                                    .child = launch.child,
                                    .end_of_life = -1,
                                    .duration = request->duration};
    g_autoptr(GError) error = NULL;
    if (!supervisor_init(&supervisor, &error) ||
        !collector_start(&probing->collector, folder, &error) ||
        !collector_launch(&probing->collector, launch.child, probing->program, request->command,
                          trace(request, launch.child), &error)) {
        command_cancel(&launch);
        return fail(error);
    }
    command_release(&launch);
    *status = supervisor_run(&supervisor);
    return command_confirm(&launch);
}

/* mmrec cannot tell beforehand what a script or a wrapper such as env will run. */
static void suggest_hooks(const GPtrArray *modules)
{
    for (guint i = 0; i < modules->len; i++) {
        const struct module *module = modules->pdata[i];
        if (survey_calls_hooks(module->binary)) {
            say("%s was built with -finstrument-functions; add --hooks to record its functions at "
                "far less cost than by probes",
                module->name);
            return;
        }
    }
}

int probing_record(struct probing *probing, const char *folder, int *status)
{
    const struct request *request = probing->request;
    if (request->probes.uses_uretprobes)
        say("warning: --uretprobes changes return addresses, which crashes a program that throws, "
            "panics or switches stacks through a probed function");
    int failure = request->process ? attach(probing, folder) : launch(probing, folder, status);
    if (failure)
        return failure;
    findings_report(&probing->collector);
    if (!request->no_hooks && !request->probe_option)
        suggest_hooks(probing->collector.planner.modules);
    bool is_written = profiles_write(&probing->collector, folder, request->process ? NULL : status);
    if (request->saved_list)
        is_written &= findings_save_functions(&probing->collector, request->saved_list);
    /* A command's own failure says more than mmrec's. */
    return is_written || *status ? 0 : EXIT_OWN_FAILURE;
}

char *probing_explain_emptiness(const struct probing *probing)
{
    if (!probing_is_ready(probing))
        return NULL;
    const struct planner *planner = &probing->collector.planner;
    for (guint i = 0; i < planner->modules->len; i++) {
        const struct module *module = planner->modules->pdata[i];
        if (module->probes && module->probes->len)
            return g_strdup("no probed function was called; --list shows what is probed");
    }
    if (!planner->choice.is_automatic)
        return g_strdup("there was nothing to probe; -f '*' --list shows the functions with names");
    const struct request *request = probing->request;
    return g_strdup_printf("%s did not use libmmrec, and ran no functions worth probing; "
                           "if the program is stripped, install its debug symbols",
                           request->process ? "the process" : request->command[0]);
}
