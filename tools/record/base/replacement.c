#include "tools/record/base/replacement.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/record/base/folder.h"

static void append_name(GString *list, const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    g_string_append_len(list, name, (gssize)strlen(name) + 1);
}

/* The rename is the one step at which readers change over. */
static bool commit(const struct replacement *replacement, const char *draft, const char *path,
                   const char *target, GError **error)
{
    const GPtrArray *paths = replacement->paths;
    g_autofree char *list_path = g_build_filename(draft, MM_REPLACED_LIST, NULL);
    g_autoptr(GString) list = g_string_new(NULL);
    append_name(list, path);
    for (guint i = replacement->keeps_name; i < paths->len; i++)
        append_name(list, paths->pdata[i]);
    const bool is_done = g_file_set_contents_full(list_path, list->str, (gssize)list->len,
                                                  G_FILE_SET_CONTENTS_NONE, 0600, error) &&
                         (rename(path, target) == 0 || FAIL_WITH_ERRNO(error, "rename", path));
    for (guint i = replacement->keeps_name; is_done && i < paths->len; i++)
        unlink(paths->pdata[i]);
    unlink(list_path);
    return is_done;
}

char *replacement_carry_out(const struct replacement *replacement, GError **error)
{
    g_autofree char *draft =
        g_strdup_printf("%s/" MM_DRAFT_FOLDER "-%s", replacement->folder, replacement->draft);
    if (mkdir(draft, 0700) != 0) {
        error_set_from_errno(error, "create", draft);
        return NULL;
    }
    struct builder_process process = *replacement->process;
    process.id = process.id ? process.id : (uint32_t)getpid();
    struct builder *builder;
    int failure = builder_create(&builder, draft, &process);
    g_autofree char *path = g_strdup(builder_path(builder));
    bool is_whole =
        !failure && replacement->fill(replacement->context, replacement->paths, builder, error);
    failure = failure ? failure : builder_close(builder);
    if (failure)
        is_whole = FAIL(error, -failure, "%s", builder_explain(failure));
    g_autofree char *target = NULL;
    if (is_whole) {
        target = replacement->keeps_name ? g_strdup(replacement->paths->pdata[0])
                                         : folder_find_free_name(replacement->folder, path);
        is_whole = commit(replacement, draft, path, target, error);
    }
    if (!is_whole && path)
        unlink(path);
    rmdir(draft);
    return is_whole ? g_steal_pointer(&target) : NULL;
}
