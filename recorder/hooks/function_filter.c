/* Asks mmrec about a file, and looks functions up in the answer. */
#include "recorder/hooks/function_filter.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#include "recorder/os/system.h"

enum {
    LONGEST_WAIT_SECONDS = 60
};

static struct sockaddr_un server;
static socklen_t server_size; /* 0 if there is nothing to ask */

void mmrec_choice_set_up(const char *setting)
{
    if (strcmp(setting, MMREC_HOOKS_ALL) != 0)
        server_size = mmrec_socket_address(&server, setting);
}

static bool receive(int channel, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = recv(channel, (char *)bytes + done, size - done, 0);
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

static bool ask(int channel, const struct mmrec_code_file *file, struct mmrec_choice *choice)
{
    const struct timeval patience = {.tv_sec = LONGEST_WAIT_SECONDS};
    struct mmrec_answer answer;
    if (setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0 ||
        setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0 ||
        connect(channel, (const struct sockaddr *)&server, server_size) != 0 ||
        send(channel, file, sizeof *file, MSG_NOSIGNAL) != sizeof *file ||
        !receive(channel, &answer, sizeof answer))
        return false;
    size_t size = answer.exception_count * sizeof *choice->exceptions;
    uint64_t *exceptions = size ? mmrec_system_map(size) : NULL;
    if (size && (!exceptions || !receive(channel, exceptions, size))) {
        mmrec_system_unmap(exceptions, size);
        return false;
    }
    *choice = (struct mmrec_choice){answer.records_by_default, answer.exception_count, exceptions};
    return true;
}

bool mmrec_choice_init(struct mmrec_choice *choice, const struct mmrec_code_file *file)
{
    *choice = (struct mmrec_choice){.records_by_default = true};
    if (!server_size)
        return true;
    int channel = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool is_answered = channel >= 0 && ask(channel, file, choice);
    mmrec_system_close(channel);
    return is_answered;
}

bool mmrec_choice_includes(const struct mmrec_choice *choice, uint64_t address)
{
    bool is_exception =
        choice->exceptions && bsearch(&address, choice->exceptions, choice->exception_count,
                                      sizeof address, mmrec_compare_addresses);
    return choice->records_by_default != is_exception;
}
