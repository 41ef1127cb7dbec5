/* Looks relative to mmrec itself, so that a prefix may be moved. */
#include "tools/record/base/installed_files.h"

#include <unistd.h>

/* Goes from mmrec's folder the way that leads from the configured bindir to the private one. */
static char *find_installed_folder(const char *own_folder)
{
    g_autofree char *from = g_canonicalize_filename(INSTALLED_COMMANDS, "/");
    g_autofree char *to = g_canonicalize_filename(INSTALLED_TOOLS, "/");
    g_auto(GStrv) from_parts = g_strsplit(from, "/", -1), to_parts = g_strsplit(to, "/", -1);
    size_t shared = 0;
    while (from_parts[shared] && g_strcmp0(from_parts[shared], to_parts[shared]) == 0)
        shared++;
    g_autoptr(GString) way = g_string_new(".");
    for (size_t i = shared; from_parts[i]; i++)
        g_string_append(way, "/..");
    for (size_t i = shared; to_parts[i]; i++)
        g_string_append_printf(way, "/%s", to_parts[i]);
    return g_canonicalize_filename(way->str, own_folder);
}

char *location_find(const char *name, const char *source_folder, int mode, GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    if (!self) {
        (void)FAIL(error, ENOENT, "finding %s needs /proc, which is not there; mount it", name);
        return NULL;
    }
    g_autofree char *own_folder = g_path_get_dirname(self);
    g_autofree char *installed = find_installed_folder(own_folder);
    g_autofree char *build = g_canonicalize_filename("../..", own_folder);
    g_autofree char *built = g_build_filename(build, source_folder, NULL);
    const char *folders[] = {installed, built};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = g_build_filename(folders[i], name, NULL);
        if (access(path, mode) == 0)
            return g_steal_pointer(&path);
    }
    (void)FAIL(error, ENOENT, "there is no %s to run in %s; install mmrec again", name, installed);
    return NULL;
}
