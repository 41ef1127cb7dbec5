#include "bpf/sites/function_list.h"

#include <fcntl.h>
#include <unistd.h>

#include "decoder/base/encoding.h"
#include "decoder/base/error.h"
#include "decoder/base/lines.h"

enum {
    SIZE_LIMIT_IN_MIB = 64,
    FUNCTION_LIMIT = 1000000,
};

struct function_list {
    char *path;
    GHashTable *lines; /* to whether each was used */
};

char *function_list_spell(const char *symbol, const char *file)
{
    return g_strconcat(symbol, " ", file, NULL);
}

static void add_line(struct function_list *list, char *line)
{
    if (*g_strchug(line) == '#')
        return;
    size_t length = strcspn(line, " \t");
    g_autofree char *symbol = g_strndup(line, length);
    g_hash_table_insert(list->lines,
                        line[length] ? function_list_spell(symbol, g_strchug(line + length))
                                     : g_steal_pointer(&symbol),
                        NULL);
}

static GString *read_text(const char *path, GError **error)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0) {
        error_set_from_errno(error, "read", path);
        return NULL;
    }
    g_autoptr(GError) cause = NULL;
    g_autoptr(GString) text = encoding_read_text(descriptor, SIZE_LIMIT_IN_MIB << 20, &cause);
    close(descriptor);
    if (!text && cause->code == EFBIG)
        error_set(error, EFBIG,
                  "%s is larger than %d MiB, which is the limit for a list of functions", path,
                  SIZE_LIMIT_IN_MIB);
    else if (!text)
        error_set(error, cause->code, "cannot read %s: %s", path, cause->message);
    if (!text || strlen(text->str) == text->len)
        return g_steal_pointer(&text);
    error_set(error, EINVAL, "%s is not a list of functions; save it as UTF-8 text", path);
    return NULL;
}

static bool add_lines(struct function_list *list, GString *text, GError **error)
{
    struct lines lines;
    lines_init(&lines, text->str, text->len);
    for (char *line; (line = lines_next(&lines));) {
        add_line(list, line);
        if (g_hash_table_size(list->lines) > FUNCTION_LIMIT)
            return FAIL(error, EFBIG, "%s names more than %d functions, which is the limit",
                        list->path, FUNCTION_LIMIT);
    }
    return g_hash_table_size(list->lines) ||
           FAIL(error, EINVAL, "%s names no function; write it with --save-functions", list->path);
}

struct function_list *function_list_read(const char *path, GError **error)
{
    g_autoptr(GString) text = read_text(path, error);
    if (!text)
        return NULL;
    struct function_list *list = g_new0(struct function_list, 1);
    list->path = g_strdup(path);
    list->lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (add_lines(list, text, error))
        return list;
    function_list_free(list);
    return NULL;
}

void function_list_free(struct function_list *list)
{
    if (!list)
        return;
    g_hash_table_unref(list->lines);
    g_free(list->path);
    g_free(list);
}

static bool use(struct function_list *list, const char *line)
{
    bool is_there = g_hash_table_contains(list->lines, line);
    if (is_there)
        g_hash_table_insert(list->lines, g_strdup(line), list);
    return is_there;
}

bool function_list_has(struct function_list *list, const char *symbol, const char *file)
{
    g_autofree char *line = function_list_spell(symbol, file);
    bool is_for_this_file = use(list, line);
    return use(list, symbol) || is_for_this_file;
}

char *function_list_explain_unused(const struct function_list *list)
{
    unsigned count = 0;
    const char *first = NULL;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, list->lines);
    for (void *line, *was_used; g_hash_table_iter_next(&iterator, &line, &was_used);) {
        count += !was_used;
        if (!was_used && (!first || strcmp(line, first) < 0))
            first = line;
    }
    return count ? g_strdup_printf("%u of the functions in %s were not found, such as \"%s\"; if "
                                   "the program has changed, save the list again",
                                   count, list->path, first)
                 : NULL;
}
