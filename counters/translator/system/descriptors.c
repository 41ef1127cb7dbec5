#include "counters/translator/system/descriptors.h"

#include <dirent.h>

#include "counters/translator/base/link.h"
#include "counters/translator/system/perf_events.h"
#include "counters/translator/system/proc_self.h"

static int *find_own(const struct thread *thread, int descriptor)
{
    struct process *process = thread->process;
    return descriptor == process->channel   ? &process->channel
           : descriptor == process->program ? &process->program
                                            : NULL;
}

static bool probes_descriptor(long number)
{
    return number == SYS_close || number == SYS_fcntl || number == SYS_fstat ||
           number == SYS_newfstatat || number == SYS_ioctl || number == SYS_dup ||
           number == SYS_dup2 || number == SYS_dup3 || number == SYS_read || number == SYS_write;
}

void descriptors_hide(const struct thread *thread, struct system_call *call)
{
    if (find_own(thread, (int)call->arguments[0]) && probes_descriptor(call->number))
        call->arguments[0] = INT32_MAX;
}

void descriptors_forget(const struct thread *thread, uint64_t first, uint64_t last)
{
    if (thread->process->is_vforked)
        return;
    lock_take();
    perf_events_close((uint32_t)first, (uint32_t)last);
    lock_release();
}

void descriptors_make_way(const struct thread *thread, uint64_t descriptor)
{
    descriptors_forget(thread, descriptor, descriptor);
    int *own = find_own(thread, (int)descriptor);
    if (!own)
        return;
    lock_take();
    *own = link_hide_descriptor(*own);
    lock_release();
}

long descriptors_close_range(const struct thread *thread, const struct system_call *call)
{
    enum {
        ONLY_AT_EXEC = 4 /* CLOSE_RANGE_CLOEXEC */
    };
    uint64_t first = (uint32_t)call->arguments[0];
    const uint64_t last = (uint32_t)call->arguments[1], flags = call->arguments[2];
    if (first > last)
        return kernel_forward_now(call);
    if (!(flags & ONLY_AT_EXEC))
        descriptors_forget(thread, first, last);
    const uint64_t channel = (uint32_t)thread->process->channel,
                   program = (uint32_t)thread->process->program;
    const uint64_t ends[] = {LESSER(channel, program), GREATER(channel, program), last + 1};
    long result = 0;
    for (size_t i = 0; i < COUNT_OF(ends) && !result; i++) {
        const uint64_t end = LESSER(ends[i], last + 1);
        if (first < end)
            result =
                kernel_forward_now(&(struct system_call){call->number, {first, end - 1, flags}});
        first = GREATER(first, end + 1);
    }
    return result;
}

static bool names_own(const struct thread *thread, int folder, const char *name)
{
    const char *digits = name;
    const int *own =
        *name >= '0' && *name <= '9' ? find_own(thread, (int)text_take_number(&digits)) : NULL;
    char path[DESCRIPTOR_PATH_SIZE];
    if (!own)
        return false;
    text_append_descriptor(path, *own);
    return proc_self_is_same_file(folder, name, path, 0);
}

/* Where close_range is missing, glibc's closefrom reads /proc/self/fd until nothing is left. */
long descriptors_list_folder(const struct thread *thread, const struct system_call *call)
{
    char *const entries = (char *)call->arguments[1];
    long size;
    while ((size = kernel_forward(call)) > 0) {
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)(entries + at);
            const long length = GREATER(entry->d_reclen, 1);
            if (entry->d_type == DT_LNK &&
                names_own(thread, (int)call->arguments[0], entry->d_name)) {
                size -= length;
                memmove(entries + at, entries + at + length, (size_t)(size - at));
            } else {
                at += length;
            }
        }
        if (size)
            break;
    }
    return size;
}
