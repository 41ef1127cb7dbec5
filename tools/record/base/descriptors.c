#include "tools/record/base/descriptors.h"

#include <errno.h>
#include <glib.h>
#include <stdint.h>
#include <sys/socket.h>
#include <unistd.h>

int descriptors_send(int channel, const void *bytes, size_t size, const int *descriptors,
                     size_t count)
{
    const size_t length = count * sizeof *descriptors;
    g_autofree struct cmsghdr *control = count ? g_malloc0(CMSG_SPACE(length)) : NULL;
    const struct msghdr message = {.msg_iov = &(struct iovec){(void *)(uintptr_t)bytes, size},
                                   .msg_iovlen = 1,
                                   .msg_control = control,
                                   .msg_controllen = control ? CMSG_SPACE(length) : 0};
    if (control) {
        *control = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(length), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(control), descriptors, length);
    }
    return TEMP_FAILURE_RETRY(sendmsg(channel, &message, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}
