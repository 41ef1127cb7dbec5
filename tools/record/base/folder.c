#include "tools/record/base/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "counters/counter.h"
#include "recorder/format/format.h"
#include "recorder/offline/salvage.h"

#define MISSING_SUFFIX ".missing" MM_EXTENSION

static int compare_paths(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

GPtrArray *folder_list(const char *folder, GError **error)
{
    DIR *directory = opendir(folder);
    if (!directory) {
        error_set_from_errno(error, "read", folder);
        return NULL;
    }
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            g_ptr_array_add(paths, g_build_filename(folder, entry->d_name, NULL));
    closedir(directory);
    g_ptr_array_sort(paths, compare_paths);
    return paths;
}

GPtrArray *folder_list_profiles(const char *folder, GError **error)
{
    g_autoptr(GPtrArray) paths = folder_list(folder, error);
    GPtrArray *profiles = paths ? g_ptr_array_new_with_free_func(g_free) : NULL;
    for (guint i = 0; paths && i < paths->len; i++)
        if (g_str_has_suffix(paths->pdata[i], MM_EXTENSION) &&
            !g_str_has_suffix(paths->pdata[i], MISSING_SUFFIX))
            g_ptr_array_add(profiles, g_strdup(paths->pdata[i]));
    return profiles;
}

uint64_t folder_measure_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

bool folder_check_mappings(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "trial-XXXXXX" MM_EXTENSION, NULL);
    const int file = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (file < 0) /* whoever creates a profile reports that */
        return true;
    void *memory = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    const bool is_refused = memory == MAP_FAILED && (errno == EINVAL || errno == ENODEV);
    if (memory != MAP_FAILED)
        munmap(memory, 1);
    close(file);
    unlink(path);
    return !is_refused ||
           FAIL(error, ENOTSUP,
                "cannot record to %s: its file system has no shared writable mappings, as in a "
                "virtual machine's shared folder; choose another folder with -o, such as one in "
                "/tmp",
                folder);
}

void folder_mark_missing(const char *folder, const struct builder_process *process)
{
    g_autofree char *name = g_path_get_basename(process->program);
    g_autofree char *path = g_strdup_printf("%s/%.*s-%" PRIu32 MISSING_SUFFIX, folder,
                                            MM_LONGEST_PROGRAM, name, process->id);
    mknod(path, S_IFREG | 0600, 0);
}

bool folder_create_profile(struct builder **builder, const char *folder,
                           const struct builder_process *process, GError **error)
{
    const int failure = builder_create(builder, folder, process);
    if (failure)
        folder_mark_missing(folder, process);
    return !failure || FAIL(error, -failure, "cannot create a profile in %s: %s", folder,
                            builder_explain(failure));
}

bool folder_create_successor(struct builder **builder, const struct session *session,
                             const struct profile *profile, GError **error)
{
    const struct builder_process process = {.program = profile->process.program,
                                            .command = profile->process.command,
                                            .id = profile->process.id,
                                            .monotonic_start = profile->process.monotonic_start,
                                            .start_time = profile->process.start_time,
                                            .max_size = session->request->probes.max_size};
    return folder_create_profile(builder, session->folder, &process, error);
}

bool folder_close_successor(struct builder *builder, bool is_whole, const char *path,
                            GError **error)
{
    g_autofree char *new_path = g_strdup(builder_path(builder));
    const int failure = builder_close(builder);
    if (failure && failure != -EFBIG)
        is_whole = FAIL(error, -failure, "cannot write %s: %s", new_path, builder_explain(failure));
    is_whole = is_whole && (rename(new_path, path) == 0 || FAIL_WITH_ERRNO(error, "replace", path));
    if (!is_whole && new_path)
        unlink(new_path);
    return is_whole;
}

char *folder_find_free_name(const char *folder, const char *path)
{
    const char *name = strrchr(path, '/');
    const int stem = (int)(strlen(name) - strlen(MM_EXTENSION));
    char *target = g_strconcat(folder, name, NULL);
    for (unsigned number = 2; access(target, F_OK) == 0; number++) {
        g_free(target);
        target = g_strdup_printf("%s%.*s-%u" MM_EXTENSION, folder, stem, name, number);
    }
    return target;
}

char *folder_spell_status(int status)
{
    return WIFSIGNALED(status) ? g_strdup_printf("signal %d", WTERMSIG(status))
                               : g_strdup_printf("%d", WEXITSTATUS(status));
}

bool folder_note_status(const char *folder, int status, GError **error)
{
    if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
        return true;
    g_autofree char *path = g_build_filename(folder, MM_FAILURE_NOTE, NULL);
    g_autofree char *words = folder_spell_status(status), *line = g_strconcat(words, "\n", NULL);
    return g_file_set_contents_full(path, line, -1, G_FILE_SET_CONTENTS_NONE, 0666, error);
}

bool folder_visit_profile(const char *path, profile_visitor *visitor, void *context, GError **error)
{
    struct inputs inputs;
    inputs_init(&inputs);
    inputs.is_skimmed = true;
    inputs.choice.prefers_intervals = true;
    const bool was_read =
        inputs_add(&inputs, path, error) && inputs_visit(&inputs, visitor, context, error);
    inputs_finish(&inputs);
    return was_read;
}

static bool identify(void *context, struct profile *profile, GError **error)
{
    (void)error;
    struct own_profile *own = context;
    const bool has_only_calls =
        profile_find_fact(profile, FACT_PROBES) && !profile_find_fact(profile, FACT_WITH_SCOPES);
    own->process = profile->offer == OFFER_SAMPLES || has_only_calls ? 0 : profile->process.id;
    own->has_sums = profile->sums || profile->overwritten;
    own->is_note = profile->offer == OFFER_MISSING;
    own->start = profile->process.monotonic_start;
    own->is_in_wall_time =
        profile->process.has_monotonic_start && strcmp(profile->unit.counter, MMREC_WALL_TIME) == 0;
    return true;
}

static void clear_own_profile(void *own)
{
    g_free(((struct own_profile *)own)->path);
}

GArray *folder_find_own_profiles(const char *folder, GHashTable *ignored)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(struct own_profile));
    g_array_set_clear_func(found, clear_own_profile);
    g_autoptr(GPtrArray) paths = folder_list_profiles(folder, NULL);
    for (guint i = 0; paths && i < paths->len; i++) {
        if (ignored && g_hash_table_contains(ignored, paths->pdata[i]))
            continue;
        const int failure = mmrec_salvage_in_place(paths->pdata[i]);
        struct own_profile own = {.is_closed = !failure || failure == -ENOENT};
        if (folder_visit_profile(paths->pdata[i], identify, &own, NULL) && own.process) {
            own.path = g_strdup(paths->pdata[i]);
            g_array_append_val(found, own);
        }
    }
    return found;
}

const struct own_profile *folder_match_own_profile(const GArray *profiles, uint32_t process,
                                                   uint64_t start, uint64_t end)
{
    for (guint i = 0; i < profiles->len; i++) {
        const struct own_profile *own = &g_array_index(profiles, struct own_profile, i);
        if (own->process == process && own->start >= start && own->start <= end)
            return own;
    }
    return NULL;
}
