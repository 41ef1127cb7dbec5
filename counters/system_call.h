/* System calls inside other people's processes.
 *
 * A seccomp filter may kill the process for any of them, and its parent then learns only of a
 * SIGSYS. So each call leaves its name in memory that mmrec shares, for as long as it is under way.
 *
 * On 64-bit Linux, file operations bypass libc, whose functions are cancellation points, and which
 * a host or its sanitizer may have replaced. */
#ifndef MMREC_SYSTEM_CALL_H
#define MMREC_SYSTEM_CALL_H

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

enum {
    MMREC_CALL_MARK_COUNT = 256
};

/* One cache line each. A process that dies inside a call leaves its mark taken. */
struct mmrec_call_mark {
    _Atomic uint32_t changes; /* odd while it is taken */
    char name[60];
};

/* An array of MMREC_CALL_MARK_COUNT, or NULL if nobody would read it. */
extern struct mmrec_call_mark *_Atomic mmrec_call_marks;

struct mmrec_call_mark *mmrec_call_mark_take(const char *name);
void mmrec_call_mark_release(struct mmrec_call_mark *const *mark);

/* The value of an expression that makes the system call `name`, as the kernel spells it. */
#define MMREC_MARKED(name, ...)                                         \
    ({                                                                  \
        struct mmrec_call_mark *mark_##name                             \
            __attribute__((cleanup(mmrec_call_mark_release), unused)) = \
                mmrec_call_mark_take(#name);                            \
        __VA_ARGS__;                                                    \
    })

#ifdef __linux__
#include <sys/syscall.h>
#define MMREC_SYSTEM_CALL(name, ...) MMREC_MARKED(name, syscall(SYS_##name, ##__VA_ARGS__))

/* Reads a one-line file of /proc or /sys, without its newline. False if there is no text. */
bool mmrec_read_line(const char *path, char *text, size_t size);
#endif

#if defined(__linux__) && defined(__LP64__)
#define MMREC_RAW_LINUX 1
#define MMREC_FILE_CALL(raw, posix, ...) MMREC_SYSTEM_CALL(raw, __VA_ARGS__)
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
