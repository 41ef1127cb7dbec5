#include "counters/translator/system/proc_self.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "counters/translator/base/guest.h"
#include "counters/translator/system/memory_calls.h"

static atomic_bool may_have_memory_open;

bool proc_self_is_same_file(int folder, const char *path, const char *other, int flags)
{
    struct stat first, second;
    return !kernel_call(SYS_newfstatat, folder, path, &first, flags) &&
           !kernel_call(SYS_newfstatat, AT_FDCWD, other, &second, flags) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool proc_self_is_exe(int folder, const char *path)
{
    return text_has_base_name(path, "exe") &&
           (proc_self_is_same_file(folder, path, "/proc/self/exe", AT_SYMLINK_NOFOLLOW) ||
            proc_self_is_same_file(folder, path, "/proc/thread-self/exe", AT_SYMLINK_NOFOLLOW));
}

void proc_self_read_link(int descriptor, char path[static PATH_MAX])
{
    char route[DESCRIPTOR_PATH_SIZE];
    text_append_descriptor(route, descriptor);
    const long length = kernel_call(SYS_readlink, route, path, PATH_MAX - 1L);
    path[GREATER(length, 0)] = 0;
}

/* The argument with the path of a call that reads a link or may follow it, or -1. A folder comes
 * before a path that is not the first argument. */
static int find_path(long number)
{
    switch (number) {
    case SYS_access:
    case SYS_chmod:
    case SYS_chown:
    case SYS_getxattr:
    case SYS_listxattr:
    case SYS_mount:
    case SYS_open:
    case SYS_readlink:
    case SYS_stat:
    case SYS_statfs:
        return 0;
    case SYS_faccessat:
    case SYS_faccessat2:
    case SYS_fchmodat:
    case SYS_fchownat:
    case SYS_linkat:
    case SYS_name_to_handle_at:
    case SYS_newfstatat:
    case SYS_open_tree:
    case SYS_openat:
    case SYS_openat2:
    case SYS_readlinkat:
    case SYS_statx:
    case SYS_utimensat:
        return 1;
    default:
        return -1;
    }
}

void proc_self_redirect(const struct process *process, struct system_call *call,
                        char route[static DESCRIPTOR_PATH_SIZE])
{
    char path[PATH_MAX];
    const int at = find_path(call->number);
    if (at < 0 || !call->arguments[at] ||
        guest_read_string(path, call->arguments[at], sizeof path) < 0)
        return;
    if (text_has_base_name(path, "mem"))
        may_have_memory_open = true;
    if (!proc_self_is_exe(at ? (int)call->arguments[0] : AT_FDCWD, path))
        return;
    text_append_descriptor(route, process->program);
    call->arguments[at] = (uint64_t)route;
}

static bool is_memory(int descriptor)
{
    char path[PATH_MAX];
    proc_self_read_link(descriptor, path);
    return text_has_base_name(path, "mem");
}

/* If the file is some other one of that name, code is only translated again. */
void proc_self_note_write(const struct system_call *call, uint64_t size)
{
    const uint64_t *arguments = call->arguments;
    if (!may_have_memory_open || !is_memory((int)arguments[0]))
        return;
    const bool has_offset =
        call->number != SYS_write && call->number != SYS_writev && arguments[3] != UINT64_MAX;
    const uint64_t start =
        has_offset ? arguments[3]
                   : (uint64_t)kernel_call(SYS_lseek, arguments[0], 0L, SEEK_CUR) - size;
    lock_take();
    memory_calls_retire(start, start + size);
    lock_release();
}
