/* One thread accepts connections, and each profile gets a thread of its own. */
#include "tools/record/service/service.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/xattr.h>

#include "recorder/lanes/options.h"
#include "tools/record/base/descriptors.h"
#include "tools/record/base/listener.h"
#include "tools/record/base/message.h"
#include "tools/record/service/board.h"
#include "tools/record/service/flushing.h"

enum {
    REQUEST_TIMEOUT_SECONDS = 10,
    RETRY_MICROSECONDS = 10000,
    STACK_SIZE = 512 << 10,
};

struct service {
    struct session *session;
    struct mmrec_budget *own_budget; /* the session's, while that has the board's */
    struct mmrec_service_keys keys;
    struct board *board;
    int listener;
    GThread *acceptor;
    _Atomic int failure; /* to create a profile */

    pthread_mutex_t lock; /* guards what follows, and the clients' members */
    pthread_cond_t change;
    GQueue clients;
    bool is_stopping;
    bool has_profile;
};

struct client {
    struct service *service;
    GList link;
    int channel; /* or -1, once it is answered */
    struct flushing *flushing;
    bool is_being_saved; /* by the driver's thread, so `flushing` must stay */
};

static bool is_command(const struct client *client)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(client->channel, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           peer.pid == client->service->session->process;
}

static void send_answer(const struct client *client, const char *path, const int *files)
{
    struct mmrec_service_answer answer = {client->service->keys.answer,
                                          request_period_ring(client->service->session->request),
                                          is_command(client), ""};
    g_strlcpy(answer.name, strrchr(path, '/') + 1, sizeof answer.name);
    /* If this fails, the files are left unmarked, as by a process that has ended. */
    descriptors_send(client->channel, &answer, sizeof answer, files, MMREC_GRANTED_FILE_COUNT);
}

/* A process that gets no answer creates its files itself, or finds out why it cannot. */
static struct flushing *answer_request(const struct client *client)
{
    const struct timeval timeout = {.tv_sec = REQUEST_TIMEOUT_SECONDS};
    struct mmrec_service_request request;
    if (setsockopt(client->channel, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) != 0 ||
        TEMP_FAILURE_RETRY(recv(client->channel, &request, sizeof request, 0)) != sizeof request ||
        request.key != client->service->keys.request)
        return NULL;
    request.program[sizeof request.program - 1] = '\0';
    int files[MMREC_GRANTED_FILE_COUNT];
    struct flushing *flushing = flushing_create(client->service->session, &request, files);
    if (flushing) {
        send_answer(client, flushing_path(flushing), files);
        close(files[MMREC_GRANTED_MARKED_SIDE]);
    } else if (errno != EMFILE && errno != ENOMEM) { /* which the process itself may not meet */
        client->service->failure = -errno;
    }
    return flushing;
}

/* Call it with the lock. */
static void set_flushing(struct client *client, struct flushing *flushing)
{
    if (client->channel >= 0)
        close(client->channel);
    client->channel = -1;
    client->flushing = flushing;
    if (flushing && client->service->is_stopping)
        flushing_stop(flushing);
}

static void forget(struct client *client, bool has_profile)
{
    struct service *service = client->service;
    pthread_mutex_lock(&service->lock);
    set_flushing(client, NULL);
    service->has_profile |= has_profile;
    g_queue_unlink(&service->clients, &client->link);
    g_free(client);
    pthread_cond_broadcast(&service->change);
    pthread_mutex_unlock(&service->lock);
}

static void *serve(void *context)
{
    struct client *client = context;
    pthread_mutex_t *lock = &client->service->lock;
    struct ended_profiles *ended = client->service->session->ended;
    struct ended_profile ending = {0};
    ended_profiles_await_room(ended);
    struct flushing *flushing = answer_request(client);
    if (flushing) {
        pthread_mutex_lock(lock);
        set_flushing(client, flushing);
        pthread_mutex_unlock(lock);
        flushing_run(flushing);
        pthread_mutex_lock(lock);
        while (client->is_being_saved)
            pthread_cond_wait(&client->service->change, lock);
        set_flushing(client, NULL);
        pthread_mutex_unlock(lock);
        ending = flushing_describe_end(flushing);
    }
    const bool has_profile = flushing && flushing_destroy(flushing);
    if (has_profile)
        ended_profiles_add(ended, ending);
    else
        g_free(ending.path);
    forget(client, has_profile);
    return NULL;
}

/* Descriptors come free as processes end. */
static int await_client(int listener)
{
    for (struct pollfd awaited = {.fd = listener, .events = POLLIN};;) {
        const int channel = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (channel >= 0 || (errno != EMFILE && errno != ENFILE && errno != EINTR) ||
            (poll(&awaited, 1, 0) > 0 && awaited.revents & POLLHUP))
            return channel;
        g_usleep(RETRY_MICROSECONDS);
    }
}

static void *accept_clients(void *context)
{
    struct service *service = context;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    for (int channel; (channel = await_client(service->listener)) >= 0;) {
        struct client *client = g_new(struct client, 1);
        *client = (struct client){service, {.data = client}, channel, NULL, false};
        pthread_mutex_lock(&service->lock);
        g_queue_push_tail_link(&service->clients, &client->link);
        pthread_mutex_unlock(&service->lock);
        pthread_t thread;
        if (pthread_create(&thread, &attributes, serve, client) != 0)
            forget(client, false);
    }
    shutdown(service->listener, SHUT_RDWR); /* so that nobody waits in vain */
    pthread_attr_destroy(&attributes);
    return NULL;
}

static bool start(struct service *service, GError **error)
{
    struct mmrec_service_keys *keys = &service->keys;
    if (getentropy(keys, sizeof *keys) != 0)
        return FAIL_WITH_ERRNO(error, "get", "random numbers");
    const char *folder = service->session->folder;
    keys->version = MMREC_SERVICE_VERSION;
    keys->folder = mmrec_checksum((const unsigned char *)folder, strlen(folder));
    g_autofree char *name = g_strdup_printf(MMREC_SERVICE_NAME, keys->id);
    g_autofree char *setting =
        g_strdup_printf("%" PRIx64 ".%016" PRIx64 ".%016" PRIx64 ".%016" PRIx64 ".%016" PRIx64,
                        keys->version, keys->folder, keys->id, keys->request, keys->answer);
    setenv(MMREC_SERVICE_VARIABLE, setting, true);
    setxattr(folder, MMREC_RUN_ATTRIBUTE, &keys->id, sizeof keys->id, 0);
    service->board = board_create(keys->id);
    if (service->board) {
        service->session->budget = board_budget(service->board);
        service->session->budget->size = service->own_budget->size;
    }

    /* In a sandbox without sockets, the processes flush for themselves. */
    service->listener = listener_open(name, SOCK_SEQPACKET);
    return service->listener < 0 ||
           (service->acceptor = listener_start_thread(accept_clients, service, error));
}

struct service *service_create(struct session *session, GError **error)
{
    struct service *service = g_new(struct service, 1);
    *service = (struct service){.session = session,
                                .own_budget = session->budget,
                                .listener = -1,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .change = PTHREAD_COND_INITIALIZER};
    if (start(service, error))
        return service;
    service_stop(service);
    service_destroy(service);
    return NULL;
}

bool service_save(struct service *service, const char *folder, bool is_period, GError **error)
{
    if (!service)
        return true;
    g_autoptr(GPtrArray) clients = g_ptr_array_new();
    pthread_mutex_lock(&service->lock);
    for (GList *link = service->clients.head; link; link = link->next) {
        struct client *client = link->data;
        if ((client->is_being_saved = client->flushing))
            g_ptr_array_add(clients, client);
    }
    pthread_mutex_unlock(&service->lock);

    int failure = 0;
    for (guint i = 0; i < clients->len; i++) {
        struct client *client = clients->pdata[i];
        const int result = flushing_save(client->flushing, folder, is_period);
        failure = failure ? failure : result;
        pthread_mutex_lock(&service->lock);
        client->is_being_saved = false;
        pthread_cond_broadcast(&service->change);
        pthread_mutex_unlock(&service->lock);
    }
    return !failure || FAIL(error, -failure, "cannot write a profile: %s", mmrec_explain(failure));
}

bool service_awaits_snapshot(struct service *service)
{
    if (!service)
        return false;
    bool is_awaited = false;
    pthread_mutex_lock(&service->lock);
    for (const GList *link = service->clients.head; link && !is_awaited; link = link->next) {
        const struct client *client = link->data;
        is_awaited = client->flushing && flushing_awaits_snapshot(client->flushing);
    }
    pthread_mutex_unlock(&service->lock);
    return is_awaited;
}

void service_stop(struct service *service)
{
    if (!service)
        return;
    listener_close(service->listener, service->acceptor);
    pthread_mutex_lock(&service->lock);
    service->is_stopping = true;
    for (GList *link = service->clients.head; link; link = link->next) {
        struct client *client = link->data;
        if (client->flushing)
            flushing_stop(client->flushing);
        else if (client->channel >= 0)
            shutdown(client->channel, SHUT_RD);
    }
    while (service->clients.length)
        pthread_cond_wait(&service->change, &service->lock);
    pthread_mutex_unlock(&service->lock);
}

bool service_destroy(struct service *service)
{
    if (!service)
        return true;
    const bool has_failed = !board_report(service->board, service->session) || service->failure;
    if (service->failure && !service->board)
        say("cannot create a profile in %s: %s", service->session->folder,
            mmrec_explain(service->failure));
    const bool has_recorded = service->has_profile || !has_failed;
    service->own_budget->spent = service->session->budget->spent;
    service->session->budget = service->own_budget;
    board_destroy(service->board);
    g_free(service);
    return has_recorded;
}
