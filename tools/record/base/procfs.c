/* proc(5) numbers the fields of /proc/PID/stat. */
#include "tools/record/base/procfs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "counters/clock.h"
#include "decoder/elf/regular_file.h"
#include "decoder/symbols/resolver.h"
#include "tools/record/base/nanoseconds.h"

enum stat_field {
    FIELD_PARENT = 4,
    FIELD_FLAGS = 9,
    FIELD_USER_TIME = 14,
    FIELD_SYSTEM_TIME = 15,
    FIELD_CHILDREN_USER_TIME = 16,
    FIELD_THREAD_COUNT = 20,
    FIELD_CODE_START = 26,
    FIELD_STACK_START = 28,
    FIELD_EXIT_SIGNAL = 38,
};

enum {
    FLAG_EXITING = 0x04, /* the kernel's PF_EXITING */
    FLAG_FORKED = 0x40,  /* PF_FORKNOEXEC */
    PATH_SIZE = 64,
};

/* For the files that each poll reads, where g_file_get_contents() would double the system calls. */
static bool read_line(const char *path, char *text, size_t size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, text, size - 1);
    close(file);
    text[MAX(length, 0)] = '\0';
    return length > 0;
}

char *procfs_read(uint32_t id, const char *name, size_t *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/%s", id, name);
    char *text = NULL;
    return g_file_get_contents(path, &text, size, NULL) ? g_steal_pointer(&text) : NULL;
}

static bool read_status(const char *path, struct process_status *status)
{
    char text[1024];
    if (!read_line(path, text, sizeof text))
        return false;
    char *name = strchr(text, '('), *name_end = strrchr(text, ')');
    if (!name || !name_end || strlen(name_end) < sizeof ") S")
        return false;
    uint64_t fields[FIELD_EXIT_SIGNAL + 1] = {0};
    char state = name_end[2], *next = name_end + 3;
    for (size_t i = FIELD_PARENT; i < G_N_ELEMENTS(fields); i++)
        fields[i] = strtoull(next, &next, 10);
    uint64_t unit = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    *status = (struct process_status){
        .state = state,
        .parent = (uint32_t)fields[FIELD_PARENT],
        .thread_count = (uint32_t)fields[FIELD_THREAD_COUNT],
        .is_thread = fields[FIELD_EXIT_SIGNAL] == UINT64_MAX,
        .is_forked = fields[FIELD_FLAGS] & FLAG_FORKED,
        .is_loaded = fields[FIELD_CODE_START],
        .is_exiting = fields[FIELD_FLAGS] & FLAG_EXITING,
        .is_zombie = state == 'Z' || state == 'X',
        .user_time = fields[FIELD_USER_TIME] * unit,
        .system_time = fields[FIELD_SYSTEM_TIME] * unit,
        .children_user_time = fields[FIELD_CHILDREN_USER_TIME] * unit,
        .stack_start = fields[FIELD_STACK_START],
    };
    *name_end = '\0';
    g_strlcpy(status->name, name + 1, sizeof status->name);
    return true;
}

bool procfs_read_status(uint32_t id, struct process_status *status)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%u/stat", id);
    return read_status(path, status);
}

bool procfs_read_thread_status(uint32_t process, uint32_t thread, struct process_status *status)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%u/task/%u/stat", process, thread);
    return read_status(path, status);
}

bool procfs_read_cpu_time(uint32_t process, uint64_t *time)
{
    clockid_t clock;
    struct timespec reading;
    if (clock_getcpuclockid((pid_t)process, &clock) != 0 || clock_gettime(clock, &reading) != 0)
        return false;
    *time = (uint64_t)nanoseconds_of_timespec(reading);
    return true;
}

bool procfs_read_times(uint32_t process, uint32_t thread, struct thread_times *times)
{
    char path[PATH_SIZE], text[96], *next = text;
    snprintf(path, sizeof path, "/proc/%u/task/%u/schedstat", process, thread);
    if (!read_line(path, text, sizeof text))
        return false;
    times->cpu_time = strtoull(next, &next, 10);
    times->queued_time = strtoull(next, &next, 10);
    return true;
}

GArray *procfs_list_threads(uint32_t process)
{
    GArray *ids = g_array_new(false, false, sizeof(uint32_t));
    g_autofree char *path = g_strdup_printf("/proc/%u/task", process);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        uint32_t id = (uint32_t)strtoul(name, NULL, 10);
        g_array_append_val(ids, id);
    }
    return ids;
}

uint32_t procfs_read_inner_id(uint32_t thread)
{
    g_autofree char *text = procfs_read(thread, "status", NULL);
    char *line = text ? strstr(text, "\nNSpid:\t") : NULL;
    if (!line)
        return 0;
    *strchrnul(line + 1, '\n') = '\0';
    return (uint32_t)strtoul(strrchr(line, '\t'), NULL, 10);
}

uint32_t procfs_read_newest_id(void)
{
    char text[128];
    const char *last = read_line("/proc/loadavg", text, sizeof text) ? strrchr(text, ' ') : NULL;
    return last ? (uint32_t)strtoul(last, NULL, 10) : 0;
}

uint32_t procfs_read_id_limit(void)
{
    char text[32];
    return read_line("/proc/sys/kernel/pid_max", text, sizeof text)
               ? (uint32_t)strtoul(text, NULL, 10)
               : 0;
}

uint32_t procfs_count_runnable(void)
{
    char text[128];
    if (!read_line("/proc/loadavg", text, sizeof text))
        return 0;
    text[strcspn(text, "/")] = '\0';
    const char *last = strrchr(text, ' ');
    return last ? (uint32_t)strtoul(last, NULL, 10) : 0;
}

size_t procfs_read_memory(void *thread, uint64_t address, void *buffer, size_t size)
{
    const struct iovec local = {buffer, size}, remote = {GSIZE_TO_POINTER(address), size};
    const ssize_t count = process_vm_readv(GPOINTER_TO_INT(thread), &local, 1, &remote, 1, 0);
    return (size_t)MAX(count, 0);
}

/* A new file may have the inode of a deleted one, and an old one may have been written over. */
static bool has_changed_since(const struct stat *status, uint64_t time)
{
    const int64_t age = g_get_real_time() * 1000 - nanoseconds_of_timespec(status->st_ctim);
    return age >= 0 && (uint64_t)age < mmrec_monotonic_now() - time;
}

/* Takes over the path. Devices differ on btrfs and overlayfs, as may the upper bits of inodes. */
static int open_if_mapped(char *path, const struct mapping *mapping, uint64_t unchanged_since)
{
    g_autofree char *owned = path;
    struct stat status;
    const int descriptor = regular_file_open(owned, NULL);
    if (descriptor < 0)
        return -1;
    if (fstat(descriptor, &status) == 0 &&
        (!mapping->inode || (uint32_t)status.st_ino == (uint32_t)mapping->inode) &&
        !(unchanged_since && has_changed_since(&status, unchanged_since)))
        return descriptor;
    close(descriptor);
    return -1;
}

int procfs_open_mapped_file(uint32_t process, uint64_t time, const struct mapping *mapping)
{
    int descriptor = open_if_mapped(g_strdup(mapping->path), mapping, time);
    if (descriptor < 0) /* it may have a mount namespace of its own */
        descriptor = open_if_mapped(g_strdup_printf("/proc/%u/root%s", process, mapping->path),
                                    mapping, time);
    if (descriptor < 0 && mapping->inode)
        descriptor = open_if_mapped(g_strdup_printf("/proc/%u/exe", process), mapping, 0);
    if (descriptor < 0) /* only with privileges */
        descriptor =
            open_if_mapped(g_strdup_printf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, process,
                                           mapping->start, mapping->start + mapping->size),
                           mapping, 0);
    return descriptor;
}

/* A line is "START-END rwxp OFFSET MAJOR:MINOR INODE PATH". */
bool procfs_parse_code_mapping(char *line, struct mapping *mapping)
{
    char *at = line;
    mapping->start = g_ascii_strtoull(at, &at, 16);
    if (*at != '-')
        return false;
    mapping->size = g_ascii_strtoull(at + 1, &at, 16) - mapping->start;
    if (strlen(at) < sizeof " rwxp" || at[3] != 'x')
        return false;
    mapping->offset = g_ascii_strtoull(at + strlen(" rwxp"), &at, 16);
    mapping->major = (uint32_t)g_ascii_strtoull(at, &at, 16);
    mapping->minor = (uint32_t)g_ascii_strtoull(at + (*at == ':'), &at, 16);
    mapping->inode = g_ascii_strtoull(at, &at, 10);
    at += strspn(at, " ");
    mapping->path = *at ? at : "//anon";
    return true;
}
