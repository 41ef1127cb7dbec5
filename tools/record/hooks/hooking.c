/* The course of a run with the function hooks, from the decision to the last message. */
#include "tools/record/hooks/hooking.h"

#include <stdlib.h>

#include "recorder/salvage.h"
#include "tools/record/counters.h"
#include "tools/record/folder.h"
#include "tools/record/hooks/names.h"
#include "tools/record/hooks/server.h"
#include "tools/record/hooks/survey.h"
#include "tools/record/message.h"
#include "tools/record/preload.h"

struct hooking {
    const struct request *request;
    struct code_files *files;
    struct server *server; /* with -f or -x */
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

bool hooking_prepare(struct request *request, struct hooking **result)
{
    unsetenv(MMREC_HOOKS_VARIABLE); /* that of an mmrec around this one */
    if (request->no_hooks || request->no_probes || request->probe_option ||
        counters_is_exact(request->counter))
        return true;
    struct hooking *hooking = g_new0(struct hooking, 1);
    hooking->request = request;
    hooking->files = code_files_create(request->includes, request->excludes);

    g_autoptr(GError) error = NULL;
    bool is_instrumented = survey_command(request->command[0], hooking->files, &error);
    if (!error && (is_instrumented || request->hooks) && start(hooking, &error))
        *result = g_steal_pointer(&hooking);
    if (error)
        say("cannot use the function hooks: %s%s", error->message,
            request->hooks ? "" : ". Going on as with --no-hooks");
    request->no_hooks = error != NULL;
    hooking_destroy(hooking);
    return !error || !request->hooks;
}

void hooking_destroy(struct hooking *hooking)
{
    if (!hooking)
        return;
    server_stop(hooking->server);
    code_files_destroy(hooking->files);
    g_free(hooking);
}

void hooking_name_functions(struct hooking *hooking, const char *folder)
{
    g_clear_pointer(&hooking->server, server_stop);
    g_autoptr(GPtrArray) paths = folder_list_profiles(folder, NULL);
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
}

char *hooking_explain_emptiness(const struct hooking *hooking)
{
    const struct request *request = hooking->request;
    return g_strdup_printf("%s ran no function that was built with -finstrument-functions%s",
                           request->command[0],
                           request->hooks ? "; add that to the compiler's options" : "");
}
