/* Reads each file's symbols once, however many processes map it. */
#include "tools/record/exact/chooser.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "counters/exact_events.h"
#include "decoder/elf/selection.h"
#include "tools/record/message.h"

struct chooser {
    GMutex lock;
    struct selection *selection;
    GHashTable *files; /* the answers, by a text that identifies the file and its contents */
    GPtrArray *names;  /* by label, from 1 */
};

struct chooser *chooser_create(char *const *includes, char *const *excludes)
{
    struct chooser *chooser = g_new0(struct chooser, 1);
    g_mutex_init(&chooser->lock);
    chooser->selection = selection_create(includes, excludes);
    chooser->files =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    chooser->names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(chooser->names, NULL);
    return chooser;
}

void chooser_destroy(struct chooser *chooser)
{
    if (!chooser)
        return;
    g_ptr_array_unref(chooser->names);
    g_hash_table_unref(chooser->files);
    selection_destroy(chooser->selection);
    g_mutex_clear(&chooser->lock);
    g_free(chooser);
}

static uint64_t find_label(struct chooser *chooser, struct function *function)
{
    /* glibc's and Boost's ways into a coroutine. */
    static const char *const switchers[] = {"swapcontext", "jump_fcontext", NULL};
    if (g_strv_contains(switchers, function->symbol))
        return EXACT_SWITCHES_STACKS;
    /* A resolver runs once, and is not the function that bears its name. */
    const char *name = function->is_ifunc ? NULL : selection_match(chooser->selection, function);
    if (!name)
        return 0;
    g_ptr_array_add(chooser->names, g_strdup(name));
    return chooser->names->len - 1;
}

static int compare_offsets(const void *left, const void *right)
{
    const struct exact_function *first = left, *second = right;
    return (first->offset > second->offset) - (first->offset < second->offset);
}

static GArray *read_file(struct chooser *chooser, const char *path)
{
    GArray *chosen = g_array_new(FALSE, FALSE, sizeof(struct exact_function));
    g_autoptr(GError) error = NULL;
    struct binary *binary = binary_open(path, &error);
    if (!binary) {
        /* Code that was made at run time is mapped from such files, and has no symbols. */
        if (!g_str_has_prefix(path, "/memfd:"))
            say("%s; its functions are not recorded", error->message);
        return chosen;
    }
    struct functions *functions = functions_read(binary);
    for (size_t i = 0; i < functions->count; i++) {
        struct function *function = &functions->items[i];
        struct exact_function answer = {function->code.offset, find_label(chooser, function)};
        if (answer.label)
            g_array_append_val(chosen, answer);
    }
    g_array_sort(chosen, compare_offsets);
    functions_free(functions);
    binary_close(binary);
    return chosen;
}

const GArray *chooser_choose(struct chooser *chooser, const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    g_autofree char *identity = g_strdup_printf(
        "%s %ju %jd %jd.%ld", path, (uintmax_t)status.st_ino, (intmax_t)status.st_size,
        (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    g_mutex_lock(&chooser->lock);
    GArray *chosen = g_hash_table_lookup(chooser->files, identity);
    if (!chosen) {
        chosen = read_file(chooser, path);
        g_hash_table_insert(chooser->files, g_steal_pointer(&identity), chosen);
    }
    g_mutex_unlock(&chooser->lock);
    return chosen;
}

const char *chooser_name(struct chooser *chooser, uint32_t label)
{
    g_mutex_lock(&chooser->lock);
    const char *name = label < chooser->names->len ? chooser->names->pdata[label] : NULL;
    g_mutex_unlock(&chooser->lock);
    return name;
}

void chooser_report(struct chooser *chooser)
{
    g_auto(GStrv) sentences = selection_explain_unmatched(chooser->selection, "function");
    for (char **sentence = sentences; *sentence; sentence++)
        say("%s", *sentence);
}
