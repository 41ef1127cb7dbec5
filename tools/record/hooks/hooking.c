/* The engine of the function hooks, for programs built with -finstrument-functions. */
#include <stdlib.h>
#include <sys/wait.h>

#include "recorder/offline/salvage.h"
#include "tools/record/base/engine.h"
#include "tools/record/base/folder.h"
#include "tools/record/base/message.h"
#include "tools/record/base/preload.h"
#include "tools/record/hooks/detection.h"
#include "tools/record/hooks/filter_server.h"
#include "tools/record/hooks/function_labels.h"

struct hooking {
    const struct request *request;
    struct code_files *files;
    struct server *server; /* with -f or -x */
    bool is_instrumented;  /* the command, or a library that it starts with */
    int fatal_signal;      /* of the command, or 0 */
};

static bool start(struct hooking *hooking, GError **error)
{
    const struct request *request = hooking->request;
    if ((request->includes || request->excludes) &&
        !(hooking->server = server_start(hooking->files, error)))
        return false;
    if (!preload_object("hooks", error))
        return false;
    setenv(MMREC_HOOKS_VARIABLE, hooking->server ? server_name(hooking->server) : MMREC_HOOKS_ALL,
           true);
    return true;
}

static void destroy(void *state)
{
    struct hooking *hooking = state;
    server_stop(hooking->server);
    code_files_destroy(hooking->files);
    g_free(hooking);
}

static void *check(const struct request *request, GError **error)
{
    struct hooking *hooking = g_new0(struct hooking, 1);
    hooking->request = request;
    hooking->files = code_files_create(request->includes, request->excludes);
    hooking->is_instrumented = survey_command(request->command[0], hooking->files, error);
    if (!*error && (hooking->is_instrumented || request->hooks) && start(hooking, error))
        return hooking;
    destroy(hooking);
    return NULL;
}

static bool name_functions(void *state, struct session *session, GError **unused)
{
    (void)unused;
    struct hooking *hooking = state;
    g_clear_pointer(&hooking->server, server_stop);
    if (session->has_ended && WIFSIGNALED(session->status))
        hooking->fatal_signal = WTERMSIG(session->status);
    g_autoptr(GPtrArray) paths = folder_list_profiles(session->folder, NULL);
    for (guint i = 0; paths && i < paths->len; i++) {
        const char *path = paths->pdata[i];
        /* Any other failure is reported when the recording is summed up. */
        int failure = mmrec_salvage_in_place(path);
        g_autoptr(GError) error = NULL;
        if (failure == -EBUSY)
            say("%s is still being written, so its functions keep their addresses for names", path);
        else if ((!failure || failure == -ENOENT) && !names_resolve(path, hooking->files, &error))
            say("%s; its functions keep their addresses for names", error->message);
    }
    code_files_report(hooking->files);
    return true;
}

static char *explain_empty(void *state)
{
    const struct hooking *hooking = state;
    const char *command = hooking->request->command[0];
    if (hooking->fatal_signal)
        return g_strdup_printf("%s was killed by signal %d (%s) before its first call was recorded",
                               command, hooking->fatal_signal, g_strsignal(hooking->fatal_signal));
    if (hooking->is_instrumented)
        return g_strdup_printf("%s ended before it called a function that has hooks", command);
    return g_strdup_printf(
        "%s ran no function that was built with -finstrument-functions; add that "
        "to the compiler's options",
        command);
}

const struct engine hooks_engine = {
    .check = check,
    .finish = name_functions,
    .explain_empty = explain_empty,
    .destroy = destroy,
};
