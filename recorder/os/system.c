/* The system calls behind system.h: raw ones on 64-bit Linux, and POSIX elsewhere. */
#include "recorder/os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/file.h>
#endif

#if MMREC_RAW_LINUX
#include <linux/futex.h>
#include <sched.h>
#include <sys/prctl.h>
#endif

int mmrec_system_open(const char *path, int flags)
{
    return mmrec_descriptor_adopt(
        MMREC_FILE_CALL(openat, openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOFOLLOW, 0600));
}

void mmrec_system_close(int file)
{
    if (file >= 0)
        MMREC_FILE_CALL(close, close, file);
}

int mmrec_system_status(int file, struct mmrec_file_status *status)
{
    struct stat found = {0};
#if MMREC_RAW_LINUX && \
    (defined(__x86_64__) || defined(__aarch64__)) /* where libc's struct is the kernel's */
    if (MMREC_SYSTEM_CALL(fstat, file, &found))
#else
    if (fstat(file, &found))
#endif
        return -errno;
    *status = (struct mmrec_file_status){found.st_dev, found.st_ino, (uint64_t)found.st_size,
                                         found.st_uid};
    return 0;
}

int mmrec_system_copy_aside(int file)
{
    /* The kernel's table grows to the highest number, so this stays below the usual limit. */
    long copy = -1;
    for (int lowest = 1000; copy < 0 && lowest > STDERR_FILENO; lowest /= 4)
        copy = MMREC_FILE_CALL(fcntl, fcntl, file, F_DUPFD_CLOEXEC, lowest);
    return mmrec_descriptor_adopt(copy);
}

int64_t mmrec_system_read(int file, void *bytes, size_t size, uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        long count = MMREC_FILE_CALL(pread64, pread, file, (char *)bytes + done, size - done,
                                     (off_t)(offset + done));
        if (count == 0)
            break;
        if (count > 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return -errno;
    }
    return (int64_t)done;
}

uint64_t mmrec_system_file_size_limit(void)
{
    struct rlimit limit;
    return MMREC_MARKED(prlimit64, getrlimit(RLIMIT_FSIZE, &limit)) ||
                   limit.rlim_cur == RLIM_INFINITY
               ? UINT64_MAX
               : limit.rlim_cur;
}

int mmrec_system_write(int file, const void *bytes, size_t size, uint64_t offset)
{
    if (offset + size > mmrec_system_file_size_limit())
        return -EFBIG;
    for (size_t done = 0; done < size;) {
        long count = MMREC_FILE_CALL(pwrite64, pwrite, file, (const char *)bytes + done,
                                     size - done, (off_t)(offset + done));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return count ? -errno : -EIO;
    }
    return 0;
}

int mmrec_system_allocate(int file, uint64_t offset, uint64_t size)
{
    if (offset + size > mmrec_system_file_size_limit())
        return -EFBIG;
    int error;
    do
        error = MMREC_MARKED(fallocate, posix_fallocate(file, (off_t)offset, (off_t)size));
    while (error == EINTR);
    return -error;
}

int mmrec_system_truncate(int file, uint64_t size)
{
    if (size > mmrec_system_file_size_limit())
        return -EFBIG;
    return MMREC_FILE_CALL(ftruncate, ftruncate, file, (off_t)size) ? -errno : 0;
}

void mmrec_system_mark_in_use(int file)
{
#ifdef __linux__
    MMREC_MARKED(flock, flock(file, LOCK_EX | LOCK_NB));
#else
    (void)file;
#endif
}

bool mmrec_system_is_in_use(int file)
{
#ifdef __linux__
    return MMREC_MARKED(flock, flock(file, LOCK_SH | LOCK_NB)) && errno == EWOULDBLOCK;
#else
    (void)file;
    return false;
#endif
}

bool mmrec_system_isolate_descriptors(void)
{
#if MMREC_RAW_LINUX && defined(SYS_close_range)
    enum {
        UNSHARE_FIRST = 1 << 1 /* CLOSE_RANGE_UNSHARE, Linux 5.9 */
    };
    return MMREC_SYSTEM_CALL(close_range, 0U, ~0U, UNSHARE_FIRST) == 0;
#else
    return false;
#endif
}

void *mmrec_system_map(size_t size)
{
    void *memory = MMREC_MARKED(
        mmap, mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    return memory == MAP_FAILED ? NULL : memory;
}

void *mmrec_system_map_unforked(size_t size)
{
    void *memory = mmrec_system_map(size);
#ifdef MADV_WIPEONFORK
    if (memory)
        MMREC_MARKED(madvise, madvise(memory, size, MADV_WIPEONFORK));
#endif
    return memory;
}

void *mmrec_system_map_stack(size_t size, size_t guard_size)
{
    int saved_errno = errno;
    void *memory = mmrec_system_map(size);
    if (memory &&
        MMREC_MARKED(mmap, mmap(memory, guard_size, PROT_NONE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0)) == MAP_FAILED) {
        mmrec_system_unmap(memory, size);
        memory = NULL;
    }
    errno = saved_errno;
    return memory;
}

void *mmrec_system_map_file(int file, uint64_t offset, size_t size)
{
    mmrec_system_hide_begin();
    void *memory = MMREC_MARKED(
        mmap, mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)offset));
    mmrec_system_hide_end();
    if (memory == MAP_FAILED)
        return NULL;
#ifdef MADV_DONTFORK
    MMREC_MARKED(madvise, madvise(memory, size, MADV_DONTFORK));
    /* Reading ahead would make one fault clear hundreds of pages, inside a scope. */
    MMREC_MARKED(madvise, madvise(memory, size, MADV_RANDOM));
#endif
    mmrec_system_note_release();
    return memory;
}

void *mmrec_system_map_more(void *start, uint64_t offset, size_t size)
{
#ifdef __linux__
    /* An old size of 0 asks for a second mapping, which inherits the first one's advice. */
    char *memory = MMREC_MARKED(mremap, mremap(start, 0, (size_t)offset + size, MREMAP_MAYMOVE));
    if (memory == MAP_FAILED)
        return NULL;
    mmrec_system_unmap(memory, (size_t)offset);
    mmrec_system_note_release();
    return memory + offset;
#else
    (void)start;
    (void)offset;
    (void)size;
    errno = ENOSYS;
    return NULL;
#endif
}

void mmrec_system_fill_gap(const volatile void *start, size_t size)
{
    void *wanted = (void *)(uintptr_t)start;
    if (!wanted)
        return;
    void *memory = MMREC_MARKED(
        mmap, mmap(wanted, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (memory != wanted && memory != MAP_FAILED)
        MMREC_MARKED(munmap, munmap(memory, size));
}

void mmrec_system_prefault(void *memory, size_t size)
{
#ifdef MADV_POPULATE_WRITE
    MMREC_MARKED(madvise, madvise(memory, size, MADV_HUGEPAGE));
    MMREC_MARKED(madvise, madvise(memory, size, MADV_POPULATE_WRITE));
#else
    (void)memory;
    (void)size;
#endif
}

void mmrec_system_unmap(const void *memory, size_t size)
{
    if (memory)
        MMREC_MARKED(munmap, munmap((void *)(uintptr_t)memory, size));
}

uint32_t mmrec_system_process_id(void)
{
    return (uint32_t)MMREC_MARKED(getpid, getpid());
}

uint32_t mmrec_system_thread_id(void)
{
#if MMREC_RAW_LINUX
    return (uint32_t)MMREC_SYSTEM_CALL(gettid);
#else
    static _Atomic uint32_t last_id;
    static MMREC_THREAD_LOCAL uint32_t id;
    if (!id)
        id = ++last_id;
    return id;
#endif
}

bool mmrec_system_thread_is_gone(uint32_t thread)
{
#if MMREC_RAW_LINUX
    return MMREC_SYSTEM_CALL(tgkill, mmrec_system_process_id(), thread, 0) != 0 && errno == ESRCH;
#else
    (void)thread;
    return false;
#endif
}

void mmrec_system_thread_name(char name[static 16])
{
    name[0] = '\0';
#if MMREC_RAW_LINUX
    MMREC_MARKED(prctl, prctl(PR_GET_NAME, name));
#endif
}

void mmrec_system_name_thread(const char *name)
{
#if MMREC_RAW_LINUX
    MMREC_MARKED(prctl, prctl(PR_SET_NAME, name));
#else
    (void)name;
#endif
}

int mmrec_system_processor(void)
{
#if MMREC_RAW_LINUX
    return sched_getcpu();
#else
    return -1;
#endif
}

void mmrec_system_change_processor(void)
{
#if MMREC_RAW_LINUX
    cpu_set_t allowed;
    int present = sched_getcpu();
    if (present < 0 || MMREC_MARKED(prctl, prctl(PR_GET_SECCOMP, 0L, 0L, 0L, 0L)) != 0 ||
        MMREC_MARKED(sched_getaffinity, sched_getaffinity(0, sizeof allowed, &allowed)))
        return;
    cpu_set_t others = allowed;
    CPU_CLR((size_t)present, &others);
    if (CPU_COUNT(&others) &&
        MMREC_MARKED(sched_setaffinity, sched_setaffinity(0, sizeof others, &others)) == 0)
        MMREC_MARKED(sched_setaffinity, sched_setaffinity(0, sizeof allowed, &allowed));
#endif
}

static MMREC_THREAD_LOCAL struct {
    uint64_t program_mask; /* as the kernel has it, and as a sigset_t starts */
    bool is_on;
} hold;

static void block_all(sigset_t *previous)
{
    sigset_t all;
    sigfillset(&all);
    MMREC_MARKED(rt_sigprocmask, pthread_sigmask(SIG_SETMASK, &all, previous));
}

void mmrec_system_block_signals(sigset_t *previous)
{
    if (hold.is_on) {
        sigemptyset(previous);
        memcpy(previous, &hold.program_mask, sizeof hold.program_mask);
    } else {
        block_all(previous);
    }
}

void mmrec_system_restore_signals(const sigset_t *previous)
{
    /* Not marked: the handlers of pending signals run before the call returns. */
    if (!hold.is_on)
        pthread_sigmask(SIG_SETMASK, previous, NULL);
}

bool mmrec_system_hold_signals(void)
{
#if MMREC_RAW_LINUX
    static const uint64_t all = UINT64_MAX;
    int saved_errno = errno;
    hold.is_on =
        MMREC_SYSTEM_CALL(rt_sigprocmask, SIG_SETMASK, &all, &hold.program_mask, sizeof all) == 0;
    errno = saved_errno;
#endif
    return hold.is_on;
}

void mmrec_system_release_signals(void)
{
    hold.is_on = false;
#if MMREC_RAW_LINUX
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &hold.program_mask, NULL, sizeof hold.program_mask);
#endif
}

bool mmrec_system_holds_signals(void)
{
    return hold.is_on;
}

void mmrec_system_admit_libc_signals(void)
{
    if (hold.is_on)
        block_all(NULL);
}

bool mmrec_system_is_under_valgrind(void)
{
    const char *preloaded = getenv("LD_PRELOAD");
    return preloaded && strstr(preloaded, "vgpreload_");
}

void mmrec_system_wait(_Atomic uint32_t *word, uint32_t value, uint64_t timeout)
{
#if MMREC_RAW_LINUX
    struct timespec span = {(time_t)(timeout / 1000000000), (long)(timeout % 1000000000)};
    MMREC_SYSTEM_CALL(futex, word, FUTEX_WAIT, value, timeout == MMREC_FOR_EVER ? NULL : &span);
#else
    struct timespec span = {0, (long)(timeout < MMREC_MILLISECOND ? timeout : MMREC_MILLISECOND)};
    if (atomic_load(word) == value)
        nanosleep(&span, NULL);
#endif
}

void mmrec_system_wake(_Atomic uint32_t *word, int sleepers)
{
#if MMREC_RAW_LINUX
    MMREC_SYSTEM_CALL(futex, word, FUTEX_WAKE, sleepers);
#else
    (void)word;
    (void)sleepers;
#endif
}

void mmrec_system_order_loads(void)
{
#ifndef __SANITIZE_THREAD__ /* which has no fences */
    atomic_thread_fence(memory_order_acquire);
#endif
}

void __tsan_release(void *address) __attribute__((weak));
void __tsan_acquire(void *address) __attribute__((weak));

/* Where the recorder itself is built with ThreadSanitizer, the annotations would only hide its
 * own races. */
static void tell_sanitizer(void (*function)(void *))
{
#ifdef __SANITIZE_THREAD__
    (void)function;
#else
    static char hand_over;
    if (function)
        function(&hand_over);
#endif
}

void mmrec_system_note_release(void)
{
    tell_sanitizer(__tsan_release);
}

void mmrec_system_note_acquire(void)
{
    tell_sanitizer(__tsan_acquire);
}

void AnnotateIgnoreReadsBegin(const char *file, int line) __attribute__((weak));
void AnnotateIgnoreReadsEnd(const char *file, int line) __attribute__((weak));

void mmrec_system_hide_begin(void)
{
#ifdef __SANITIZE_THREAD__
    AnnotateIgnoreReadsBegin(__FILE__, __LINE__);
#endif
}

void mmrec_system_hide_end(void)
{
#ifdef __SANITIZE_THREAD__
    AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
#endif
}
