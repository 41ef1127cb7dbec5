/* The engine of the function hooks, for programs built with -finstrument-functions. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "decoder/input/inputs.h"
#include "decoder/mm/strings.h"
#include "recorder/offline/relabel.h"
#include "recorder/offline/salvage.h"
#include "tools/record/base/engine.h"
#include "tools/record/base/folder.h"
#include "tools/record/base/installed_files.h"
#include "tools/record/base/listener.h"
#include "tools/record/base/message.h"
#include "tools/record/hooks/code_files.h"

/* The filter server tells hooked processes, while they run, which functions -f and -x select. It
 * answers one question for each connection, and only to mmrec's own user. */

enum {
    /* A process that is stopped in the middle of its question keeps the others waiting. */
    LONGEST_WAIT_SECONDS = 5
};

struct filter_server {
    struct code_files *files;
    pthread_mutex_t *lock; /* guards `files` */
    struct code_files *triggers[MMREC_MOST_TRIGGERS];
    unsigned trigger_count;
    char *name;
    int listener;
    GThread *thread;
};

static void answer(const struct filter_server *server, int channel)
{
    const struct timeval patience = {.tv_sec = LONGEST_WAIT_SECONDS};
    struct ucred peer;
    socklen_t peer_size = sizeof peer;
    struct mmrec_code_file file;
    if (getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0 ||
        peer.uid != geteuid() ||
        setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0 ||
        setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0 ||
        TEMP_FAILURE_RETRY(recv(channel, &file, sizeof file, MSG_WAITALL)) != sizeof file ||
        file.trigger > server->trigger_count)
        return;
    file.path[sizeof file.path - 1] = file.version[sizeof file.version - 1] = '\0';
    struct code_files *files = file.trigger ? server->triggers[file.trigger - 1] : server->files;
    pthread_mutex_lock(server->lock);
    const GByteArray *bytes = code_files_answer(files, file.path, file.version);
    pthread_mutex_unlock(server->lock);
    ssize_t sent = 0;
    for (size_t done = 0; bytes && sent >= 0 && done < bytes->len; done += (size_t)sent)
        sent =
            TEMP_FAILURE_RETRY(send(channel, bytes->data + done, bytes->len - done, MSG_NOSIGNAL));
}

static void *serve(void *context)
{
    struct filter_server *server = context;
    for (int channel; (channel = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        answer(server, channel);
        close(channel);
    }
    shutdown(server->listener, SHUT_RDWR); /* so that nobody waits in vain */
    return NULL;
}

static void filter_server_stop(struct filter_server *server)
{
    if (!server)
        return;
    listener_close(server->listener, server->thread);
    for (unsigned i = 0; i < server->trigger_count; i++)
        code_files_destroy(server->triggers[i]);
    g_free(server->name);
    g_free(server);
}

/* NULL on failure. */
static struct filter_server *filter_server_start(struct code_files *files, pthread_mutex_t *lock,
                                                 const struct mmrec_triggers *triggers,
                                                 GError **error)
{
    g_autofree char *unique = g_uuid_string_random();
    struct filter_server *server = g_new0(struct filter_server, 1);
    server->files = files;
    server->lock = lock;
    for (; server->trigger_count < triggers->count; server->trigger_count++) {
        g_autofree char *glob = g_strdup(triggers->list[server->trigger_count].glob);
        server->triggers[server->trigger_count] = code_files_create((char *[]){glob, NULL}, NULL);
    }
    server->name = g_strconcat("mmrec-", unique, NULL);
    server->listener = listener_open(server->name, SOCK_STREAM);
    if (server->listener >= 0 ||
        FAIL_WITH_ERRNO(error, "open", "the local socket that -f, -x and --trigger need"))
        server->thread = listener_start_thread(serve, server, error);
    if (!server->thread)
        g_clear_pointer(&server, filter_server_stop);
    return server;
}

/* The name of the server's socket. */
static const char *filter_server_name(const struct filter_server *server)
{
    return server->name;
}

/* After the run, the addresses in a profile's labels become the names of functions. That takes
 * the profile's index, and none of its events. recorder/hooks/protocol.h describes the labels. */

enum {
    LABEL,
    PATH,
    VERSION,
    FIELD_COUNT
};

struct naming_job {
    const char *path;
    struct code_files *files;
    int failure;
};

/* NULL if the text is no function's, or if the function has no name. */
static char *find_name(struct code_files *files, const char *text)
{
    g_auto(GStrv) fields = g_strsplit(text, (const char[]){MM_ARGUMENT_SEPARATOR, '\0'}, 0);
    if (g_strv_length(fields) != FIELD_COUNT ||
        (!g_str_has_prefix(fields[VERSION], MMREC_BY_BUILD_ID) &&
         !g_str_has_prefix(fields[VERSION], MMREC_BY_TIME)))
        return NULL;
    const char *mark = g_strrstr(fields[LABEL], MMREC_ADDRESS_MARK);
    guint64 address;
    if (!mark || !g_ascii_string_to_unsigned(mark + strlen(MMREC_ADDRESS_MARK), 16, 0, G_MAXUINT64,
                                             &address, NULL))
        return NULL;
    g_autofree char *raw = code_files_name(files, fields[PATH], fields[VERSION], address);
    char *name = raw ? g_utf8_make_valid(raw, -1) : NULL;
    for (char *at = name; at && *at; at++)
        if (g_ascii_iscntrl(*at))
            *at = '?';
    return name;
}

/* An earlier call may have named the profile's functions already. The last entry for an id wins. */
static void gather(struct mm_file *file, struct code_files *files, GArray *names,
                   GStringChunk *texts)
{
    struct mm_strings strings;
    struct mm_index_cursor cursor;
    g_autoptr(GHashTable) offsets = g_hash_table_new(NULL, NULL);
    mm_strings_init(&strings, file);
    mm_index_cursor_init(&cursor, file);
    while (mm_index_cursor_next(&cursor))
        for (const struct mm_index_entry *entry = cursor.entries;
             entry < cursor.entries + cursor.count; entry++)
            if (entry->id <= MM_LAST_VIRTUAL_ID)
                g_hash_table_insert(offsets, GSIZE_TO_POINTER(entry->id),
                                    GSIZE_TO_POINTER(entry->offset));
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, offsets);
    for (void *id, *offset; g_hash_table_iter_next(&entries, &id, &offset);) {
        if (!mm_strings_expand(&strings, mm_direct_id(GPOINTER_TO_SIZE(offset)), MM_EXPAND_ALL))
            continue;
        g_autofree char *text = find_name(files, strings.text->str);
        struct mmrec_new_label name = {GPOINTER_TO_SIZE(id),
                                       text ? g_string_chunk_insert(texts, text) : 0};
        if (text)
            g_array_append_val(names, name);
    }
    mm_index_cursor_finish(&cursor);
    mm_strings_finish(&strings);
}

static bool rename_functions(void *context, struct profile *profile, GError **error)
{
    (void)error;
    struct naming_job *job = context;
    g_autoptr(GArray) names = g_array_new(FALSE, FALSE, sizeof(struct mmrec_new_label));
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1 << 16);
    struct mm_file file;
    if (mm_file_init(&file, profile) && file.version == MM_VERSION)
        gather(&file, job->files, names, texts);
    if (!profile->error && !file.is_damaged)
        job->failure = mmrec_relabel(job->path, file.sizes[MM_STREAM_STRINGS], (void *)names->data,
                                     names->len);
    mm_file_finish(&file);
    return !profile->error;
}

/* The profile must be closed. One with no such labels, or that does not open, is left as it is. */
static bool name_functions_in(const char *path, struct code_files *files, GError **error)
{
    struct naming_job job = {.path = path, .files = files};
    /* A failure to read is reported when the recording is summed up. */
    folder_visit_profile(path, rename_functions, &job, NULL);
    errno = -job.failure;
    return !job.failure || FAIL_WITH_ERRNO(error, "add names to", path);
}

/* The engine */

struct hooking {
    const struct record_request *request;
    struct code_files *files;
    pthread_mutex_t lock;         /* guards `files` until the engine finishes */
    struct filter_server *server; /* with -f, -x or --trigger */
    bool is_instrumented;         /* the command, or a library that it starts with */
    int fatal_signal;             /* of the command, or 0 */
};

static bool start(struct hooking *hooking, GError **error)
{
    const struct record_request *request = hooking->request;
    if ((request->includes || request->excludes || request->triggers.count) &&
        !(hooking->server =
              filter_server_start(hooking->files, &hooking->lock, &request->triggers, error)))
        return false;
    if (!installed_files_preload("hooks", error))
        return false;
    setenv(MMREC_HOOKS_VARIABLE,
           hooking->server ? filter_server_name(hooking->server) : MMREC_HOOKS_ALL, true);
    return true;
}

static void destroy(void *state)
{
    struct hooking *hooking = state;
    filter_server_stop(hooking->server);
    code_files_destroy(hooking->files);
    pthread_mutex_destroy(&hooking->lock);
    g_free(hooking);
}

static void *check(const struct record_request *request, GError **error)
{
    struct hooking *hooking = g_new0(struct hooking, 1);
    hooking->request = request;
    pthread_mutex_init(&hooking->lock, NULL);
    hooking->files = code_files_create(request->includes, request->excludes);
    hooking->is_instrumented = code_files_detect_hooks(request->command[0], hooking->files, error);
    if (!*error && (hooking->is_instrumented || request->hooks) && start(hooking, error))
        return hooking;
    destroy(hooking);
    return NULL;
}

static bool name_functions(void *state, struct session *session, GError **unused)
{
    (void)unused;
    struct hooking *hooking = state;
    g_clear_pointer(&hooking->server, filter_server_stop);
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
        else if ((!failure || failure == -ENOENT) &&
                 !name_functions_in(path, hooking->files, &error))
            say("%s; its functions keep their addresses for names", error->message);
    }
    code_files_report(hooking->files);
    return true;
}

/* The service has written the profiles. */
static bool name_saved_functions(void *state, const struct session *session, const char *folder,
                                 GError **error)
{
    (void)session;
    struct hooking *hooking = state;
    g_autoptr(GPtrArray) paths = folder_list_profiles(folder, error);
    bool are_named = paths;
    pthread_mutex_lock(&hooking->lock);
    for (guint i = 0; are_named && i < paths->len; i++)
        are_named = name_functions_in(paths->pdata[i], hooking->files, error);
    pthread_mutex_unlock(&hooking->lock);
    return are_named;
}

/* A profile that stays gets another try when the engine finishes. */
static void name_ended_functions(void *state, const char *path)
{
    struct hooking *hooking = state;
    pthread_mutex_lock(&hooking->lock);
    name_functions_in(path, hooking->files, NULL);
    pthread_mutex_unlock(&hooking->lock);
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
    .subject = "function hooks",
    .check = check,
    .snapshot = name_saved_functions,
    .close_period = name_saved_functions,
    .complete_profile = name_ended_functions,
    .finish = name_functions,
    .explain_empty = explain_empty,
    .destroy = destroy,
};
