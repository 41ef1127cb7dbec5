/* Creates, reopens and removes the recorder's files. */
#include "recorder/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static MMREC_THREAD_LOCAL bool keeps_files;

int mmrec_path_absolute(char absolute[static PATH_MAX], const char *path, const char *suffix)
{
    if (!*path)
        return -ENOENT;
    char directory[PATH_MAX] = "";
    if (*path != '/' && !getcwd(directory, sizeof directory))
        return -errno;
    int length =
        snprintf(absolute, PATH_MAX, "%s%s%s%s", directory, *directory ? "/" : "", path, suffix);
    return length < PATH_MAX ? 0 : -ENAMETOOLONG;
}

int mmrec_file_create(struct mmrec_file *file, const char *path, const char *suffix, bool replace)
{
    int error = mmrec_path_absolute(file->path, path, suffix);
    if (error)
        return error;
    struct stat old;
    if (replace && lstat(file->path, &old) == 0 && (S_ISREG(old.st_mode) || S_ISLNK(old.st_mode)))
        unlink(file->path);

    int descriptor = mmrec_system_open(file->path, O_RDWR | O_CREAT | O_EXCL);
    error = descriptor < 0 ? descriptor : mmrec_system_status(descriptor, &file->identity);
    if (error)
        mmrec_system_close(descriptor);
    return error ? error : descriptor;
}

static bool is_same(const struct mmrec_file *file, uint64_t device, uint64_t inode)
{
    return device == file->identity.device && inode == file->identity.inode;
}

int mmrec_file_reopen(const struct mmrec_file *file, int flags)
{
    int descriptor = mmrec_system_open(file->path, O_RDWR | flags);
    if (descriptor < 0)
        return descriptor;
    struct mmrec_file_status found;
    if (mmrec_system_status(descriptor, &found) == 0 && is_same(file, found.device, found.inode))
        return descriptor;
    mmrec_system_close(descriptor);
    return -ESTALE;
}

int mmrec_file_get(const struct mmrec_file *file)
{
    return keeps_files ? file->kept : mmrec_file_reopen(file, 0);
}

void mmrec_file_put(int descriptor)
{
    if (!keeps_files)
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
    if (lstat(file->path, &found) == 0 && is_same(file, found.st_dev, found.st_ino))
        unlink(file->path);
}
