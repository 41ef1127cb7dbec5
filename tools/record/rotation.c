/* Files move and folders stay, since a folder may be somebody's working folder or a mount point.
 * The lock is a flock() of the folder itself, which needs no file and ends with mmrec. */
#include "tools/record/rotation.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recorder/format/format.h"
#include "recorder/offline/salvage.h"
#include "tools/record/base/folder.h"
#include "tools/record/base/message.h"
#include "tools/record/ownership.h"

#define OLDER_NAME ".mmrec-older"

static bool lock(struct rotation *rotation, const char *folder, GError **error)
{
    const int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0 && (errno == ENOTDIR || errno == ELOOP))
        return FAIL(error, ENOTDIR, "%s is not a folder; move it, or choose another with -o",
                    folder);
    if (descriptor < 0)
        return FAIL_WITH_ERRNO(error, "open", folder);
    g_array_append_val(rotation->locks, descriptor);
    return flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           FAIL(error, EBUSY,
                "%s is in use by another mmrec; wait for it, or choose another folder with -o",
                folder);
}

static bool is_part_of_a_recording(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           (g_str_has_suffix(path, MM_EXTENSION) || g_str_has_suffix(path, "/" MM_FAILURE_NOTE) ||
            g_str_has_suffix(path, MM_EXTENSION MM_SIDE_SUFFIX));
}

/* Subfolders that the user cannot be asked to move. */
static bool is_passed_over(const char *path)
{
    g_autofree char *working = realpath(".", NULL);
    const char *rest = working && g_str_has_prefix(working, path) ? working + strlen(path) : NULL;
    return (rest && (!*rest || *rest == '/')) || g_str_has_suffix(path, "/lost+found") ||
           g_str_has_suffix(path, "/" OLDER_NAME);
}

static bool check_holds_only_a_recording(const char *folder, GError **error)
{
    g_autoptr(GPtrArray) paths = folder_list(folder, error);
    for (guint i = 0; paths && i < paths->len; i++) {
        const char *path = paths->pdata[i];
        if (!is_part_of_a_recording(path) && !is_passed_over(path))
            return FAIL(error, ENOTEMPTY,
                        "%s is not part of a recording; move it, or choose another folder with -o",
                        path);
        if (mmrec_salvage_writer_is_alive(path))
            return FAIL(error, EBUSY,
                        "%s is still being recorded; wait for it, or choose another folder with -o",
                        path);
    }
    return paths;
}

/* Empty for a folder that is not there. */
static GPtrArray *list_recording(const char *folder)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) paths = folder_list(folder, NULL);
    for (guint i = 0; paths && i < paths->len; i++)
        if (is_part_of_a_recording(paths->pdata[i]))
            g_ptr_array_add(files, g_strdup(paths->pdata[i]));
    return files;
}

static bool check_is_disposable(const char *folder, GError **error)
{
    g_autoptr(GPtrArray) profiles = folder_list_profiles(folder, NULL);
    for (guint i = 0; profiles && i < profiles->len; i++)
        if (!ownership_is_mmrecs(profiles->pdata[i]))
            return FAIL(error, ENOTEMPTY,
                        "%s is not as mmrec left it, so mmrec will not delete it; move or remove "
                        "it, or choose another folder with -o",
                        (char *)profiles->pdata[i]);
    return true;
}

static bool remove_recording(const char *folder, GError **error)
{
    g_autoptr(GPtrArray) paths = list_recording(folder);
    for (guint i = 0; i < paths->len; i++)
        if (unlink(paths->pdata[i]) != 0)
            return FAIL_WITH_ERRNO(error, "remove", paths->pdata[i]);
    return true;
}

static bool remove_older(const struct rotation *rotation, GError **error)
{
    return check_is_disposable(rotation->older, error) &&
           remove_recording(rotation->older, error) &&
           (rmdir(rotation->older) == 0 || errno == ENOENT ||
            FAIL_WITH_ERRNO(error, "remove", rotation->older));
}

static bool copy_contents(int from, int to)
{
    ssize_t count;
    while ((count = sendfile(to, from, NULL, 1 << 30)) > 0)
        continue;
    struct stat status;
    return count == 0 && fstat(from, &status) == 0 && fchmod(to, status.st_mode & 0777) == 0 &&
           futimens(to, (struct timespec[]){status.st_atim, status.st_mtim}) == 0 && fsync(to) == 0;
}

static bool move_between_mounts(const char *from, const char *to)
{
    const int source = open(from, O_RDONLY | O_CLOEXEC);
    const int copy = source < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    const bool is_moved = copy >= 0 && copy_contents(source, copy) && unlink(from) == 0;
    const int cause = errno;
    if (copy >= 0 && !is_moved)
        unlink(to);
    if (copy >= 0)
        close(copy);
    if (source >= 0)
        close(source);
    errno = cause;
    return is_moved;
}

static bool move_recording(const char *from, const char *to, GError **error)
{
    g_autoptr(GPtrArray) paths = list_recording(from);
    g_autoptr(GHashTable) own = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < paths->len; i++)
        if (g_str_has_suffix(paths->pdata[i], MM_EXTENSION) && ownership_is_mmrecs(paths->pdata[i]))
            g_hash_table_add(own, paths->pdata[i]);
    ownership_renew(to);
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        g_autofree char *target = g_strconcat(to, strrchr(path, '/'), NULL);
        if (rename(path, target) != 0 && (errno != EXDEV || !move_between_mounts(path, target)))
            return FAIL(error, errno, "cannot move %s to %s: %s", path, to, g_strerror(errno));
        if (g_hash_table_contains(own, path))
            ownership_claim(target);
    }
    return true;
}

static bool open_old(struct rotation *rotation, GError **error)
{
    struct stat status;
    if (stat(rotation->folder, &status) != 0)
        return FAIL_WITH_ERRNO(error, "open", rotation->folder);
    rotation->has_made_old = mkdir(rotation->old, (status.st_mode & 0777) | S_IRWXU) == 0;
    if (!rotation->has_made_old && errno != EEXIST)
        return FAIL(error, errno,
                    "cannot create %s for the earlier recording: %s; remove that recording, or "
                    "choose another folder with -o",
                    rotation->old, g_strerror(errno));
    if (!lock(rotation, rotation->old, error) ||
        !check_holds_only_a_recording(rotation->old, error))
        return false;
    /* A killed mmrec leaves `older` behind. */
    return check_is_disposable(rotation->old, error) && remove_older(rotation, error);
}

static bool set_aside(struct rotation *rotation, GError **error)
{
    ownership_settle(rotation->folder);
    if (!open_old(rotation, error))
        return false;
    if (mkdir(rotation->older, S_IRWXU) != 0)
        return FAIL_WITH_ERRNO(error, "write to", rotation->old);
    if (!move_recording(rotation->old, rotation->older, error)) {
        move_recording(rotation->older, rotation->old, NULL);
        rmdir(rotation->older);
        return false;
    }
    rotation->has_set_aside = true;
    return move_recording(rotation->folder, rotation->old, error);
}

static bool has_profiles(const char *folder)
{
    g_autoptr(GPtrArray) profiles = folder_list_profiles(folder, NULL);
    return profiles && profiles->len;
}

bool rotation_init(struct rotation *rotation, const char *path, GError **error)
{
    *rotation = (struct rotation){.locks = g_array_new(false, false, sizeof(int))};
    char folder[PATH_MAX];
    const bool exists = g_file_test(path, G_FILE_TEST_EXISTS);
    if ((!exists && g_mkdir_with_parents(path, 0777) != 0) || !realpath(path, folder))
        return FAIL_WITH_ERRNO(error, "create", path);
    rotation->folder = g_strdup(folder);
    rotation->old = g_strconcat(folder, ".old", NULL);
    rotation->older = g_build_filename(rotation->old, OLDER_NAME, NULL);
    if (!lock(rotation, folder, error) || !check_holds_only_a_recording(folder, error))
        return false;
    if (access(folder, W_OK | X_OK) != 0)
        return FAIL_WITH_ERRNO(error, "write to", folder);
    /* The note of a failed command is not worth the place of the recording in DIR.old. */
    g_autoptr(GPtrArray) earlier = list_recording(folder);
    const bool is_only_a_note =
        earlier->len == 1 && g_str_has_suffix(earlier->pdata[0], "/" MM_FAILURE_NOTE);
    if (is_only_a_note ? !remove_recording(folder, error)
                       : earlier->len && !set_aside(rotation, error))
        return false;
    ownership_expect(folder);
    rotation->is_ready = true;
    return true;
}

static bool keep_run(const struct rotation *rotation, GError **error)
{
    ownership_settle(rotation->folder);
    return !rotation->has_set_aside || remove_older(rotation, error);
}

static bool undo_run(const struct rotation *rotation, GError **error)
{
    if (rotation->is_ready) {
        if (!remove_recording(rotation->folder, error))
            return false;
        ownership_settle(rotation->folder);
    }
    if (rotation->has_set_aside) {
        if (!move_recording(rotation->old, rotation->folder, error) ||
            !move_recording(rotation->older, rotation->old, error))
            return false;
        rmdir(rotation->older);
        if (rotation->is_ready)
            say("%s still holds the earlier recording", rotation->folder);
    }
    if (rotation->has_made_old)
        rmdir(rotation->old);
    return true;
}

void rotation_finish(struct rotation *rotation)
{
    if (!rotation->locks)
        return;
    g_autoptr(GError) error = NULL;
    /* With no earlier recording to put back, the note that the command failed may stay. */
    const bool is_kept =
        rotation->has_started && (!rotation->has_set_aside || has_profiles(rotation->folder));
    if (!(is_kept ? keep_run(rotation, &error) : undo_run(rotation, &error)))
        say("%s", error->message);
    for (guint i = 0; i < rotation->locks->len; i++)
        close(g_array_index(rotation->locks, int, i));
    g_array_unref(rotation->locks);
    g_free(rotation->folder);
    g_free(rotation->old);
    g_free(rotation->older);
}
