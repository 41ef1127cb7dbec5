/* Reads each file's symbols once, however many processes map it. */
#include "tools/record/exact/function_filter.h"

#include "counters/exact/records.h"
#include "decoder/elf/binary_cache.h"
#include "decoder/elf/function_globs.h"
#include "tools/record/base/message.h"

struct function_filter {
    GMutex lock;
    struct selection *selection;
    struct binary_cache *files; /* whose data are the answers */
    GArray *no_functions;
    GHashTable *unreadable; /* the paths that have been reported */
    GPtrArray *names;       /* by label, from 1 */
};

struct function_filter *function_filter_create(char *const *includes, char *const *excludes)
{
    struct function_filter *filter = g_new0(struct function_filter, 1);
    g_mutex_init(&filter->lock);
    filter->selection = selection_create(includes, excludes);
    filter->files = binary_cache_create((GDestroyNotify)g_array_unref);
    filter->no_functions = g_array_new(FALSE, FALSE, sizeof(struct exact_function));
    filter->unreadable = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    filter->names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(filter->names, NULL);
    return filter;
}

void function_filter_destroy(struct function_filter *filter)
{
    if (!filter)
        return;
    g_ptr_array_unref(filter->names);
    g_hash_table_unref(filter->unreadable);
    g_array_unref(filter->no_functions);
    binary_cache_destroy(filter->files);
    selection_destroy(filter->selection);
    g_mutex_clear(&filter->lock);
    g_free(filter);
}

static uint64_t find_label(struct function_filter *filter, struct function *function)
{
    /* glibc's and Boost's ways into a coroutine. */
    static const char *const switchers[] = {"swapcontext", "jump_fcontext", NULL};
    if (g_strv_contains(switchers, function->symbol))
        return EXACT_SWITCHES_STACKS;
    /* Go's ways to grow a goroutine's stack, and to park the goroutine. */
    static const char *const movers[] = {"runtime.morestack", "runtime.morestack.abi0",
                                         "runtime.mcall", NULL};
    if (g_strv_contains(movers, function->symbol))
        return EXACT_MOVES_STACKS;
    /* A resolver runs once, and is not the function that bears its name. */
    const char *name = function->is_ifunc ? NULL : selection_match(filter->selection, function);
    if (!name)
        return 0;
    g_ptr_array_add(filter->names, g_strdup(name));
    return filter->names->len - 1;
}

static int compare_offsets(const void *left, const void *right)
{
    const struct exact_function *first = left, *second = right;
    return (first->offset > second->offset) - (first->offset < second->offset);
}

static GArray *read_file(struct function_filter *filter, struct binary *binary)
{
    GArray *chosen = g_array_new(FALSE, FALSE, sizeof(struct exact_function));
    struct functions *functions = functions_read(binary);
    for (size_t i = 0; i < functions->count; i++) {
        struct function *function = &functions->items[i];
        struct exact_function answer = {function->code.offset, find_label(filter, function)};
        if (answer.label)
            g_array_append_val(chosen, answer);
    }
    g_array_sort(chosen, compare_offsets);
    functions_free(functions);
    binary_drop_descriptor(binary);
    binary_release_pages(binary);
    return chosen;
}

const GArray *function_filter_choose(struct function_filter *filter, const char *path)
{
    g_autoptr(GError) error = NULL;
    g_mutex_lock(&filter->lock);
    struct cached_binary *entry = binary_cache_open(filter->files, path, path, &error);
    /* Code that was made at run time is mapped from memfds, and has no symbols. */
    if (error && !g_str_has_prefix(path, "/memfd:") &&
        g_hash_table_add(filter->unreadable, g_strdup(path)))
        say("%s; its functions are not recorded", error->message);
    if (entry && entry->binary && !entry->data)
        entry->data = read_file(filter, entry->binary);
    const GArray *chosen = entry && entry->data ? entry->data : filter->no_functions;
    g_mutex_unlock(&filter->lock);
    return chosen;
}

const char *function_filter_name(struct function_filter *filter, uint32_t label)
{
    g_mutex_lock(&filter->lock);
    const char *name = label < filter->names->len ? filter->names->pdata[label] : NULL;
    g_mutex_unlock(&filter->lock);
    return name;
}

void function_filter_report(struct function_filter *filter)
{
    g_auto(GStrv) sentences = selection_explain_unmatched(filter->selection, "function");
    for (char **sentence = sentences; *sentence; sentence++)
        say("%s", *sentence);
}
