/* Looks relative to mmrec itself, so that a prefix may be moved. */
#include "tools/record/base/installed_files.h"

#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "recorder/preload/sanitizer.h"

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

char *installed_files_find(const char *name, const char *source_folder, int mode, GError **error)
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

/* LD_PRELOAD has no way to quote these. */
#define UNSPEAKABLE " :$"

/* A link to the folder in the user's cache. The link is never removed, since a daemon that outlives
 * mmrec would load whatever came to have the name of a temporary one. */
static char *make_alias(const char *folder, GError **error)
{
    g_autofree char *cache = g_build_filename(g_get_user_cache_dir(), "mmrec", NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, folder, -1);
    g_autofree char *alias = g_strdup_printf("%s/preload-%.16s", cache, digest);
    if (g_path_is_absolute(alias) && !strpbrk(alias, UNSPEAKABLE) &&
        g_mkdir_with_parents(cache, 0700) == 0 &&
        (symlink(folder, alias) == 0 || errno == EEXIST)) {
        g_autofree char *target = g_file_read_link(alias, NULL);
        if (g_strcmp0(target, folder) == 0)
            return g_steal_pointer(&alias);
    }
    (void)FAIL(error, EINVAL,
               "LD_PRELOAD cannot name %s, and %s cannot be a link to it; set XDG_CACHE_HOME to a "
               "folder of yours with no space, colon or dollar sign in its path",
               folder, alias);
    return NULL;
}

static const char *choose_suffix(const char *folder, const char *name)
{
    const char *platform = (const char *)getauxval(AT_PLATFORM);
    g_autofree char *path =
        g_strdup_printf("%s/mmrec-%s-%s.so", folder, name, platform ? platform : "");
    return access(path, R_OK) == 0 ? "-$PLATFORM.so" : ".so";
}

static void append_to_list(const char *variable, const char *item)
{
    const char *old = getenv(variable);
    g_autofree char *list = old && *old ? g_strconcat(old, ":", item, NULL) : g_strdup(item);
    setenv(variable, list, true);
}

/* Spells the object's path so that the processes which cannot load it come to no harm:
 * recorder/preload/meson.build says how. */
bool installed_files_preload(const char *name, GError **error)
{
    g_autofree char *file = g_strdup_printf("mmrec-%s.so", name);
    g_autofree char *object = installed_files_find(file, "recorder/preload", R_OK, error);
    if (!object)
        return false;
    g_autofree char *folder = g_path_get_dirname(object);
    g_autofree char *spoken =
        strpbrk(folder, UNSPEAKABLE) ? make_alias(folder, error) : g_strdup(folder);
    if (!spoken)
        return false;
    g_autofree char *path =
        g_strdup_printf("%s/mmrec-%s%s", spoken, name, choose_suffix(folder, name));
    append_to_list("LD_PRELOAD", path); /* the user's own objects come first */
    /* The object gives this as a default too, but a program may have defaults of its own. */
    append_to_list("ASAN_OPTIONS", MMREC_ASAN_OPTION);
    return true;
}
