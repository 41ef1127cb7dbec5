/* The abstract sockets through which recorded processes reach mmrec. */
#ifndef MMREC_OS_LOCAL_SOCKET_H
#define MMREC_OS_LOCAL_SOCKET_H

#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Returns the address's size. It calls nothing in libc, since the timers' object may not. */
static inline socklen_t mmrec_socket_address(struct sockaddr_un *address, const char *name)
{
    const size_t longest_name = 100;
    size_t length = 0;
    address->sun_family = AF_UNIX;
    address->sun_path[0] = '\0';
    for (; length < longest_name && name[length]; length++)
        address->sun_path[1 + length] = name[length];
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

#endif
