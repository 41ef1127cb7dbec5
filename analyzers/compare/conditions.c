#include "analyzers/compare/conditions.h"

#include <unistd.h>

#include "decoder/base/encoding.h"
#include "decoder/elf/regular_file.h"
#include "decoder/model/source.h"
#include "recorder/format/format.h"

enum {
    NOTE_LIMIT = 4096
};

const char *const condition_keys[CONDITION_COUNT] = {
    [CONDITION_CPU_FEATURES] = "cpu_features",
    [CONDITION_COUNTER_VERSION] = "counter_version",
    [CONDITION_PINNED] = "pinned",
    [CONDITION_CHOSEN] = "chosen_functions",
    [CONDITION_EXCLUDED] = "excluded_functions",
    [CONDITION_ENVIRONMENT] = "environment",
};

const char *condition_of(const struct profile *profile, enum condition condition)
{
    return profile_find_fact(profile, condition_keys[condition]);
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

char *condition_join_globs(char *const *globs)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    for (; globs && *globs; globs++)
        if (**globs)
            g_ptr_array_add(sorted, *globs);
    g_ptr_array_sort(sorted, compare_texts);
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < sorted->len; i++)
        if (i == 0 || strcmp(sorted->pdata[i - 1], sorted->pdata[i]) != 0)
            g_string_append_printf(text, "%s%s", i ? "\n" : "", (const char *)sorted->pdata[i]);
    return g_string_free(text, text->len == 0);
}

char *failure_noted_at(const char *path)
{
    g_autofree char *folder =
        g_file_test(path, G_FILE_TEST_IS_DIR) ? g_strdup(path) : g_path_get_dirname(path);
    g_autofree char *note = g_build_filename(folder, MM_FAILURE_NOTE, NULL);
    if (strcmp(path, STANDARD_INPUT_PATH) == 0 || !g_file_test(note, G_FILE_TEST_IS_REGULAR))
        return NULL;
    const int descriptor = regular_file_open(note, NULL);
    g_autoptr(GString) line = encoding_read_text(descriptor, NOTE_LIMIT, NULL);
    if (descriptor >= 0)
        close(descriptor);
    return g_utf8_make_valid(line && *g_strstrip(line->str) ? line->str : "unknown", -1);
}

char *failure_noted_among(const struct inputs *inputs)
{
    char *status = NULL;
    for (unsigned i = 0; i < inputs->files->len && !status; i++)
        status = failure_noted_at(inputs_file(inputs, i)->path);
    return status;
}

const char *failure_of_process(const struct profile *profile)
{
    const char *status = profile_find_fact(profile, FACT_EXIT_STATUS);
    return g_strcmp0(status, "0") != 0 ? status : NULL;
}

char *failure_describe(const char *status)
{
    return g_strconcat(g_str_has_prefix(status, "signal") ? "was killed by "
                                                          : "exited with status ",
                       status, NULL);
}

bool inputs_have_folder(const struct inputs *inputs)
{
    for (unsigned i = 0; i < inputs->files->len; i++)
        if (inputs_file(inputs, i)->is_from_folder)
            return true;
    return false;
}
