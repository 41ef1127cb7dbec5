/* Answers one question for each connection, and only to mmrec's own user. */
#include "tools/record/hooks/filter_server.h"

#include <unistd.h>

#include "tools/record/base/listener.h"

enum {
    /* A process that is stopped in the middle of its question keeps the others waiting. */
    LONGEST_WAIT_SECONDS = 5
};

struct server {
    struct code_files *files;
    char *name;
    int listener;
    GThread *thread;
};

static void answer(struct code_files *files, int channel)
{
    const struct timeval patience = {.tv_sec = LONGEST_WAIT_SECONDS};
    struct ucred peer;
    socklen_t peer_size = sizeof peer;
    struct mmrec_code_file file;
    if (getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0 ||
        peer.uid != geteuid() ||
        setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0 ||
        setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0 ||
        TEMP_FAILURE_RETRY(recv(channel, &file, sizeof file, MSG_WAITALL)) != sizeof file)
        return;
    file.path[sizeof file.path - 1] = file.version[sizeof file.version - 1] = '\0';
    const GByteArray *bytes = code_files_answer(files, file.path, file.version);
    ssize_t sent = 0;
    for (size_t done = 0; bytes && sent >= 0 && done < bytes->len; done += (size_t)sent)
        sent =
            TEMP_FAILURE_RETRY(send(channel, bytes->data + done, bytes->len - done, MSG_NOSIGNAL));
}

static void *serve(void *context)
{
    struct server *server = context;
    for (int channel; (channel = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        answer(server->files, channel);
        close(channel);
    }
    shutdown(server->listener, SHUT_RDWR); /* so that nobody waits in vain */
    return NULL;
}

struct server *server_start(struct code_files *files, GError **error)
{
    g_autofree char *unique = g_uuid_string_random();
    struct server *server = g_new0(struct server, 1);
    server->files = files;
    server->name = g_strconcat("mmrec-", unique, NULL);
    server->listener = listener_open(server->name, SOCK_STREAM);
    if (server->listener >= 0 ||
        FAIL_WITH_ERRNO(error, "open", "the local socket that -f and -x need"))
        server->thread = listener_start_thread(serve, server, error);
    if (!server->thread)
        g_clear_pointer(&server, server_stop);
    return server;
}

void server_stop(struct server *server)
{
    if (!server)
        return;
    listener_close(server->listener, server->thread);
    g_free(server->name);
    g_free(server);
}

const char *server_name(const struct server *server)
{
    return server->name;
}
