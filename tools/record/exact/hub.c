/* counters/exact/records.h has the protocol. */
#include "tools/record/exact/hub.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tools/record/base/message.h"
#include "tools/record/exact/record_decoder.h"

enum {
    GRACE_SECONDS = 2,
    READING_PERIOD = 50, /* milliseconds */
    LONGEST_LOG = 1 << 16,
};

struct tool_link {
    struct hub *hub;
    int channel;
    struct exact_memory *memory;
    struct counted_process *process;
    atomic_bool is_cut;
};

/* mmrec may have been started with stdin, stdout or stderr closed, and those must stay so. */
static int move_up(int descriptor, int how)
{
    int moved = fcntl(descriptor, how, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}

bool hub_init(struct hub *hub, GError **error)
{
    int ends[2];
    *hub = (struct hub){0};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0 ||
        (hub->socket = move_up(ends[0], F_DUPFD_CLOEXEC)) < 0 ||
        (hub->inherited = move_up(ends[1], F_DUPFD)) < 0)
        return FAIL_WITH_ERRNO(error, "make", "a socket for the exact counter");
    hub->log = g_string_new(NULL);
    g_mutex_init(&hub->lock);
    g_cond_init(&hub->changed);
    return true;
}

static void send_all(int channel, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = send(channel, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            return;
        done += (size_t)MAX(count, 0);
    }
}

static ssize_t receive(int socket, char *bytes, size_t size)
{
    ssize_t count;
    do
        count = recv(socket, bytes, size, 0);
    while (count < 0 && errno == EINTR);
    return count;
}

static bool has_hung_up(int socket)
{
    return poll(&(struct pollfd){.fd = socket}, 1, 0) > 0;
}

static void release(struct tool_link *link)
{
    struct hub *hub = link->hub;
    if (link->memory != MAP_FAILED)
        munmap(link->memory, sizeof *link->memory);
    g_mutex_lock(&hub->lock);
    hub->links = g_list_remove(hub->links, link);
    close(link->channel);
    g_free(link);
    g_cond_broadcast(&hub->changed);
    g_mutex_unlock(&hub->lock);
}

/* Waits for a call from the tool. Meanwhile its records go into the profile, where they outlast
 * mmrec. */
static bool await_call(struct tool_link *link, struct record_decoder *decoder, char *call)
{
    while (poll(&(struct pollfd){.fd = link->channel, .events = POLLIN}, 1, READING_PERIOD) == 0)
        record_decoder_read(decoder, link->memory);
    return receive(link->channel, call, 1) == 1;
}

static void *read_link(void *context)
{
    struct tool_link *link = context;
    struct process_tree *tree = link->hub->tree;
    struct record_decoder *decoder = record_decoder_create(link->process, tree->function_filter);
    for (char call; await_call(link, decoder, &call);) {
        const GArray *functions = record_decoder_read(decoder, link->memory);
        if (call != EXACT_CALL_WAIT)
            continue;
        uint64_t count = functions ? functions->len : 0;
        send_all(link->channel, &count, sizeof count);
        if (count)
            send_all(link->channel, functions->data, count * sizeof(struct exact_function));
    }
    record_decoder_read(decoder, link->memory);
    if (link->is_cut && link->process->ending == ENDING_UNSEEN)
        link->process->ending = ENDING_OUTLIVED;
    record_decoder_finish(decoder, link->memory);
    process_tree_add(tree, link->process);
    release(link);
    return NULL;
}

/* Stores the tool's channel and memory file. Returns 0 or an errno. */
static int start_link(struct hub *hub, int given[static 2])
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    struct tool_link *link = g_new(struct tool_link, 1);
    *link = (struct tool_link){.hub = hub, .channel = ends[0], .memory = MAP_FAILED};
    g_mutex_lock(&hub->lock);
    hub->links = g_list_prepend(hub->links, link);
    g_mutex_unlock(&hub->lock);

    given[0] = ends[1];
    given[1] = memfd_create(EXACT_TOOL_NAME, MFD_CLOEXEC);
    if (given[1] >= 0 && ftruncate(given[1], sizeof *link->memory) == 0)
        link->memory =
            mmap(NULL, sizeof *link->memory, PROT_READ | PROT_WRITE, MAP_SHARED, given[1], 0);
    int error = link->memory == MAP_FAILED ? errno : EAGAIN;
    link->process = counted_process_create(&hub->tree->destination);
    GThread *thread =
        link->memory == MAP_FAILED ? NULL : g_thread_try_new("exact", read_link, link, NULL);
    if (thread) {
        g_thread_unref(thread);
        return 0;
    }
    counted_process_destroy(link->process);
    release(link);
    return error;
}

/* Any of the processes that have asked may get the answer, so the answer is the same for all. An
 * answer without descriptors lets the process run unrecorded. */
static void admit(struct hub *hub)
{
    int given[2] = {-1, -1};
    int error = start_link(hub, given);
    if (error && !atomic_exchange(&hub->tree->destination.has_failed, true))
        say("cannot follow one more process: %s; raise the limits that ulimit -a shows",
            g_strerror(error));

    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof given)] = {0};
    *(struct cmsghdr *)control = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof given), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(control + CMSG_LEN(0), given, sizeof given);
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = error ? 0 : sizeof control};
    if (sendmsg(hub->socket, &message, MSG_NOSIGNAL) < 0 && errno != EPIPE) {
        hub->tree->destination.has_failed = true;
        say("cannot follow one more process: %s", g_strerror(errno));
        shutdown(hub->socket, SHUT_RDWR);
    }
    close(given[0]);
    close(given[1]);
}

static void *listen_to_hub(void *context)
{
    struct hub *hub = context;
    char message[4096];
    for (ssize_t size; (size = receive(hub->socket, message, sizeof message)) >= 0;) {
        /* Valgrind's log has empty messages, which read like the end. */
        if (!size && has_hung_up(hub->socket))
            break;
        if (size && !message[0])
            admit(hub);
        else if (hub->log->len < LONGEST_LOG)
            g_string_append_len(hub->log, message, size);
    }
    g_mutex_lock(&hub->lock);
    hub->is_deserted = true;
    g_cond_broadcast(&hub->changed);
    g_mutex_unlock(&hub->lock);
    return NULL;
}

void hub_open(struct hub *hub, struct process_tree *tree)
{
    close(hub->inherited);
    hub->inherited = -1;
    hub->tree = tree;
    hub->listener = g_thread_new("hub", listen_to_hub, hub);
}

static void cut(void *item, void *unused)
{
    (void)unused;
    struct tool_link *link = item;
    link->is_cut = !has_hung_up(link->channel);
    shutdown(link->channel, SHUT_RDWR);
}

void hub_close(struct hub *hub)
{
    gint64 deadline = g_get_monotonic_time() + GRACE_SECONDS * G_TIME_SPAN_SECOND;
    g_mutex_lock(&hub->lock);
    while (!hub->is_deserted && g_cond_wait_until(&hub->changed, &hub->lock, deadline))
        continue;
    bool has_stragglers = !hub->is_deserted;
    g_mutex_unlock(&hub->lock);
    shutdown(hub->socket, SHUT_RDWR);
    g_thread_join(hub->listener);

    g_mutex_lock(&hub->lock);
    if (has_stragglers)
        g_list_foreach(hub->links, cut, NULL);
    while (hub->links)
        g_cond_wait(&hub->changed, &hub->lock);
    g_mutex_unlock(&hub->lock);
}

void hub_finish(struct hub *hub)
{
    close(hub->socket);
    close(hub->inherited);
    g_string_free(hub->log, TRUE);
    g_cond_clear(&hub->changed);
    g_mutex_clear(&hub->lock);
}
