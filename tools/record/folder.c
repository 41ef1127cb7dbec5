/* Makes room for a recording without ever deleting a file that is not part of one. */
#include "tools/record/folder.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "recorder/format.h"
#include "recorder/salvage.h"

static int compare_paths(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static GPtrArray *list(const char *folder, GError **error)
{
    g_autoptr(GDir) directory = g_dir_open(folder, 0, error);
    if (!directory)
        return NULL;
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(directory));)
        g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(paths, compare_paths);
    return paths;
}

GPtrArray *folder_list_profiles(const char *folder, GError **error)
{
    g_autoptr(GPtrArray) paths = list(folder, error);
    GPtrArray *profiles = paths ? g_ptr_array_new_with_free_func(g_free) : NULL;
    for (guint i = 0; paths && i < paths->len; i++)
        if (g_str_has_suffix(paths->pdata[i], MM_EXTENSION))
            g_ptr_array_add(profiles, g_strdup(paths->pdata[i]));
    return profiles;
}

static bool is_part_of_a_recording(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           (g_str_has_suffix(path, MM_EXTENSION) || g_str_has_suffix(path, "/" MM_FAILURE_NOTE) ||
            g_str_has_suffix(path, MM_EXTENSION MM_SIDE_SUFFIX));
}

/* The files of a folder that holds a finished recording or nothing; NULL for any other. */
static GPtrArray *list_recording(const char *folder, GError **error)
{
    struct stat status;
    if (lstat(folder, &status) == 0 && !S_ISDIR(status.st_mode)) {
        (void)FAIL(error, ENOTDIR, "%s is not a folder; move it, or choose another with -o",
                   folder);
        return NULL;
    }
    g_autoptr(GPtrArray) paths = list(folder, error);
    for (guint i = 0; paths && i < paths->len; i++) {
        const char *path = paths->pdata[i];
        if (!is_part_of_a_recording(path)) {
            (void)FAIL(error, ENOTEMPTY,
                       "%s is not part of a recording; move it, or choose another folder with -o",
                       path);
            return NULL;
        }
        if (mmrec_salvage_writer_is_alive(path)) {
            (void)FAIL(error, EBUSY,
                       "%s is still being recorded; wait for it, or choose another folder with -o",
                       path);
            return NULL;
        }
    }
    return g_steal_pointer(&paths);
}

static bool remove_recording(const char *folder, GError **error)
{
    struct stat status;
    if (lstat(folder, &status) != 0)
        return true;
    g_autoptr(GPtrArray) paths = list_recording(folder, error);
    for (guint i = 0; paths && i < paths->len; i++)
        if (unlink(paths->pdata[i]) != 0)
            return FAIL_WITH_ERRNO(error, "remove", paths->pdata[i]);
    return paths;
}

static bool set_aside(const char *folder, GError **error)
{
    g_autofree char *old = g_strconcat(folder, ".old", NULL);
    if (!remove_recording(old, error))
        return false;
    struct stat status;
    if (stat(folder, &status) != 0 || rename(folder, old) != 0)
        return FAIL_WITH_ERRNO(error, "set aside the recording in", folder);
    return mkdir(folder, status.st_mode & 0777) == 0 || FAIL_WITH_ERRNO(error, "create", folder);
}

static bool clear(const char *folder, GError **error)
{
    g_autoptr(GPtrArray) paths = list_recording(folder, error);
    if (!paths || (paths->len && !set_aside(folder, error)))
        return false;
    return access(folder, W_OK | X_OK) == 0 || FAIL_WITH_ERRNO(error, "write to", folder);
}

char *folder_prepare(const char *path, GError **error)
{
    char folder[PATH_MAX];
    bool exists = g_file_test(path, G_FILE_TEST_EXISTS);
    if ((!exists && g_mkdir_with_parents(path, 0777) != 0) || !realpath(path, folder)) {
        (void)FAIL_WITH_ERRNO(error, "create", path);
        return NULL;
    }
    return clear(folder, error) ? g_strdup(folder) : NULL;
}

char *folder_spell_status(int status)
{
    return WIFSIGNALED(status) ? g_strdup_printf("signal %d", WTERMSIG(status))
                               : g_strdup_printf("%d", WEXITSTATUS(status));
}

bool folder_note_status(const char *folder, int status, GError **error)
{
    if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
        return true;
    g_autofree char *path = g_build_filename(folder, MM_FAILURE_NOTE, NULL);
    g_autofree char *words = folder_spell_status(status), *line = g_strconcat(words, "\n", NULL);
    return g_file_set_contents_full(path, line, -1, G_FILE_SET_CONTENTS_NONE, 0666, error);
}
