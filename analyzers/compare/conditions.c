/* What a recording says of how it was counted, and of whether its command failed. */
#include "analyzers/compare/conditions.h"

#include "decoder/source.h"
#include "recorder/format.h"

const char *const condition_keys[CONDITION_COUNT] = {
    [CONDITION_CPU_FEATURES] = "cpu_features",
    [CONDITION_COUNTER_VERSION] = "counter_version",
    [CONDITION_PINNED] = "pinned",
    [CONDITION_ENVIRONMENT] = "environment",
};

const char *condition_of(const struct profile *profile, enum condition condition)
{
    return profile_find_fact(profile, condition_keys[condition]);
}

char *failure_noted_at(const char *path)
{
    g_autofree char *folder =
        g_file_test(path, G_FILE_TEST_IS_DIR) ? g_strdup(path) : g_path_get_dirname(path);
    g_autofree char *note = g_build_filename(folder, MM_FAILURE_NOTE, NULL);
    if (strcmp(path, STANDARD_INPUT_PATH) == 0 || !g_file_test(note, G_FILE_TEST_IS_REGULAR))
        return NULL;
    g_autofree char *line = NULL;
    const bool has_text = g_file_get_contents(note, &line, NULL, NULL) && *g_strstrip(line);
    return g_utf8_make_valid(has_text ? line : "unknown", -1);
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

bool inputs_have_folder(const struct inputs *inputs)
{
    for (unsigned i = 0; i < inputs->files->len; i++)
        if (inputs_file(inputs, i)->is_from_folder)
            return true;
    return false;
}
