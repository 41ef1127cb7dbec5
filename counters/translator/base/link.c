#include "counters/translator/base/link.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>

enum {
    /* Above the usual soft limit, and low enough to keep the kernel's table small. */
    HIDDEN_DESCRIPTOR = 4095,
    MOST_DESCRIPTORS = 2,
    EXIT_GAVE_UP = 125,
};

static struct exact_memory *const memory = (struct exact_memory *)EXACT_MEMORY_ADDRESS;
static struct area shared;
static bool is_open;
static atomic_bool noted_inputs[EXACT_INPUT_COUNT];

struct message {
    struct msghdr header;
    struct iovec part;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(MOST_DESCRIPTORS * sizeof(int))];
};

static void prepare_message(struct message *message, void *bytes, size_t size, size_t descriptors)
{
    *message = (struct message){.part = {bytes, size}};
    message->header = (struct msghdr){
        .msg_iov = &message->part,
        .msg_iovlen = 1,
        .msg_control = message->control,
        .msg_controllen = descriptors ? CMSG_SPACE(descriptors * sizeof(int)) : 0,
    };
}

static long transfer(long number, struct message *message, int flags)
{
    long result;
    do
        result = kernel_call(number, thread_current()->process->channel, &message->header, flags);
    while (result == -EINTR);
    is_open &= result > 0;
    return result;
}

static bool send_call(struct exact_call call, int file)
{
    struct message message;
    prepare_message(&message, &call, sizeof call, file >= 0);
    const struct cmsghdr rights = {CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS};
    memcpy(message.control, &rights, sizeof rights);
    memcpy(message.control + CMSG_LEN(0), &file, sizeof file);
    return transfer(SYS_sendmsg, &message, MSG_NOSIGNAL) > 0;
}

bool link_receive(void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        struct message message;
        prepare_message(&message, (char *)bytes + done, size - done, 0);
        const long count = transfer(SYS_recvmsg, &message, MSG_WAITALL);
        if (count <= 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

struct request {
    enum exact_call_type type;
    int *descriptors;
    size_t count;
};

static long ask(void *context)
{
    const struct request *request = context;
    struct message message;
    char answer;
    prepare_message(&message, &answer, 1, request->count);
    if (!send_call((struct exact_call){.type = request->type}, -1) ||
        transfer(SYS_recvmsg, &message, MSG_CMSG_CLOEXEC) <= 0)
        return -EPIPE;
    struct cmsghdr rights;
    memcpy(&rights, message.control, sizeof rights);
    const size_t count = rights.cmsg_len ? (rights.cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0;
    int received[MOST_DESCRIPTORS];
    memcpy(received, message.control + CMSG_LEN(0), sizeof received);
    for (size_t i = 0; i < count && i < MOST_DESCRIPTORS; i++) {
        if (count == request->count)
            request->descriptors[i] = received[i];
        else
            kernel_call(SYS_close, received[i]);
    }
    return count == request->count ? 0 : -EMFILE;
}

bool link_ask(enum exact_call_type type, int *descriptors, size_t count)
{
    for (size_t i = 0; i < count; i++)
        descriptors[i] = -1;
    return !memory_call_beyond_limit(RLIMIT_NOFILE, ask,
                                     &(struct request){type, descriptors, count});
}

bool link_ask_for_module(const struct exact_call *call, int file, struct exact_module *module)
{
    return is_open && send_call(*call, file) && link_receive(module, sizeof *module);
}

static void report_exhaustion(void)
{
    link_give_up("left the exact counter no memory for its translated code or its counts; raise "
                 "the limits that ulimit -a shows");
}

void link_open_memory(int file)
{
    memory_on_exhaustion = report_exhaustion;
    for (size_t i = 0; i < EXACT_INPUT_COUNT; i++)
        noted_inputs[i] = false;
    if (shared.mapped)
        kernel_call(SYS_munmap, shared.start, shared.mapped);
    shared = (struct area){EXACT_MEMORY_ADDRESS, EXACT_LARGEST_MEMORY,
                           .protection = PROT_READ | PROT_WRITE};
    is_open =
        file >= 0 && !kernel_has_failed(kernel_call(SYS_mmap, shared.start, PAGE, shared.protection,
                                                    MAP_SHARED | MAP_FIXED_NOREPLACE, file, 0L));
    if (is_open) {
        shared.is_shared = true;
        shared.mapped = PAGE;
        shared.limit = (uint64_t)kernel_call(SYS_lseek, file, 0L, SEEK_END);
    }
    kernel_call(SYS_close, file);
    link_take_memory(sizeof *memory);
    /* A core dump would otherwise make the file's untouched pages real. */
    kernel_call(SYS_madvise, shared.start, shared.mapped, MADV_DONTDUMP);
}

bool link_is_open(void)
{
    return is_open;
}

void *link_take_memory(size_t size)
{
    void *taken = area_take(&shared, size, 64);
    memory->used = shared.used;
    return taken;
}

static long move_up(void *context)
{
    const int descriptor = *(const int *)context;
    struct rlimit limit = {0};
    kernel_call(SYS_getrlimit, RLIMIT_NOFILE, &limit);
    const long highest = (long)LESSER(limit.rlim_max - 1, HIDDEN_DESCRIPTOR);
    long moved = -EMFILE;
    for (long lowest = highest; moved == -EMFILE && lowest > highest / 2; lowest--)
        moved = kernel_call(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC, lowest);
    return moved;
}

int link_hide_descriptor(int descriptor)
{
    const long moved = memory_call_beyond_limit(RLIMIT_NOFILE, move_up, &descriptor);
    if (moved < 0) {
        kernel_call(SYS_fcntl, descriptor, F_SETFD, FD_CLOEXEC);
        return descriptor;
    }
    kernel_call(SYS_close, descriptor);
    return (int)moved;
}

static uint64_t copy_in(uint64_t at, const void *bytes, size_t size)
{
    const size_t offset = at % EXACT_RING_SIZE, first = LESSER(size, EXACT_RING_SIZE - offset);
    if (first)
        memcpy(memory->ring + offset, bytes, first);
    if (first < size)
        memcpy(memory->ring, (const char *)bytes + first, size - first);
    return at + size;
}

void link_put(enum exact_type type, const void *body, size_t size, const void *text,
              size_t text_size)
{
    const struct exact_header header = {type, (uint32_t)(size + text_size)};
    const uint64_t start = atomic_load_explicit(&memory->written, memory_order_relaxed);
    const uint64_t end = start + sizeof header + round_up(header.size, 8);
    if (is_open && end - memory->read > EXACT_RING_SIZE)
        link_ask(EXACT_CALL_WAIT, NULL, 0);
    if (!is_open)
        return;
    copy_in(copy_in(copy_in(start, &header, sizeof header), body, size), text, text_size);
    /* mmrec reads `written` before the records. */
    atomic_store_explicit(&memory->written, end, memory_order_release);
    if (start / (EXACT_RING_SIZE / 2) != end / (EXACT_RING_SIZE / 2))
        send_call((struct exact_call){.type = EXACT_CALL_NUDGE}, -1);
}

void link_tell(enum exact_type type, uint64_t value, const char *text)
{
    const struct exact_event event = {.value = value};
    link_put(type, &event, sizeof event, text, text ? strlen(text) : 0);
}

void link_note_input(enum exact_input input, bool takes_lock)
{
    if (noted_inputs[input] || thread_current()->shared.top->context->is_hidden)
        return;
    noted_inputs[input] = true;
    if (takes_lock)
        lock_take();
    link_tell(EXACT_INPUT, input, NULL);
    if (takes_lock)
        lock_release();
}

void link_abandon(const char *reason)
{
    link_tell(EXACT_INVALID, 0, reason);
    is_open = false;
    kernel_call(SYS_shutdown, thread_current()->process->channel, SHUT_RDWR);
}

void link_give_up(const char *reason)
{
    link_tell(EXACT_INVALID, 0, reason);
    if (!is_open) {
        char line[512];
        char *end = text_append(text_append(line, EXACT_TOOL_NAME ": the program "), reason);
        kernel_call(SYS_write, 2, line, text_append(end, "\n") - line);
    }
    for (;;)
        kernel_call(SYS_exit_group, EXIT_GAVE_UP);
}
