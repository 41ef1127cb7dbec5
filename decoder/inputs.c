/* A set of inputs that are read together. */
#include "decoder/inputs.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "decoder/formats.h"
#include "decoder/paths.h"
#include "decoder/source.h"

struct input_file {
    const char *path;
    bool is_from_folder;
    struct source *source; /* stays open between visits only if it is single-shot */
};

struct visit {
    struct inputs *inputs;
    profile_visitor *visitor;
    void *context;
    const char *first_name;
    bool *matched_patterns;
    bool has_events;
};

static struct input_file *file_at(const struct inputs *inputs, unsigned index)
{
    return &g_array_index(inputs->files, struct input_file, index);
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
    for (unsigned i = 0; i < inputs->files->len; i++)
        source_close(file_at(inputs, i)->source);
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
        struct input_file file = {keep(inputs, paths->pdata[i]), is_folder, NULL};
        g_array_append_val(inputs->files, file);
    }
    return true;
}

void inputs_select_thread(struct inputs *inputs, const char *pattern)
{
    g_ptr_array_add(inputs->thread_patterns, g_utf8_make_valid(pattern, -1));
}

bool inputs_include_file(const struct inputs *inputs, const struct stat *status)
{
    for (unsigned i = 0; i < inputs->files->len; i++) {
        const char *path = file_at(inputs, i)->path;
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

static bool thread_matches(const struct thread *thread, const char *pattern)
{
    char id[sizeof "4294967295"];
    snprintf(id, sizeof id, "%" PRIu32, thread->id);
    return strcmp(id, pattern) == 0 ||
           (thread->name && g_pattern_match_simple(pattern, thread->name));
}

/* A thread's name can be anywhere among the events, so choosing threads takes a pass of its own. */
static void exclude_threads(struct visit *visit, struct profile *profile)
{
    const GPtrArray *patterns = visit->inputs->thread_patterns;
    struct batch batch;
    profile_rewind(profile, FORWARD);
    while (profile_read(profile, &batch))
        continue;
    for (uint32_t number = 0; number < profile->threads->len; number++) {
        struct thread *thread = profile_thread(profile, number);
        thread->is_excluded = true;
        for (unsigned i = 0; i < patterns->len; i++) {
            if (thread_matches(thread, patterns->pdata[i])) {
                thread->is_excluded = false;
                visit->matched_patterns[i] = true;
            }
        }
    }
    profile->has_excluded_threads = true;
}

static bool check_unit(struct visit *visit, const struct profile *profile, GError **error)
{
    struct inputs *inputs = visit->inputs;
    struct unit *unit = &inputs->coverage.unit;
    if (!visit->first_name) {
        visit->first_name = keep(inputs, profile->name);
        unit->counter = keep(inputs, profile->unit.counter);
        unit->name = keep(inputs, profile->unit.name);
    }
    if (inputs->allows_mixed_units || (strcmp(unit->counter, profile->unit.counter) == 0 &&
                                       strcmp(unit->name, profile->unit.name) == 0))
        return true;
    return FAIL(error, ERROR_NOT_COMPARABLE,
                "%s counts %s (%s) but %s counts %s (%s); read them separately", visit->first_name,
                unit->name, unit->counter, profile->name, profile->unit.name,
                profile->unit.counter);
}

static void take_stock(struct visit *visit, struct profile *profile)
{
    struct coverage *coverage = &visit->inputs->coverage;
    if (profile->lost)
        profile_warn(profile, "%" PRIu64 " %s lost while recording, and left out of every figure",
                     profile->lost, profile->lost == 1 ? "event was" : "events were");
    coverage->profiles++;
    coverage->lost += MIN(profile->lost, UINT64_MAX - coverage->lost);
    coverage->is_incomplete |= profile->is_incomplete;
    coverage->is_invalid |= profile->is_invalid;
    visit->has_events |= profile->has_events;
    for (unsigned i = 0; i < profile->warnings->len; i++)
        inputs_warn(visit->inputs, "%s", (const char *)profile->warnings->pdata[i]);
}

static bool visit_source(struct visit *visit, struct source *source, GError **error)
{
    struct profile *profile = profile_open(source, &visit->inputs->catalog, error);
    if (!profile)
        return false;
    if (visit->inputs->thread_patterns->len)
        exclude_threads(visit, profile);
    bool succeeded =
        check_unit(visit, profile, error) && visit->visitor(visit->context, profile, error);
    if (profile->error)
        succeeded = FAIL(error, profile->error->code, "%s", profile->error->message);
    take_stock(visit, profile);
    profile_close(profile);
    return succeeded;
}

static bool visit_file(struct visit *visit, struct input_file *file, GError **error)
{
    if (!file->source)
        file->source = source_open(file->path, format_is_known, error);
    if (!file->source)
        return false;
    bool succeeded = true;
    if (file->is_from_folder && file->source->size == 0) {
        /* One process that died at birth does not spoil the recording of a whole build. */
        visit->inputs->coverage.is_incomplete = true;
        inputs_warn(visit->inputs, "%s is empty, so the recording is incomplete", file->path);
    } else {
        succeeded = visit_source(visit, file->source, error);
    }
    if (!file->source->is_single_shot)
        source_close(g_steal_pointer(&file->source));
    return succeeded;
}

static bool check_findings(const struct visit *visit, GError **error)
{
    struct inputs *inputs = visit->inputs;
    if (inputs->coverage.profiles == 0)
        return FAIL(error, ERROR_NOTHING_THERE,
                    "there is no profile to read; record one with mmrec -- COMMAND");
    for (unsigned i = 0; i < inputs->thread_patterns->len; i++)
        if (!visit->matched_patterns[i])
            return FAIL(error, ERROR_NOTHING_THERE,
                        "no thread has the id or name '%s'; mmprof info lists the threads",
                        (const char *)inputs->thread_patterns->pdata[i]);
    if (!visit->has_events)
        inputs_warn(inputs, "there are no events in %s",
                    inputs->coverage.profiles == 1 ? visit->first_name : "these profiles");
    return true;
}

bool inputs_visit(struct inputs *inputs, profile_visitor *visitor, void *context, GError **error)
{
    bool *matched = g_new0(bool, inputs->thread_patterns->len + 1);
    struct visit visit = {inputs, visitor, context, .matched_patterns = matched};
    inputs->coverage = (struct coverage){0};
    g_ptr_array_set_size(inputs->warnings, 0);

    bool succeeded = true;
    for (unsigned i = 0; succeeded && i < inputs->files->len; i++)
        succeeded = visit_file(&visit, file_at(inputs, i), error);
    succeeded = succeeded && check_findings(&visit, error);
    g_free(matched);
    return succeeded;
}
