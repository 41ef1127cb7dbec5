/* File operations inside other people's processes. On 64-bit Linux they bypass libc, whose
 * functions are cancellation points, and which a host or its sanitizer may have replaced. */
#ifndef MMREC_DESCRIPTOR_H
#define MMREC_DESCRIPTOR_H

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#if defined(__linux__) && defined(__LP64__)
#include <sys/syscall.h>
#define MMREC_RAW_LINUX 1
#define MMREC_FILE_CALL(raw, posix, ...) syscall(SYS_##raw, __VA_ARGS__)
#else
#define MMREC_RAW_LINUX 0
#define MMREC_FILE_CALL(raw, posix, ...) posix(__VA_ARGS__)
#endif

/* Turns the result of a call that opens into a descriptor above those of the standard streams, or a
 * negative errno. Whatever the host prints to a stream that it has closed must not reach us. */
static inline int mmrec_descriptor_adopt(long opened)
{
    int file = (int)opened;
    if (file < 0 || file > STDERR_FILENO)
        return file < 0 ? -errno : file;
    int moved = (int)MMREC_FILE_CALL(fcntl, fcntl, file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    moved = moved < 0 ? -errno : moved;
    MMREC_FILE_CALL(close, close, file);
    return moved;
}

#endif
