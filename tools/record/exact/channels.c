#include "tools/record/exact/channels.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tools/record/base/descriptors.h"
#include "tools/record/base/message.h"

enum {
    GRACE_SECONDS = 2,
    READING_PERIOD = 50, /* milliseconds */
    /* Checkpoints come after a second, and then whenever the process has run this part longer. */
    CHECKPOINT_PART = 2,
    LONGEST_CHECKPOINT_PERIOD = 30 * G_TIME_SPAN_SECOND,
};

struct channel {
    struct channels *channels;
    int socket;
    struct record_decoder *decoder; /* of the program that the process runs, or NULL */
    gint64 started, next_checkpoint;
    atomic_bool is_cut;
};

/* mmrec may have been started with stdin, stdout or stderr closed, and those must stay so. */
static int move_up(int descriptor, int how)
{
    int moved = fcntl(descriptor, how, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}

bool channels_init(struct channels *channels, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0 ||
        (channels->first = move_up(ends[0], F_DUPFD_CLOEXEC)) < 0 ||
        (channels->inherited = move_up(ends[1], F_DUPFD)) < 0)
        return FAIL_WITH_ERRNO(error, "make", "a socket for the exact counter");
    g_mutex_init(&channels->lock);
    g_cond_init(&channels->changed);
    return true;
}

static void send_all(int socket, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = send(socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            return;
        done += (size_t)MAX(count, 0);
    }
}

static void report_failure(struct channels *channels, int cause)
{
    if (!atomic_exchange(&channels->destination->has_failed, true))
        say("cannot follow one more process: %s; raise the limits that ulimit -a shows",
            strerror(cause));
}

static struct record_decoder *make_decoder(struct channels *channels,
                                           const struct record_decoder *parent)
{
    struct record_decoder *decoder =
        record_decoder_create(channels->destination, channels->files, parent);
    if (!decoder)
        report_failure(channels, errno);
    return decoder;
}

static void give_decoder(struct channel *channel, struct record_decoder *decoder)
{
    channel->decoder = decoder;
    channel->started = g_get_monotonic_time();
    channel->next_checkpoint = channel->started + G_TIME_SPAN_SECOND;
}

static void *serve(void *context);

/* Takes over the socket, and the decoder if there is one. */
static bool start_serving(struct channels *channels, int socket, struct record_decoder *decoder)
{
    struct channel *channel = g_new0(struct channel, 1);
    channel->channels = channels;
    channel->socket = socket;
    give_decoder(channel, decoder);
    g_mutex_lock(&channels->lock);
    const bool is_closing = channels->is_closing;
    GThread *thread = is_closing ? NULL : g_thread_try_new("exact", serve, channel, NULL);
    if (thread) {
        channels->served = g_list_prepend(channels->served, channel);
        g_thread_unref(thread);
    }
    g_mutex_unlock(&channels->lock);
    if (thread)
        return true;
    if (!is_closing)
        report_failure(channels, EAGAIN);
    if (decoder)
        profile_writer_add(channels->writer, decoder, false);
    close(socket);
    g_free(channel);
    return false;
}

/* An answer without descriptors lets the child run unrecorded. */
static void admit_child(struct channel *channel, bool is_fork)
{
    int ends[2] = {-1, -1};
    struct record_decoder *decoder =
        is_fork ? make_decoder(channel->channels, channel->decoder) : NULL;
    bool is_served = false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        report_failure(channel->channels, errno);
    /* The decoder lasts at least until the last copy of the child's end is closed. */
    const int given[] = {ends[1],
                         decoder ? fcntl(record_decoder_file(decoder), F_DUPFD_CLOEXEC, 0) : -1};
    if (decoder || !is_fork)
        is_served = start_serving(channel->channels, ends[0], decoder) && ends[0] >= 0;
    else
        close(ends[0]);
    if (descriptors_send(channel->socket, "", 1, given, is_served ? 1U + is_fork : 0) != 0)
        send_all(channel->socket, "", 1);
    close(given[0]);
    close(given[1]);
}

static void greet(struct channel *channel)
{
    struct record_decoder *ended = channel->decoder;
    give_decoder(channel, make_decoder(channel->channels, NULL));
    const int file = channel->decoder ? record_decoder_file(channel->decoder) : -1;
    if (descriptors_send(channel->socket, "", 1, &file, file >= 0) != 0)
        send_all(channel->socket, "", 1);
    if (ended)
        profile_writer_add(channel->channels->writer, ended, true);
}

/* Takes over the descriptor. */
static void describe_module(struct channel *channel, const struct exact_call *call, int file)
{
    struct channels *channels = channel->channels;
    struct exact_module module;
    bool is_new;
    if (file < 0)
        report_failure(channels, EMFILE);
    g_autoptr(GArray) functions =
        function_tables_describe(channels->files, file, call, &module, &is_new);
    if (is_new || (file >= 0 && module.number == EXACT_ANONYMOUS && channel->decoder))
        profile_writer_add_file(channels->writer, file, module.number,
                                is_new ? 0 : record_decoder_process(channel->decoder)->id);
    else
        close(file);
    send_all(channel->socket, &module, sizeof module);
    send_all(channel->socket, functions->data, functions->len * sizeof(struct exact_function));
}

/* The records go into the profile as they come, where they outlast mmrec. */
static void keep_up(struct channel *channel)
{
    if (!channel->decoder)
        return;
    record_decoder_read(channel->decoder);
    const gint64 now = g_get_monotonic_time();
    if (now >= channel->next_checkpoint &&
        profile_writer_checkpoint(channel->channels->writer, channel->decoder)) {
        channel->next_checkpoint = now + CLAMP((now - channel->started) / CHECKPOINT_PART,
                                               G_TIME_SPAN_SECOND, LONGEST_CHECKPOINT_PERIOD);
    }
}

/* False at the channel's end. `file` is -1 for a call that has none. */
static bool await_call(struct channel *channel, struct exact_call *call, int *file)
{
    while (poll(&(struct pollfd){.fd = channel->socket, .events = POLLIN}, 1, READING_PERIOD) <= 0)
        keep_up(channel);
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof *file)];
    struct msghdr message = {.msg_iov = &(struct iovec){call, sizeof *call},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    if (recvmsg(channel->socket, &message, MSG_CMSG_CLOEXEC) != sizeof *call)
        return false;
    *file = -1;
    if (CMSG_FIRSTHDR(&message))
        memcpy(file, control + CMSG_LEN(0), sizeof *file);
    return true;
}

static void *serve(void *context)
{
    struct channel *channel = context;
    struct channels *channels = channel->channels;
    struct exact_call call;
    for (int file; await_call(channel, &call, &file);) {
        keep_up(channel);
        if (call.type == EXACT_CALL_MODULE)
            describe_module(channel, &call, file);
        else if (call.type == EXACT_CALL_HELLO)
            greet(channel);
        else if (call.type == EXACT_CALL_FORK || call.type == EXACT_CALL_SPAWN)
            admit_child(channel, call.type == EXACT_CALL_FORK);
        else if (call.type == EXACT_CALL_WAIT)
            send_all(channel->socket, "", 1);
    }
    if (channel->decoder) {
        struct counted_process *process = record_decoder_process(channel->decoder);
        record_decoder_read(channel->decoder);
        if (channel->is_cut && process->ending == ENDING_UNSEEN)
            process->ending = ENDING_OUTLIVED;
        profile_writer_add(channels->writer, channel->decoder, false);
    }
    g_mutex_lock(&channels->lock);
    channels->served = g_list_remove(channels->served, channel);
    close(channel->socket);
    g_free(channel);
    g_cond_broadcast(&channels->changed);
    g_mutex_unlock(&channels->lock);
    return NULL;
}

void channels_open(struct channels *channels)
{
    close(channels->inherited);
    start_serving(channels, channels->first, NULL);
    channels->first = channels->inherited = -1;
}

static void cut(void *item, void *unused)
{
    (void)unused;
    struct channel *channel = item;
    channel->is_cut = poll(&(struct pollfd){.fd = channel->socket}, 1, 0) <= 0;
    shutdown(channel->socket, SHUT_RDWR);
}

void channels_close(struct channels *channels)
{
    const gint64 deadline = g_get_monotonic_time() + GRACE_SECONDS * G_TIME_SPAN_SECOND;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&channels->lock);
    while (channels->served && g_cond_wait_until(&channels->changed, &channels->lock, deadline))
        continue;
    channels->is_closing = true;
    g_list_foreach(channels->served, cut, NULL);
    while (channels->served)
        g_cond_wait(&channels->changed, &channels->lock);
}

void channels_finish(struct channels *channels)
{
    close(channels->first);
    close(channels->inherited);
    g_cond_clear(&channels->changed);
    g_mutex_clear(&channels->lock);
}
