#include "recorder/store/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static MMREC_THREAD_LOCAL bool keeps_files;

int mmrec_path_absolute(char absolute[static PATH_MAX], const char *path, const char *suffix)
{
    if (!*path)
        return -ENOENT;
    if (*path != '/' && !MMREC_MARKED(getcwd, getcwd(absolute, PATH_MAX)))
        return -errno;
    size_t used = *path == '/' ? 0 : strlen(absolute), room = PATH_MAX - used;
    int length = snprintf(absolute + used, room, "%s%s%s", used ? "/" : "", path, suffix);
    return (size_t)length < room ? 0 : -ENAMETOOLONG;
}

int mmrec_file_create(struct mmrec_file *file, const char *path, const char *suffix, bool replace)
{
    int error = mmrec_path_absolute(file->path, path, suffix);
    if (error)
        return error;
    struct stat old;
    if (replace && MMREC_MARKED(newfstatat, lstat(file->path, &old)) == 0 &&
        (S_ISREG(old.st_mode) || S_ISLNK(old.st_mode)))
        MMREC_MARKED(unlink, unlink(file->path));

    int descriptor = mmrec_system_open(file->path, O_RDWR | O_CREAT | O_EXCL);
    error = descriptor < 0 ? descriptor : mmrec_system_status(descriptor, &file->identity);
    if (error)
        mmrec_system_close(descriptor);
    return error ? error : descriptor;
}

int mmrec_file_adopt(struct mmrec_file *file, const char *path, const char *suffix, int descriptor,
                     bool keeps)
{
    int error = mmrec_path_absolute(file->path, path, suffix);
    if (!error)
        error = mmrec_system_status(descriptor, &file->identity);
    int copy = !error && keeps ? mmrec_system_copy_aside(descriptor) : 0;
    file->exposed = copy > 0 ? copy : 0;
    return error;
}

static bool is_same(const struct mmrec_file *file, uint64_t device, uint64_t inode)
{
    return device == file->identity.device && inode == file->identity.inode;
}

static bool is_open_on(const struct mmrec_file *file, int descriptor)
{
    struct mmrec_file_status found;
    return descriptor > 0 && mmrec_system_status(descriptor, &found) == 0 &&
           is_same(file, found.device, found.inode);
}

int mmrec_file_reopen(const struct mmrec_file *file, int flags)
{
    int descriptor = mmrec_system_open(file->path, O_RDWR | flags);
    if (descriptor < 0 || is_open_on(file, descriptor))
        return descriptor;
    mmrec_system_close(descriptor);
    return -ESTALE;
}

int mmrec_file_get(struct mmrec_file *file)
{
    if (keeps_files)
        return file->kept;
    int known = file->exposed;
    if (is_open_on(file, known))
        return known;
    int fresh = mmrec_file_reopen(file, 0);
    if (fresh < 0 || atomic_compare_exchange_strong(&file->exposed, &known, fresh) ||
        known == fresh)
        return fresh;
    mmrec_system_close(fresh); /* another thread was first */
    return known;
}

void mmrec_file_put_away(struct mmrec_file *file)
{
    int descriptor = atomic_exchange(&file->exposed, 0);
    if (is_open_on(file, descriptor))
        mmrec_system_close(descriptor);
}

bool mmrec_file_keep(struct mmrec_file *first, struct mmrec_file *second)
{
    if (!mmrec_system_isolate_descriptors())
        return false;
    first->kept = mmrec_file_reopen(first, 0);
    second->kept = mmrec_file_reopen(second, 0);
    keeps_files = first->kept >= 0 && second->kept >= 0;
    return keeps_files;
}

void mmrec_file_remove(const struct mmrec_file *file)
{
    struct stat found;
    if (MMREC_MARKED(newfstatat, lstat(file->path, &found)) == 0 &&
        is_same(file, found.st_dev, found.st_ino))
        MMREC_MARKED(unlink, unlink(file->path));
}
