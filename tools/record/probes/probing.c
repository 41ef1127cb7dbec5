#include "tools/record/probes/probing.h"

#include <stdio.h>
#include <unistd.h>

#include "analyzers/text/escape.h"
#include "tools/record/base/engine.h"
#include "tools/record/base/folder.h"
#include "tools/record/base/message.h"
#include "tools/record/hooks/code_files.h"
#include "tools/record/probes/diagnostics.h"
#include "tools/record/probes/profiles.h"

struct probing {
    const struct record_request *request;
    struct collector collector;
    char *program; /* the path of the command's program */
    bool has_written;
    GError *failure; /* of writing the profiles */
};

static void destroy(void *state)
{
    struct probing *probing = state;
    collector_finish(&probing->collector);
    g_clear_error(&probing->failure);
    g_free(probing->program);
    g_free(probing);
}

static bool check_options(struct probing *probing, GError **error)
{
    const struct record_request *request = probing->request;
    if (!collector_init(&probing->collector, &request->probes, error))
        return false;
    g_autofree char *folder = request->saved_list ? g_path_get_dirname(request->saved_list) : NULL;
    if (folder && access(request->saved_list, W_OK) != 0 && access(folder, W_OK) != 0)
        return FAIL_WITH_ERRNO(error, "write", request->saved_list);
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
    if (request->no_ptrace || collector_seize(child))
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
    if (!collector_start(&probing->collector, session->folder, error))
        return false;
    if (request->process)
        return collector_attach(&probing->collector, session->process, error);
    session->is_traced = trace(request, session->process);
    return collector_launch(&probing->collector, session->process, probing->program,
                            request->command, session->is_traced, error);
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

static void write_profiles(struct probing *probing, const struct session *session)
{
    const struct record_request *request = probing->request;
    const GPtrArray *modules = probing->collector.planner.modules;
    probing->has_written = true;
    diagnostics_report(&probing->collector);
    for (guint i = 0; i < modules->len && !request->no_hooks && !request->probe_option; i++) {
        const struct probed_module *module = modules->pdata[i];
        if (code_files_calls_hooks(module->binary)) {
            code_files_suggest_hooks(module->name);
            break;
        }
    }
    if (profiles_write(&probing->collector, session->folder,
                       session->has_ended ? &session->status : NULL, &probing->failure) &&
        request->saved_list)
        diagnostics_save_functions(&probing->collector, request->saved_list, &probing->failure);
}

/* A command that outlasts --duration may never end, so its profiles are written at once. They wait
 * only where there are scopes to merge them with. */
static void stop(void *state, const struct session *session)
{
    struct probing *probing = state;
    collector_stop(&probing->collector);
    if (session->has_ended || probing->request->process)
        return;
    g_autoptr(GArray) own = folder_find_own_profiles(session->folder, NULL);
    if (!own->len)
        write_profiles(probing, session);
}

static bool finish(void *state, struct session *session, GError **error)
{
    struct probing *probing = state;
    if (!probing->has_written)
        write_profiles(probing, session);
    return !probing->failure ||
           FAIL(error, probing->failure->code, "%s", probing->failure->message);
}

static char *explain_empty(void *state)
{
    const struct probing *probing = state;
    const struct planner *planner = &probing->collector.planner;
    for (guint i = 0; i < planner->modules->len; i++) {
        const struct probed_module *module = planner->modules->pdata[i];
        if (module->probes && module->probes->len)
            return g_strdup("no probed function was called; --list shows what is probed");
    }
    if (!planner->choice.is_automatic)
        return g_strdup("there was nothing to probe; -f '*' --list shows the functions with names");
    const struct record_request *request = probing->request;
    return g_strdup_printf("%s ran no functions worth probing; "
                           "if the program is stripped, install its debug symbols",
                           request->process ? "the process" : request->command[0]);
}

const struct engine probes_engine = {
    .subject = "probes",
    .check = check,
    .attach = attach,
    .descriptor = descriptor,
    .serve = serve,
    .resume = resume,
    .stop = stop,
    .finish = finish,
    .explain_empty = explain_empty,
    .destroy = destroy,
};

/* --list plans the probes as a recording would, and prints the plan. */

static bool find_modules(const struct record_request *request, struct process_image *image,
                         struct planner *planner, GError **error)
{
    if (request->process) {
        process_image_identify(image, planner);
        process_image_find_modules(image, planner);
        return image->program ||
               FAIL(error, ESRCH,
                    "cannot read the program of process %d; check the id, or run mmrec with sudo",
                    request->process);
    }
    g_autofree char *path = g_find_program_in_path(request->command[0]);
    image->program = planner_open_path(planner, path);
    process_image_foresee_modules(image, planner);
    return image->program || FAIL(error, ENOEXEC,
                                  "cannot list the functions of %s: it is not a readable ELF file; "
                                  "name the program that it runs",
                                  request->command[0]);
}

static void append_probes(GString *text, const struct probed_module *module)
{
    for (guint i = 0; i < module->probes->len; i++) {
        const struct probe *probe = module->probes->pdata[i];
        if (probe->refusal)
            continue;
        escape_terminal(text, probe->label);
        g_string_append_c(text, '\t');
        escape_terminal(text, module->binary->path);
        g_string_append_c(text, '\n');
    }
}

static bool list(struct planner *planner, const struct probed_module *program)
{
    if (planner->choice.is_automatic && program->uses_mmrec) {
        say("%s has scopes of its own, so nothing is probed without -f", program->name);
        return true;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < planner->modules->len; i++)
        if (planner_choose(planner, planner->modules->pdata[i], program))
            append_probes(text, planner->modules->pdata[i]);
    escape_ci_commands(text, true);
    bool is_printed = fputs(text->str, stdout) >= 0 && fflush(stdout) == 0;
    diagnostics_report_plan(planner);
    if (!text->len)
        say("nothing would be probed in %s or its libraries; the programs that it starts and the "
            "libraries that it opens later are searched only in a real run",
            program->name);
    return is_printed;
}

bool probing_list(const struct record_request *request, GError **error)
{
    struct planner planner;
    struct process_image *image = process_image_create(0, request->process, 0);
    const bool is_done = planner_init(&planner, &request->probes, error) &&
                         find_modules(request, image, &planner, error) &&
                         list(&planner, image->program);
    process_image_destroy(image);
    planner_finish(&planner);
    return is_done;
}
