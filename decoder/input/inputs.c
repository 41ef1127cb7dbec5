/* A set of inputs that are read together. */
#include "decoder/input/inputs.h"

#include <string.h>
#include <unistd.h>

#include "decoder/input/formats.h"
#include "decoder/input/paths.h"
#include "decoder/model/source.h"
#include "recorder/format/format.h"

static const char *const sampler_names[] = {
    [SAMPLER_PERF_EVENT] = "perf_event", [SAMPLER_TIMERS] = "timers"};

const char *sampler_name(enum sampler sampler)
{
    return sampler_names[sampler];
}

enum sampler sampler_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sampler_names); i++)
        if (g_strcmp0(name, sampler_names[i]) == 0)
            return (enum sampler)i;
    return SAMPLER_NONE;
}

struct data_quality data_quality_of(const struct profile *profile)
{
    struct data_quality data_quality = {.unit = profile->unit,
                                        .profiles = 1,
                                        .lost = profile->lost,
                                        .is_incomplete = profile->is_incomplete,
                                        .is_invalid = profile->is_invalid,
                                        .dropped = profile->dropped,
                                        .samples = profile->tally};
    if (profile->cost_source == COSTS_OF_SAMPLES)
        data_quality.sampler = sampler_named(profile_find_fact(profile, MM_FACT_SAMPLER));
    return data_quality;
}

void data_quality_merge(struct data_quality *data_quality, const struct data_quality *more)
{
    data_quality->profiles += more->profiles;
    data_quality->skipped += more->skipped;
    data_quality->empty_files += more->empty_files;
    data_quality->lost = sum_or_most(data_quality->lost, more->lost);
    data_quality->is_incomplete |= more->is_incomplete;
    data_quality->is_invalid |= more->is_invalid;
    data_quality->dropped = MAX(data_quality->dropped, more->dropped);
    sample_tally_merge(&data_quality->samples, &more->samples);
    data_quality->sampler = MAX(data_quality->sampler, more->sampler);
    data_quality->lacks_samples |= more->lacks_samples;
}

bool input_file_open(struct input_file *file)
{
    if (!file->source && !file->failure)
        file->source = source_open(file->path, format_size_limit, &file->failure);
    return file->source != NULL;
}

void inputs_init(struct inputs *inputs)
{
    *inputs = (struct inputs){
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .files = g_array_new(false, false, sizeof(struct input_file)),
        .thread_patterns = g_ptr_array_new_with_free_func(g_free),
        .texts = g_string_chunk_new(4096),
    };
    catalog_init(&inputs->catalog);
}

void inputs_finish(struct inputs *inputs)
{
    for (unsigned i = 0; i < inputs->files->len; i++) {
        source_close(inputs_file(inputs, i)->source);
        g_clear_error(&inputs_file(inputs, i)->failure);
    }
    g_array_unref(inputs->files);
    g_ptr_array_unref(inputs->warnings);
    g_ptr_array_unref(inputs->thread_patterns);
    g_string_chunk_free(inputs->texts);
    catalog_finish(&inputs->catalog);
}

static const char *keep(struct inputs *inputs, const char *text)
{
    return g_string_chunk_insert_const(inputs->texts, text);
}

bool inputs_add(struct inputs *inputs, const char *word, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    bool is_folder;
    if (!paths_expand(word, paths, &is_folder, error))
        return false;
    for (unsigned i = 0; i < paths->len; i++) {
        struct input_file file = {keep(inputs, paths->pdata[i]), .is_from_folder = is_folder};
        g_array_append_val(inputs->files, file);
    }
    return true;
}

void inputs_add_profile(struct inputs *inputs, const struct profile *profile)
{
    struct source *source = profile->source;
    struct input_file file = {keep(inputs, source->name), .is_one_member = true,
                              .member = profile->member};
    if (source->bundle || source->is_single_shot)
        file.source = source_share(source);
    g_array_append_val(inputs->files, file);
}

void inputs_select_thread(struct inputs *inputs, const char *pattern)
{
    g_ptr_array_add(inputs->thread_patterns, g_utf8_make_valid(pattern, -1));
}

bool inputs_include_file(const struct inputs *inputs, const struct stat *status)
{
    for (unsigned i = 0; i < inputs->files->len; i++) {
        const char *path = inputs_file(inputs, i)->path;
        struct stat input;
        int result = strcmp(path, STANDARD_INPUT_PATH) == 0 ? fstat(STDIN_FILENO, &input)
                                                            : stat(path, &input);
        if (result == 0 && input.st_dev == status->st_dev && input.st_ino == status->st_ino)
            return true;
    }
    return false;
}

void inputs_warn(struct inputs *inputs, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(inputs->warnings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}
