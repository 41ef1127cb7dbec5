#include "tools/record/sampler/timers/timer_gaps.h"

#include <elf.h>
#include <link.h>
#include <sys/auxv.h>

#include "tools/record/base/procfs.h"

const char *const timer_gap_reasons[GAP_COUNT] = {
    [GAP_SECCOMP] = "runs under a seccomp filter that timers could trip, so they took no samples "
                    "from then on; turn its sandbox off, or " PERF_REMEDY,
    [GAP_NO_TIMER] = "has a thread that got no timer; raise `ulimit -i`, or " PERF_REMEDY,
    [GAP_SMALL_SIGNAL_STACK] = "has a thread whose alternate signal stack is too small for a "
                               "timer's signal; " PERF_REMEDY,
    [GAP_NO_STACK_COPY] = "may not call process_vm_readv(), so its samples have no callers; allow "
                          "that call, or " PERF_REMEDY,
    [GAP_NOT_READ] = "stopped its timers because mmrec read no samples for a long time; do not "
                     "suspend mmrec alone",
    [GAP_LOCKED_MEMORY] = "locks its memory, which left no room for the timers' buffer; raise "
                          "`ulimit -l`, or " PERF_REMEDY,
};

const char timer_reason_not_reached[] =
    "was not reached by timers, which need a dynamically linked program that keeps LD_PRELOAD and "
    "shares mmrec's network namespace; " PERF_REMEDY;
const char timer_reason_few_samples[] =
    "got too few samples from timers: its threads may end between the kernel's ticks, block "
    "signal 33, or not come from pthread_create(); " PERF_REMEDY;
const char timer_reason_unseen_children[] =
    "started programs that timers did not reach, such as static ones; " PERF_REMEDY;
const char timer_reason_killed[] =
    "was killed by its seccomp filter for a system call of the timers, which cannot see a filter "
    "that is installed without libc; turn its sandbox off, or " PERF_REMEDY;
const char timer_reason_perhaps_killed[] =
    "or a child was killed by a seccomp filter, perhaps for a system call of the timers, which "
    "cannot see a filter that is installed without libc; turn the sandbox off, or " PERF_REMEDY;
const char timer_reason_no_room[] =
    "has samples that mmrec had no room to read; raise `ulimit -n` and `ulimit -v`";

static const char is_privileged[] =
    "is set-user-ID or may not be read, so timers cannot reach it; run mmrec as root";

static const char *check_program(uint32_t process)
{
    size_t size = 0;
    g_autofree ElfW(auxv_t) *vector = (void *)procfs_read(process, "auxv", &size);
    if (!vector)
        return errno == EACCES || errno == EPERM ? is_privileged : NULL;
    uint64_t values[AT_SECURE + 1] = {0};
    for (size_t i = 0; i < size / sizeof *vector; i++)
        if (vector[i].a_type <= AT_SECURE)
            values[vector[i].a_type] = vector[i].a_un.a_val;
    if (!size)
        return NULL;
    if (!values[AT_ENTRY])
        return "is a 32-bit program, which timers cannot reach; " PERF_REMEDY;
    if (values[AT_SECURE])
        return is_privileged;
    if (values[AT_BASE])
        return NULL;
    /* The loader has no loader either, when it is the command. */
    g_autofree char *link = g_strdup_printf("/proc/%u/exe", process);
    g_autofree char *path = g_file_read_link(link, NULL);
    if (!path || strstr(path, "/ld-"))
        return NULL;
    return "is linked statically, so timers cannot reach it; link it dynamically, or " PERF_REMEDY;
}

static const char *check_environment(uint32_t process)
{
    size_t size = 0;
    g_autofree char *text = procfs_read(process, "environ", &size);
    bool has_settings = false, has_object = false;
    for (size_t at = 0; text && at < size; at += strlen(text + at) + 1) {
        has_settings |= g_str_has_prefix(text + at, MMREC_TIMERS_VARIABLE "=");
        has_object |= g_str_has_prefix(text + at, "LD_PRELOAD=") && strstr(text + at, "-timers");
    }
    if (!text || (has_settings && has_object))
        return NULL;
    return "was started without mmrec's LD_PRELOAD or " MMREC_TIMERS_VARIABLE
           ", so timers cannot reach it; pass both variables on, or " PERF_REMEDY;
}

const char *timer_find_obstacle(uint32_t process, const uint64_t settings[SETTING_COUNT])
{
    g_autofree char *status = procfs_read(process, "status", NULL);
    if (status && timer_count_filters(status) > settings[SETTING_FILTERS])
        return timer_gap_reasons[GAP_SECCOMP];
    const char *obstacle = check_program(process);
    return obstacle ? obstacle : check_environment(process);
}
