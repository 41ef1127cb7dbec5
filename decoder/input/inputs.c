#include "decoder/input/inputs.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decoder/base/error.h"
#include "decoder/input/formats.h"
#include "decoder/model/source.h"
#include "decoder/model/sums.h"
#include "recorder/format/format.h"

static const char *const compression_suffixes[] = {"", ".gz"};

/* Every ending that marks a file as a profile. */
static GPtrArray *list_extensions(void)
{
    GPtrArray *extensions = g_ptr_array_new_with_free_func(g_free);
    for (const struct input_format *const *format = formats; *format; format++)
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

static bool is_period(const char *path, const char *name)
{
    return g_str_has_prefix(name, MM_PERIOD_PREFIX) &&
           g_ascii_string_to_unsigned(name + strlen(MM_PERIOD_PREFIX), 10, 1, G_MAXUINT64, NULL,
                                      NULL) &&
           g_file_test(path, G_FILE_TEST_IS_DIR);
}

/* The names of the profiles that mmrec has added up, and has yet to remove. */
static GHashTable *find_replaced(const char *folder)
{
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GDir) directory = g_dir_open(folder, 0, NULL);
    for (const char *draft; directory && (draft = g_dir_read_name(directory));) {
        if (!g_str_has_prefix(draft, MM_DRAFT_FOLDER))
            continue;
        g_autofree char *path = g_build_filename(folder, draft, MM_REPLACED_LIST, NULL),
                        *list = NULL;
        gsize size;
        if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
            !g_file_get_contents(path, &list, &size, NULL))
            continue;
        g_autofree char *totals = g_build_filename(folder, draft, list, NULL);
        if (access(totals, F_OK) != 0)
            for (gsize at = strlen(list) + 1; at < size; at += strlen(list + at) + 1)
                g_hash_table_add(names, g_strdup(list + at));
    }
    return names;
}

static bool list_folder(const char *folder, const GPtrArray *extensions, bool takes_periods,
                        GPtrArray *paths, GError **error)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, compare_names);
    if (count < 0)
        return FAIL_WITH_ERRNO(error, "list", folder);
    g_autoptr(GHashTable) replaced = find_replaced(folder);
    bool is_listed = true;
    for (int i = 0; i < count; i++) {
        g_autofree char *path = g_build_filename(folder, entries[i]->d_name, NULL);
        if (!g_hash_table_contains(replaced, entries[i]->d_name) && is_profile(path, extensions))
            g_ptr_array_add(paths, g_steal_pointer(&path));
        else if (takes_periods && is_listed && is_period(path, entries[i]->d_name))
            is_listed = list_folder(path, extensions, false, paths, error);
        free(entries[i]);
    }
    free(entries);
    return is_listed;
}

/* A recording is its periods and what has come since, but not its snapshots, which repeat those. */
static bool expand_folder(const char *folder, const GPtrArray *extensions, GPtrArray *paths,
                          GError **error)
{
    const unsigned count_before = paths->len;
    return list_folder(folder, extensions, true, paths, error) &&
           (paths->len > count_before ||
            FAIL(error, ERROR_NOTHING_THERE,
                 "the folder %s holds no profile; record one with mmrec -o %s -- COMMAND", folder,
                 folder));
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
                strerror(ENOENT));
}

/* Appends to paths, which takes the strings over: the file itself; a stem with a profile's
 * extension added; "-"; or a folder's profiles, sorted by name, which sets *is_folder. */
static bool paths_expand(const char *word, GPtrArray *paths, bool *is_folder, GError **error)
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

static unsigned read_count(const struct profile *profile, const char *key)
{
    const char *fact = profile_find_fact(profile, key);
    guint64 count;
    return fact && g_ascii_string_to_unsigned(fact, 10, 0, G_MAXINT, &count, NULL) ? (unsigned)count
                                                                                   : 0;
}

struct data_quality data_quality_of(const struct profile *profile)
{
    struct data_quality data_quality = {.unit = profile->unit,
                                        .profiles = 1,
                                        .lost = profile->lost,
                                        .is_incomplete = profile->is_incomplete,
                                        .is_invalid = profile->is_invalid,
                                        .has_late_probes = profile->offer == OFFER_PHASES,
                                        .dropped = profile->dropped,
                                        .samples = profile->tally};
    data_quality.folded_processes = MAX(read_count(profile, MM_FACT_PROCESSES), 1) - 1;
    if (!profile->has_excluded_threads && !profile->filter)
        data_quality.folded_threads = read_count(profile, MM_FACT_FOLDED_THREADS);
    data_quality.overwritten = profile->overwritten;
    data_quality.lacks_totals = profile->lacks_totals;
    data_quality.has_cut_sums = profile->sums && profile->sums->has_cut_stacks;
    if (profile->sums && profile_detail_end(profile) != UINT64_MAX) {
        data_quality.summed = profile->sums->calls + profile->sums->points;
        data_quality.detail_end = profile_detail_end(profile);
    }
    if (profile->cost_source == COSTS_OF_SAMPLES)
        data_quality.sampler = sampler_named(profile_find_fact(profile, MM_FACT_SAMPLER));
    return data_quality;
}

void data_quality_merge(struct data_quality *data_quality, const struct data_quality *more)
{
    data_quality->profiles += more->profiles;
    data_quality->folded_processes += more->folded_processes;
    data_quality->folded_threads += more->folded_threads;
    data_quality->skipped += more->skipped;
    data_quality->flawed_skips += more->flawed_skips;
    data_quality->empty_files += more->empty_files;
    data_quality->lost = sum_or_most(data_quality->lost, more->lost);
    data_quality->overwritten = sum_or_most(data_quality->overwritten, more->overwritten);
    if (more->summed && (!data_quality->summed || more->detail_end < data_quality->detail_end))
        data_quality->detail_end = more->detail_end;
    data_quality->summed = sum_or_most(data_quality->summed, more->summed);
    data_quality->has_cut_sums |= more->has_cut_sums;
    data_quality->lacks_totals |= more->lacks_totals;
    data_quality->lacks_periods |= more->lacks_periods;
    data_quality->is_incomplete |= more->is_incomplete;
    data_quality->is_invalid |= more->is_invalid;
    data_quality->has_late_probes |= more->has_late_probes;
    data_quality->dropped = MAX(data_quality->dropped, more->dropped);
    sample_tally_merge(&data_quality->samples, &more->samples);
    data_quality->sampler = MAX(data_quality->sampler, more->sampler);
    data_quality->lacks_samples |= more->lacks_samples;
    if (time_range_is_set(more->range))
        data_quality->range = more->range;
    data_quality->range_tally.timed += more->range_tally.timed;
    data_quality->range_tally.untimed_values += more->range_tally.untimed_values;
    data_quality->range_tally.untimed_costs += more->range_tally.untimed_costs;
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

/* For a profile that a folder has led to. */
static bool follows_removed_period(const char *folder, const char *path)
{
    g_autofree char *first = g_build_filename(folder, MM_PERIOD_PREFIX "1", NULL);
    const char *name = path + strlen(folder) + strspn(path + strlen(folder), "/");
    return strchr(name, '/') && !g_file_test(first, G_FILE_TEST_EXISTS);
}

bool inputs_add(struct inputs *inputs, const char *word, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    bool is_folder;
    if (!paths_expand(word, paths, &is_folder, error))
        return false;
    for (unsigned i = 0; i < paths->len; i++) {
        struct input_file file = {keep(inputs, paths->pdata[i]), .is_from_folder = is_folder};
        inputs->lacks_periods |= is_folder && follows_removed_period(word, file.path);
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
    const struct range_filter *filter = range_filter_of(profile);
    if (filter) {
        inputs->range = filter->range;
        inputs->timeline = *filter->timeline;
        inputs->placed_files = inputs->files->len;
    }
}

void inputs_select_range(struct inputs *inputs, struct time_range range)
{
    inputs->range = range;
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
