/* Finds the files that a user's word for an input stands for. */
#include "decoder/input/paths.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "decoder/input/formats.h"
#include "decoder/model/source.h"
#include "recorder/format/format.h"

static const char *const compression_suffixes[] = {"", ".gz"};

/* Every ending that marks a file as a profile. */
static GPtrArray *list_extensions(void)
{
    GPtrArray *extensions = g_ptr_array_new_with_free_func(g_free);
    for (const struct format *const *format = formats; *format; format++)
        for (size_t i = 0; i < G_N_ELEMENTS(compression_suffixes); i++)
            g_ptr_array_add(extensions,
                            g_strconcat((*format)->extension, compression_suffixes[i], NULL));
    return extensions;
}

/* A file named like a profile always counts, so that a damaged one is reported, not passed over.
 * perf.data.old is the recording before, which is no part of this one. */
static bool is_profile(const char *path, const GPtrArray *extensions)
{
    if (g_str_has_suffix(path, MM_SIDE_SUFFIX) || g_str_has_suffix(path, ".data.old") ||
        g_file_test(path, G_FILE_TEST_IS_DIR))
        return false;
    for (unsigned i = 0; i < extensions->len; i++)
        if (g_str_has_suffix(path, extensions->pdata[i]))
            return true;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;
    struct source *source = source_open(path, format_size_limit, NULL);
    bool is_known = source && format_of_source(source, NULL);
    source_close(source);
    return is_known;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* Not alphasort(), whose order depends on the locale. */
static int compare_names(const struct dirent **left, const struct dirent **right)
{
    return strcmp((*left)->d_name, (*right)->d_name);
}

static bool expand_folder(const char *folder, const GPtrArray *extensions, GPtrArray *paths,
                          GError **error)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, compare_names);
    if (count < 0)
        return FAIL_WITH_ERRNO(error, "list", folder);
    unsigned count_before = paths->len;
    for (int i = 0; i < count; i++) {
        g_autofree char *path = g_build_filename(folder, entries[i]->d_name, NULL);
        if (is_profile(path, extensions))
            g_ptr_array_add(paths, g_steal_pointer(&path));
        free(entries[i]);
    }
    free(entries);
    if (paths->len == count_before)
        return FAIL(error, ERROR_NOTHING_THERE,
                    "the folder %s holds no profile; record one with mmrec -o %s -- COMMAND",
                    folder, folder);
    return true;
}

static bool expand_stem(const char *stem, const GPtrArray *extensions, GPtrArray *paths,
                        GError **error)
{
    for (unsigned i = 0; i < extensions->len; i++) {
        g_autofree char *path = g_strconcat(stem, extensions->pdata[i], NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS)) {
            g_ptr_array_add(paths, g_steal_pointer(&path));
            return true;
        }
    }
    return FAIL(error, ENOENT,
                "cannot open %s: %s; name a profile, or record one with mmrec -- COMMAND", stem,
                g_strerror(ENOENT));
}

bool paths_expand(const char *word, GPtrArray *paths, bool *is_folder, GError **error)
{
    g_autoptr(GPtrArray) extensions = list_extensions();
    struct stat status = {0};
    *is_folder = false;
    if (strcmp(word, STANDARD_INPUT_PATH) != 0 && stat(word, &status) != 0)
        return errno == ENOENT ? expand_stem(word, extensions, paths, error)
                               : FAIL_WITH_ERRNO(error, "open", word);
    *is_folder = S_ISDIR(status.st_mode);
    if (*is_folder)
        return expand_folder(word, extensions, paths, error);
    g_ptr_array_add(paths, g_strdup(word));
    return true;
}
