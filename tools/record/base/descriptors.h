/* Passes file descriptors to another process over a Unix socket. */
#ifndef TOOLS_RECORD_BASE_DESCRIPTORS_H
#define TOOLS_RECORD_BASE_DESCRIPTORS_H

#include <stddef.h>

/* Sends one message of `size` bytes, at least 1, with `count` descriptors, which may be none and
 * stay the caller's. Returns 0 or a negative errno, and raises no SIGPIPE. */
int descriptors_send(int channel, const void *bytes, size_t size, const int *descriptors,
                     size_t count);

#endif
