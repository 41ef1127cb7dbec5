/* Finds the very file that a process mapped, and never another that has taken its name. */
#include "tools/record/sampler/tasks/mappings.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "counters/clock.h"
#include "decoder/elf/regular_file.h"
#include "tools/record/base/procfs.h"

/* A new file may have the inode of a deleted one, and an old one may have been written over. */
static bool has_changed_since(const struct stat *status, uint64_t time)
{
    const int64_t age = g_get_real_time() * 1000 -
                        (status->st_ctim.tv_sec * 1000 * MILLISECOND + status->st_ctim.tv_nsec);
    return age >= 0 && (uint64_t)age < mmrec_monotonic_now() - time;
}

/* Takes over the path. Devices differ on btrfs and overlayfs, as may the upper bits of inodes. */
static int open_if_mapped(char *path, const struct mapping *mapping, uint64_t unchanged_since)
{
    g_autofree char *owned = path;
    struct stat status;
    const int descriptor = regular_file_open(owned);
    if (descriptor < 0)
        return -1;
    if (fstat(descriptor, &status) == 0 &&
        (!mapping->inode || (uint32_t)status.st_ino == (uint32_t)mapping->inode) &&
        !(unchanged_since && has_changed_since(&status, unchanged_since)))
        return descriptor;
    close(descriptor);
    return -1;
}

int mappings_open_file(uint32_t process, uint64_t time, const struct mapping *mapping)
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

void mappings_add(struct tasks *tasks, struct task_group *process, uint64_t time,
                  const struct mapping *mapping)
{
    const bool is_file = mapping->path[0] == '/' && mapping->path[1] != '/';
    const int descriptor = is_file ? mappings_open_file(process->id, time, mapping) : -1;
    char **unknown = &process->files[process->files[0] != NULL];
    if (is_file && !*unknown && g_strcmp0(process->files[0], mapping->path) != 0)
        *unknown = g_strdup(mapping->path);
    resolver_map_open(tasks->resolver, process->space, mapping, descriptor);
    JOURNAL_ADD(tasks->journal, ENTRY_MAP, process->id, .name = g_strdup(mapping->path),
                .mapping = *mapping, .descriptor = descriptor);
}

/* A line is "START-END rwxp OFFSET MAJOR:MINOR INODE PATH". */
bool mappings_parse_executable(char *line, struct mapping *mapping)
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

bool mappings_add_listed(struct tasks *tasks, struct task_group *process, uint64_t time,
                         const char *text)
{
    g_autofree char *read = text ? NULL : procfs_read(process->id, "maps", NULL);
    if (!text && !read)
        return false;
    g_auto(GStrv) lines = g_strsplit(text ? text : read, "\n", 0);
    for (char **line = lines; *line; line++) {
        struct mapping mapping = {0};
        if (mappings_parse_executable(*line, &mapping) &&
            !resolver_has_mapping(process->space, &mapping))
            mappings_add(tasks, process, time, &mapping);
    }
    return *lines;
}
