/* Lists a recording's folder, and notes in it how the command ended. */
#include "tools/record/base/folder.h"

#include <sys/wait.h>

#include "recorder/format/format.h"

static int compare_paths(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

GPtrArray *folder_list(const char *folder, GError **error)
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
    g_autoptr(GPtrArray) paths = folder_list(folder, error);
    GPtrArray *profiles = paths ? g_ptr_array_new_with_free_func(g_free) : NULL;
    for (guint i = 0; paths && i < paths->len; i++)
        if (g_str_has_suffix(paths->pdata[i], MM_EXTENSION))
            g_ptr_array_add(profiles, g_strdup(paths->pdata[i]));
    return profiles;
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
