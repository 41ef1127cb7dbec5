/* Files move and folders stay, since a folder may be somebody's working folder or a mount point.
 * The lock is a flock() of the folder itself, which needs no file and ends with mmrec. */
#include "tools/record/rotation.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "recorder/format/format.h"
#include "recorder/offline/salvage.h"
#include "recorder/store/service_protocol.h"
#include "tools/record/base/folder.h"
#include "tools/record/base/message.h"

/* Tells the profiles that mmrec put in a folder from those that a user renamed, edited or put
 * there, which mmrec must never delete. A claim is an extended attribute, since scripts take
 * every file in the folder for a profile. It describes the file and its place, so it does not
 * hold for a file that took it elsewhere. A profile that cannot have a claim is known by its
 * name, which its metadata gives. */

#define CLAIM_ATTRIBUTE "user.mmrec.claim"
#define GENERATION_ATTRIBUTE "user.mmrec.generation"
#define UNSETTLED_ATTRIBUTE "user.mmrec.unsettled"

enum {
    CLAIM_SIZE = 64 /* SHA-256 in hexadecimal */
};

struct inspection {
    const char *path;
    bool needs_namesake;
    uint64_t inode;
    bool is_as_recorded;
    bool is_of_first_release;
    bool is_original; /* the very file that a program recorded itself to */
};

static bool is_numbered(const char *name, const char *prefix)
{
    return g_str_has_prefix(name, prefix) &&
           g_ascii_string_to_unsigned(name + strlen(prefix), 10, 1, G_MAXUINT64, NULL, NULL);
}

/* Whether a path is that of a snapshot or a period, which go where their recording goes. */
static bool is_subrecording(const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    struct stat status;
    return (is_numbered(name, MM_SNAPSHOT_PREFIX) || is_numbered(name, MM_PERIOD_PREFIX) ||
            g_str_has_prefix(name, MM_DRAFT_FOLDER)) &&
           lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* The profiles of a folder and of its snapshots and periods, but not of the drafts that a killed
 * writer has left. */
static GPtrArray *list_all_profiles(const char *folder)
{
    GPtrArray *profiles = folder_list_profiles(folder, NULL);
    g_autoptr(GPtrArray) paths = folder_list(folder, NULL);
    for (guint i = 0; profiles && paths && i < paths->len; i++) {
        GPtrArray *more =
            is_subrecording(paths->pdata[i]) &&
                    !g_str_has_prefix(strrchr(paths->pdata[i], '/') + 1, MM_DRAFT_FOLDER)
                ? list_all_profiles(paths->pdata[i])
                : NULL;
        if (more)
            g_ptr_array_extend_and_steal(profiles, more);
    }
    return profiles;
}

/* A folder is known by its own name and its generation, not by its path or inode, so a whole
 * project can be moved or copied with its recordings. */
static char *make_claim(const char *path)
{
    struct stat status = {0};
    lstat(path, &status);
    g_autofree char *parent = g_path_get_dirname(path), *folder = g_path_get_basename(parent);
    char generation[64] = "";
    getxattr(parent, GENERATION_ATTRIBUTE, generation, sizeof generation - 1);
    g_autofree char *text = g_strdup_printf(
        "%s%s %s %jd %jd.%ld", folder, strrchr(path, '/'), generation, (intmax_t)status.st_size,
        (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

/* The name is PROGRAM-PID, or PROGRAM-PID-N where the name before it was taken. A user's copy may
 * be named so too, but seldom has that namesake. */
static bool has_given_name(const struct inspection *inspection, const struct process *process)
{
    const char *path = inspection->path;
    const char *slash = strrchr(process->program, '/'), *name = strrchr(path, '/') + 1;
    g_autofree char *program = g_strndup(slash ? slash + 1 : process->program, MM_LONGEST_PROGRAM);
    g_autofree char *stem = g_strdup_printf("%s-%" PRIu32, program, process->id);
    g_autofree char *valid_stem = g_utf8_make_valid(stem, -1);
    g_autofree char *valid_name = g_utf8_make_valid(name, -1);
    if (!g_str_has_prefix(valid_name, valid_stem))
        return false;
    const char *rest = valid_name + strlen(valid_stem);
    if (strcmp(rest, MM_EXTENSION) == 0)
        return true;
    if (rest[0] != '-' || rest[1] < '1' || rest[1] > '9')
        return false;
    char *end;
    const guint64 number = g_ascii_strtoull(rest + 1, &end, 10);
    g_autofree char *start = g_strndup(path, strlen(path) - strlen(rest));
    g_autofree char *before = number == 2
                                  ? g_strconcat(start, MM_EXTENSION, NULL)
                                  : g_strdup_printf("%s-%" PRIu64 MM_EXTENSION, start, number - 1);
    return strcmp(end, MM_EXTENSION) == 0 &&
           (!inspection->needs_namesake || access(before, F_OK) == 0);
}

static bool inspect_profile(void *context, struct profile *profile, GError **error)
{
    (void)error;
    struct inspection *inspection = context;
    inspection->is_as_recorded = profile_find_fact(profile, "mmrec_version") &&
                                 !profile_find_fact(profile, "edited") &&
                                 has_given_name(inspection, &profile->process);
    inspection->is_of_first_release = !profile_find_fact(profile, "revision");
    const char *inode = profile_find_fact(profile, "inode");
    inspection->is_original = inode && g_ascii_strtoull(inode, NULL, 10) == inspection->inode;
    return true;
}

static struct inspection inspect(const char *path, bool needs_namesake)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return (struct inspection){0};
    struct inspection inspection = {path, needs_namesake, .inode = status.st_ino};
    /* A process that dies while it starts to record leaves an empty file. */
    if (status.st_size == 0)
        inspection.is_as_recorded = inspection.is_of_first_release = true;
    else
        folder_visit_profile(path, inspect_profile, &inspection, NULL);
    return inspection;
}

/* Voids the claims on whatever an empty folder has held, in case the user brings that back. */
static void ownership_renew(const char *folder)
{
    g_autofree char *generation = g_uuid_string_random();
    setxattr(folder, GENERATION_ATTRIBUTE, generation, strlen(generation), 0);
}

/* Calls ownership_renew(), and notes that a run is about to fill the folder. */
static void ownership_expect(const char *folder)
{
    ownership_renew(folder);
    setxattr(folder, UNSETTLED_ATTRIBUTE, "1", 1, 0);
}

/* Claims a profile as it now is, where it now is. */
static void ownership_claim(const char *path)
{
    g_autofree char *claim = make_claim(path);
    lsetxattr(path, CLAIM_ATTRIBUTE, claim, CLAIM_SIZE, 0);
}

/* Claims the profiles that a run has written since ownership_expect(). The next run calls it too,
 * for what a killed mmrec has left, and what programs have recorded there without mmrec. */
static void ownership_settle(const char *folder)
{
    const bool is_unsettled = getxattr(folder, UNSETTLED_ATTRIBUTE, NULL, 0) >= 0;
    g_autoptr(GPtrArray) paths = list_all_profiles(folder);
    bool may_change = false;
    for (guint i = 0; paths && i < paths->len; i++) {
        g_autofree char *side = g_strconcat(paths->pdata[i], MM_SIDE_SUFFIX, NULL);
        may_change |= access(side, F_OK) == 0;
        if (!is_unsettled && lgetxattr(paths->pdata[i], CLAIM_ATTRIBUTE, NULL, 0) >= 0)
            continue;
        const struct inspection inspection = inspect(paths->pdata[i], !is_unsettled);
        if (inspection.is_as_recorded && (is_unsettled || inspection.is_original))
            ownership_claim(paths->pdata[i]);
    }
    if (!may_change)
        removexattr(folder, UNSETTLED_ATTRIBUTE);
}

static bool ownership_is_mmrecs(const char *path)
{
    char stored[CLAIM_SIZE];
    if (lgetxattr(path, CLAIM_ATTRIBUTE, stored, sizeof stored) == sizeof stored) {
        g_autofree char *claim = make_claim(path);
        return memcmp(stored, claim, sizeof stored) == 0;
    }
    const bool has_no_attributes = errno == ENOTSUP;
    const struct inspection inspection = inspect(path, true);
    return inspection.is_as_recorded && (has_no_attributes || inspection.is_of_first_release);
}

/* Moving recordings */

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
            g_str_has_suffix(path, "/" MM_LINE_HASHES) ||
            g_str_has_suffix(path, "/" MM_REPLACED_LIST) ||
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
        if (is_subrecording(path)) {
            if (!check_holds_only_a_recording(path, error))
                return false;
            continue;
        }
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
        if (is_part_of_a_recording(paths->pdata[i]) || is_subrecording(paths->pdata[i]))
            g_ptr_array_add(files, g_strdup(paths->pdata[i]));
    return files;
}

static bool check_is_disposable(const char *folder, GError **error)
{
    g_autoptr(GPtrArray) profiles = list_all_profiles(folder);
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
    for (guint i = 0; i < paths->len; i++) {
        if (is_subrecording(paths->pdata[i]) && !remove_recording(paths->pdata[i], error))
            return false;
        if (remove(paths->pdata[i]) != 0)
            return FAIL_WITH_ERRNO(error, "remove", paths->pdata[i]);
    }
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
        if (is_subrecording(path)) {
            if (mkdir(target, 0777) != 0 && errno != EEXIST)
                return FAIL_WITH_ERRNO(error, "create", target);
            if (!move_recording(path, target, error))
                return false;
            rmdir(path);
            continue;
        }
        if (rename(path, target) != 0 && (errno != EXDEV || !move_between_mounts(path, target)))
            return FAIL(error, errno, "cannot move %s to %s: %s", path, to, strerror(errno));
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
                    rotation->old, strerror(errno));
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
    g_autoptr(GPtrArray) profiles = list_all_profiles(folder);
    return profiles && profiles->len;
}

/* Keeps the processes that outlived an mmrec from opening profiles in another run's folder. */
static void disown_late_processes(const char *folder)
{
    setxattr(folder, MMREC_RUN_ATTRIBUTE, &(uint64_t){0}, sizeof(uint64_t), 0);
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
    if (!folder_check_mappings(folder, error))
        return false;
    /* The note of a failed command is not worth the place of the recording in DIR.old. */
    g_autoptr(GPtrArray) earlier = list_recording(folder);
    const bool is_only_a_note =
        earlier->len == 1 && g_str_has_suffix(earlier->pdata[0], "/" MM_FAILURE_NOTE);
    if (is_only_a_note ? !remove_recording(folder, error)
                       : earlier->len && !set_aside(rotation, error))
        return false;
    ownership_expect(folder);
    disown_late_processes(folder);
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
        if (rotation->is_ready)
            disown_late_processes(rotation->folder);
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
