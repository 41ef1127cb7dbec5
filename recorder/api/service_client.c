#include "recorder/api/service_client.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#ifdef __linux__
#include <sys/auxv.h>
#include <sys/xattr.h>
#endif

#include "recorder/lanes/options.h"
#include "recorder/lanes/profiler.h"
#include "recorder/os/local_socket.h"

enum {
    ANSWER_TIMEOUT_SECONDS = 2
};

static struct mmrec_service_keys keys; /* zeroed without an mmrec */
static struct mmrec_board *board;
static bool is_mmrecs_board;

/* The effective user with which the program started, for no system call. */
static uint32_t first_user(void)
{
#ifdef __linux__
    return (uint32_t)getauxval(AT_EUID);
#else
    return geteuid();
#endif
}

static bool parse_keys(const char *text)
{
    uint64_t *members[] = {&keys.version, &keys.folder, &keys.id, &keys.request, &keys.answer};
    for (size_t i = 0; i < sizeof members / sizeof *members; i++) {
        char *end;
        if (i && *text++ != '.')
            return false;
        *members[i] = strtoull(text, &end, 16);
        text = end;
    }
    return keys.version == MMREC_SERVICE_VERSION;
}

static struct mmrec_board *map_board(int file, int flags)
{
    void *memory = MMREC_MARKED(
        mmap, mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | flags, file, 0));
    return memory == MAP_FAILED ? NULL : memory;
}

bool mmrec_service_owns(const char *folder)
{
    return keys.version && folder &&
           keys.folder == mmrec_checksum((const unsigned char *)folder, strlen(folder));
}

void mmrec_service_find(void)
{
    const char *setting = mmrec_environment(MMREC_SERVICE_VARIABLE);
    if (!MMREC_RAW_LINUX || !setting || !parse_keys(setting) ||
        !mmrec_service_owns(mmrec_environment("MMREC_OUTPUT"))) {
        keys = (struct mmrec_service_keys){0};
        return;
    }
    char path[64];
    snprintf(path, sizeof path, MMREC_BOARD_PATH, keys.id);
    int saved_errno = errno, file = mmrec_system_open(path, O_RDWR);
    struct mmrec_file_status status;
    /* Once mmrec has ended, another user may have a file of that name, and could truncate it. */
    if (file >= 0 && mmrec_system_status(file, &status) == 0 && status.owner == first_user() &&
        status.size == sizeof *board && (board = map_board(file, 0))) {
        is_mmrecs_board = true;
        mmrec_call_marks = board->marks;
    }
    mmrec_system_close(file);
    errno = saved_errno;
}

#if MMREC_RAW_LINUX
static bool receive(int channel, struct mmrec_service_answer *answer, int *files)
{
    enum {
        FILES_SIZE = MMREC_GRANTED_FILE_COUNT * sizeof *files
    };
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(FILES_SIZE)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){answer, sizeof *answer},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    long size = MMREC_SYSTEM_CALL(recvmsg, channel, &message, MSG_CMSG_CLOEXEC);
    struct cmsghdr *header = size > 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (!header || header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS)
        return false;
    /* A process that is short of descriptors gets fewer. */
    size_t count = (header->cmsg_len - CMSG_LEN(0)) / sizeof *files;
    int received[sizeof control / sizeof *files];
    memcpy(received, CMSG_DATA(header), count * sizeof *files);
    bool is_whole =
        size == sizeof *answer && answer->key == keys.answer && count == MMREC_GRANTED_FILE_COUNT;
    for (size_t i = 0; i < count; i++)
        if (i < MMREC_GRANTED_FILE_COUNT)
            is_whole &= (files[i] = mmrec_descriptor_adopt(received[i])) >= 0;
        else
            mmrec_system_close(received[i]);
    return is_whole;
}

/* Whatever the result, `files` may have descriptors to close. */
static bool ask(const struct mmrec_options *options, struct mmrec_service_answer *answer,
                int *files)
{
    struct mmrec_service_request request = {keys.request, options->process_id, options->flags,
                                            options->pool_size, ""};
    snprintf(request.program, sizeof request.program, "%s", options->program);
    char name[32];
    snprintf(name, sizeof name, MMREC_SERVICE_NAME, keys.id);
    struct sockaddr_un address;
    socklen_t address_size = mmrec_socket_address(&address, name);
    int channel = mmrec_descriptor_adopt(
        MMREC_SYSTEM_CALL(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    struct pollfd awaited = {.fd = channel, .events = POLLIN};
    struct timespec timeout = {.tv_sec = ANSWER_TIMEOUT_SECONDS};
    bool is_answered =
        channel >= 0 && MMREC_SYSTEM_CALL(connect, channel, &address, address_size) == 0 &&
        MMREC_SYSTEM_CALL(sendto, channel, &request, sizeof request, MSG_NOSIGNAL, NULL, 0) > 0 &&
        MMREC_SYSTEM_CALL(ppoll, &awaited, 1, &timeout, NULL, 0) > 0 &&
        receive(channel, answer, files);
    mmrec_system_close(channel);
    return is_answered;
}
#else
static bool ask(const struct mmrec_options *options, struct mmrec_service_answer *answer,
                int *files)
{
    (void)options;
    (void)answer;
    (void)files;
    return false;
}
#endif

int mmrec_service_open(struct mmrec_profiler **profiler, const char *folder,
                       const struct mmrec_options *options, bool is_forked)
{
    struct mmrec_service_answer answer = {0};
    struct mmrec_grant grant = {.files = {-1, -1, -1}};
    int error = -ECONNREFUSED;
    if (ask(options, &answer, grant.files)) {
        char path[PATH_MAX + sizeof answer.name];
        snprintf(path, sizeof path, "%s/%.255s", folder, answer.name);
        /* These processes may outlive mmrec, and be unable to open their files by then. */
        struct mmrec_file_status status = {0};
        mmrec_system_status(grant.files[MMREC_GRANTED_PROFILE], &status);
        grant.keeps_files = status.owner != first_user() ||
                            (!answer.is_command && (is_forked || first_user() == 0));
        grant.period_ring = answer.period_ring;
        error = mmrec_profiler_open_granted(profiler, path, &grant, options);
    }
    for (size_t i = 0; i < MMREC_GRANTED_FILE_COUNT; i++)
        mmrec_system_close(grant.files[i]);
    return error;
}

bool mmrec_service_has_lost(const char *folder)
{
#ifdef __linux__
    uint64_t owner;
    return MMREC_MARKED(getxattr, getxattr(folder, MMREC_RUN_ATTRIBUTE, &owner, sizeof owner)) ==
               sizeof owner &&
           owner != keys.id;
#else
    (void)folder;
    return false;
#endif
}

struct mmrec_budget *mmrec_board_budget(void)
{
    return is_mmrecs_board ? &board->budget : NULL;
}

void mmrec_board_prepare(void)
{
    if (!board)
        board = map_board(-1, MAP_ANONYMOUS);
}

void mmrec_board_add_failure(const struct mmrec_options *options, const char *cause)
{
    uint32_t place = board ? board->failure_count++ : MMREC_MOST_FAILURES;
    if (place >= MMREC_MOST_FAILURES)
        return;
    struct mmrec_failure *failure = &board->failures[place];
    snprintf(failure->program, sizeof failure->program, "%s", options->program);
    snprintf(failure->cause, sizeof failure->cause, "%s", cause);
    failure->process_id = (uint32_t)options->process_id;
}

void mmrec_board_pass_on_failures(struct mmrec_profiler *profiler)
{
    if (!profiler || !board || !board->failure_count ||
        (is_mmrecs_board && mmrec_flusher_is_running(&profiler->flusher)))
        return;
    const struct mmrec_failure *first = board->failures;
    char reason[sizeof *first + 64];
    snprintf(reason, sizeof reason, "the events of %.63s (process %" PRIu32 ") are missing: %.443s",
             first->program, first->process_id, first->cause);
    if (mmrec_profiler_describe(profiler, MM_FACT_INCOMPLETE, reason) == 0 && !is_mmrecs_board)
        board->failure_count = 0;
}
