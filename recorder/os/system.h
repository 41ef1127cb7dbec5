/* The recorder's dealings with the operating system.
 *
 * They happen inside other people's threads, signal handlers and allocators. So nothing here
 * calls malloc or is a cancellation point, and on Linux file operations bypass libc, whose
 * functions a host or its sanitizer may have replaced. Failures return a negative errno. */
#ifndef MMREC_OS_SYSTEM_H
#define MMREC_OS_SYSTEM_H

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "counters/exact/requests.h"
#include "counters/system_call.h"

#define MMREC_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define MMREC_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Reached without a call, and without the allocation that other models make on first use. */
#define MMREC_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* These run before and after the program's own constructors and destructors. */
#if defined(__linux__) && defined(__x86_64__)
#define MMREC_CONSTRUCTOR __attribute__((constructor(101), section(EXACT_OWN_SECTION)))
#define MMREC_DESTRUCTOR __attribute__((destructor(101), section(EXACT_OWN_SECTION)))
#else
#define MMREC_CONSTRUCTOR __attribute__((constructor(101)))
#define MMREC_DESTRUCTOR __attribute__((destructor(101)))
#endif

#define MMREC_MILLISECOND UINT64_C(1000000)
#define MMREC_FOR_EVER UINT64_MAX

struct mmrec_file_status {
    uint64_t device;
    uint64_t inode;
    uint64_t size;
    uint32_t owner;
};

/* Returns a close-on-exec descriptor above those of the standard streams. Follows no link. A new
 * file is readable by its owner alone, since a profile holds the command line. */
int mmrec_system_open(const char *path, int flags);
void mmrec_system_close(int file);
int mmrec_system_status(int file, struct mmrec_file_status *status);

/* A close-on-exec copy of a descriptor, with a number that the host is unlikely to reach. */
int mmrec_system_copy_aside(int file);

/* Returns how many bytes there were, which is less than size only at the end of the file. */
int64_t mmrec_system_read(int file, void *bytes, size_t size, uint64_t offset);

/* These three fail with -EFBIG where the kernel would send SIGXFSZ. */
int mmrec_system_write(int file, const void *bytes, size_t size, uint64_t offset);
int mmrec_system_allocate(int file, uint64_t offset, uint64_t size);
int mmrec_system_truncate(int file, uint64_t size);
uint64_t mmrec_system_file_size_limit(void);

/* Marks a file as in use until this process's last descriptor and mapping of it are gone. A system
 * that cannot do that sees no mark. */
void mmrec_system_mark_in_use(int file);
bool mmrec_system_is_in_use(int file);

/* Gives the calling thread an empty table of descriptors that no other thread can reach. */
bool mmrec_system_isolate_descriptors(void);

/* Zeroed private memory, or NULL. */
void *mmrec_system_map(size_t size);
/* The same, and zeroed again in a forked child where the kernel can do that. */
void *mmrec_system_map_unforked(size_t size);
/* The same as mmrec_system_map, but its lowest guard_size bytes fault. It keeps errno. */
void *mmrec_system_map_stack(size_t size, size_t guard_size);
/* A shared mapping that a forked child does not get, or NULL with errno set. */
void *mmrec_system_map_file(int file, uint64_t offset, size_t size);
/* The same for the file whose start is mapped at `start`, with no need of a descriptor. */
void *mmrec_system_map_more(void *start, uint64_t offset, size_t size);
/* Puts zeroed private memory at start, unless that is NULL or something is there. */
void mmrec_system_fill_gap(const volatile void *start, size_t size);
/* Takes the page faults of a first write now, and in huge pages, where the kernel can do that. */
void mmrec_system_prefault(void *memory, size_t size);
void mmrec_system_unmap(const void *memory, size_t size);

uint32_t mmrec_system_process_id(void);
uint32_t mmrec_system_thread_id(void);
/* Whether a thread of this process has ended, where the system tells. */
bool mmrec_system_thread_is_gone(uint32_t thread);
/* The name that the kernel has for the calling thread; empty if there is none. */
void mmrec_system_thread_name(char name[static 16]);
void mmrec_system_name_thread(const char *name);

/* The processor that the calling thread is on, or -1. */
int mmrec_system_processor(void);
/* Moves the calling thread off its processor, if it is allowed another, and leaves it free to come
 * back. Does nothing in a sandbox, which might kill the process for asking. */
void mmrec_system_change_processor(void);

void mmrec_system_block_signals(sigset_t *previous);
void mmrec_system_restore_signals(const sigset_t *previous);

/* For own_stack.c. Blocks every signal, even those that libc keeps for itself, or returns false.
 * Until mmrec_system_release_signals(), blocking and restoring signals make no system call, and
 * `previous` is the program's mask. */
bool mmrec_system_hold_signals(void);
void mmrec_system_release_signals(void);
bool mmrec_system_holds_signals(void);
/* Lets libc's signals through a hold, before work that creates or joins a thread: setuid() keeps
 * the list of threads locked until each has handled one. */
void mmrec_system_admit_libc_signals(void);

bool mmrec_system_is_under_valgrind(void);

/* Sleeps while word is value, for at most timeout nanoseconds. It may return early. The
 * word may be shared with another process. */
void mmrec_system_wait(_Atomic uint32_t *word, uint32_t value, uint64_t timeout);
void mmrec_system_wake(_Atomic uint32_t *word, int sleepers);

/* Loads before this are done before loads after it. */
void mmrec_system_order_loads(void);

/* A host built with ThreadSanitizer sees the recorder's mmap and memcpy but not its atomics. These
 * tell it where memory changes hands, and do nothing in any other host. */
void mmrec_system_note_release(void);
void mmrec_system_note_acquire(void);

/* ThreadSanitizer does not see a raw close, so it would take a libc call on one of our descriptors
 * for a race with the number's next owner. Such a call goes between these two. */
void mmrec_system_hide_begin(void);
void mmrec_system_hide_end(void);

static inline uint64_t mmrec_smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t mmrec_larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t mmrec_round_up(uint64_t value, uint64_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

#endif
