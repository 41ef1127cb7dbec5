/* Reads each file of code once, keeps the runs that may be missing, and at the end holds those
 * against the profiles in the folder. */
#include "tools/record/missing/expected_profiles.h"

#include <unistd.h>

#include "decoder/elf/libraries.h"
#include "recorder/format/format.h"
#include "recorder/hooks/protocol.h"
#include "tools/record/base/folder.h"
#include "tools/record/base/message.h"
#include "tools/record/base/procfs.h"
#include "tools/record/base/program_title.h"
#include "tools/record/ended/ended_profiles.h"
#include "tools/record/hooks/code_files.h"
#include "tools/record/missing/missing_profile.h"

#define HOOKS_OBJECT "mmrec-hooks"

enum trait {
    HAS_SCOPES = 1 << 0,
    CALLS_HOOKS = 1 << 1,
    HAS_STATIC_HOOKS = 1 << 2, /* this counts only in the program's own file */
    IS_HOOKS_OBJECT = 1 << 3,
    ANY_HOOKS = CALLS_HOOKS | HAS_STATIC_HOOKS,
};

enum {
    MOST_LINES = 10,
    MOST_NOTES = 100, /* past this, only the first process of each program gets one */
    MOST_FILES = 1 << 16,
};

struct expected_profiles {
    bool wants_hooks;
    GHashTable *files; /* their traits, by the bytes of their struct file_version */
    GArray *suspects;  /* of struct program_run */
    uint64_t doubted_until;
};

static void clear_run(void *run)
{
    g_free(((struct program_run *)run)->program);
}

struct expected_profiles *expected_profiles_create(bool wants_hooks)
{
    struct expected_profiles *expected = g_new(struct expected_profiles, 1);
    *expected = (struct expected_profiles){
        .wants_hooks = wants_hooks,
        .files =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
        .suspects = g_array_new(FALSE, FALSE, sizeof(struct program_run)),
    };
    g_array_set_clear_func(expected->suspects, clear_run);
    return expected;
}

void expected_profiles_destroy(struct expected_profiles *expected)
{
    g_hash_table_unref(expected->files);
    g_array_unref(expected->suspects);
    g_free(expected);
}

static unsigned read_traits(const struct expected_profiles *expected, int descriptor,
                            const char *path)
{
    struct binary *binary = binary_open_descriptor(descriptor, path, NULL);
    if (!binary)
        return 0;
    unsigned traits = libraries_find_recorder(binary) == RECORDER_UNUSED ? 0 : HAS_SCOPES;
    if (expected->wants_hooks)
        traits |= (code_files_calls_hooks(binary) ? CALLS_HOOKS : 0) |
                  (code_files_has_static_hooks(binary) ? HAS_STATIC_HOOKS : 0);
    binary_close(binary);
    return traits;
}

static unsigned find_traits(struct expected_profiles *expected, int descriptor, const char *path)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return 0;
    const struct file_version version = file_version_of(&status);
    g_autoptr(GBytes) key = g_bytes_new(&version, sizeof version);
    void *known;
    if (g_hash_table_lookup_extended(expected->files, key, NULL, &known))
        return GPOINTER_TO_UINT(known);
    if (g_hash_table_size(expected->files) == MOST_FILES)
        g_hash_table_remove_all(expected->files);
    const unsigned traits = read_traits(expected, descriptor, path);
    g_hash_table_insert(expected->files, g_steal_pointer(&key), GUINT_TO_POINTER(traits));
    return traits;
}

static bool is_settled(const struct expected_profiles *expected, const struct program_run *run)
{
    return run->is_nested || (expected->wants_hooks ? run->has_hooks_on : run->is_recording);
}

static unsigned inspect(struct expected_profiles *expected, const struct program_run *run,
                        uint64_t time, const struct mapping *mapping, const char *name)
{
    /* The names also serve for a file that has gone, or is in another mount namespace. */
    if (g_str_has_prefix(name, HOOKS_OBJECT))
        return IS_HOOKS_OBJECT;
    if (g_str_has_prefix(name, "libmmrec.so"))
        return HAS_SCOPES;
    const int descriptor = procfs_open_mapped_file(run->process, time, mapping);
    if (descriptor < 0)
        return 0;
    const unsigned traits = find_traits(expected, descriptor, mapping->path);
    close(descriptor);
    return traits;
}

void expected_profiles_add_code(struct expected_profiles *expected, struct program_run *run,
                                uint64_t time, const struct mapping *mapping)
{
    if (mapping->path[0] != '/' || mapping->path[1] == '/')
        return;
    const char *name = strrchr(mapping->path, '/') + 1;
    const bool is_program = !run->program || program_is_loader(run->program);
    if (!run->program && program_is_loader(name))
        run->loader = g_intern_string(mapping->path);
    if (is_program) {
        run->is_only_loaded |= run->loader && run->start;
        g_free(run->program);
        run->program = g_strdup(name);
        run->is_nested |= strcmp(name, "mmrec") == 0;
    }
    if (is_settled(expected, run))
        return;
    const unsigned traits = inspect(expected, run, time, mapping, name);
    run->traits |= is_program ? traits : traits & ~(unsigned)HAS_STATIC_HOOKS;
}

void expected_profiles_add_data(struct program_run *run, const char *path, uint64_t size)
{
    run->is_recording |= g_str_has_suffix(path, MM_SIDE_SUFFIX) ||
                         g_str_has_suffix(path, MM_SIDE_SUFFIX " (deleted)");
    run->has_hooks_on |= size == MMREC_READY_MARK_SIZE && g_str_has_prefix(path, "/dev/zero");
    /* The loader protects its own relocated data just before it runs the constructors. */
    if (run->loader && strcmp(path, run->loader) == 0 && !program_is_loader(run->program))
        run->is_only_loaded = false;
}

bool expected_profiles_add_environment(const struct expected_profiles *expected,
                                       struct program_run *run, const char *text, size_t size)
{
    bool has_output = false, has_setting = false, has_object = false;
    for (const char *entry = text; entry < text + size; entry += strlen(entry) + 1) {
        has_output |= g_pattern_match_simple("MMREC_OUTPUT=?*", entry);
        has_setting |= g_str_has_prefix(entry, MMREC_HOOKS_VARIABLE "=");
        has_object |= g_str_has_prefix(entry, "LD_PRELOAD=") && strstr(entry, HOOKS_OBJECT);
        run->is_only_loaded |= g_str_has_prefix(entry, "LD_TRACE_LOADED_OBJECTS=");
    }
    run->is_recording |= has_output && !expected->wants_hooks;
    run->has_hooks_on |= has_output && has_setting && has_object;
    return is_settled(expected, run);
}

void expected_profiles_doubt_data(struct expected_profiles *expected, uint64_t time)
{
    expected->doubted_until = MAX(expected->doubted_until, time);
}

struct program_run expected_profiles_fork(const struct program_run *earlier, uint32_t process,
                                          uint64_t time)
{
    struct program_run run = earlier ? *earlier : (struct program_run){0};
    run.process = process;
    run.start = time;
    run.program = g_strdup(run.program);
    /* A child opens no profile until its first event, so only what it loads itself counts. */
    run.traits &= IS_HOOKS_OBJECT;
    return run;
}

struct program_run expected_profiles_exec(const struct program_run *earlier, uint32_t process,
                                          uint64_t time)
{
    return (struct program_run){process, time, .is_nested = earlier && earlier->is_nested};
}

void expected_profiles_end_run(struct expected_profiles *expected, struct program_run *run,
                               uint64_t time)
{
    run->end = time;
    const bool may_lack_intervals =
        run->traits & ANY_HOOKS || (run->traits & HAS_SCOPES && !run->is_recording);
    if (may_lack_intervals && !is_settled(expected, run) && !run->is_only_loaded)
        g_array_append_val(expected->suspects, *run);
    else
        clear_run(run);
    run->program = NULL;
}

static bool is_missing(const struct expected_profiles *expected, const struct program_run *run,
                       const GArray *profiles, const struct ended_profiles *ended)
{
    /* A process that told mmrec of its failure has its note, with the true cause. */
    const struct own_profile *later =
        folder_match_own_profile(profiles, run->process, run->start, UINT64_MAX);
    if (later && later->is_note)
        return false;
    const bool is_polled = !run->start;
    const bool is_doubted = run->start <= expected->doubted_until;
    if (run->traits & IS_HOOKS_OBJECT && !is_polled && is_doubted)
        return false;
    /* Of a profile that has left the folder, only the process's id is known. */
    const bool had_profile =
        (run->is_recording || is_doubted) && ended_profiles_have_taken(ended, run->process);
    /* A profile may have only the scopes. Polls cannot tell, since they miss the hooks' mark. */
    if (had_profile || folder_match_own_profile(profiles, run->process, run->start, run->end))
        return run->traits & ANY_HOOKS && !is_polled;
    return !run->is_recording;
}

static const char *find_cause(const struct program_run *run)
{
    if (run->traits & HAS_STATIC_HOOKS)
        return "it is linked statically, so its function hooks are not mmrec's; link it without "
               "-static";
    if (run->traits & CALLS_HOOKS)
        return "it calls the function hooks, but mmrec's were not on; if it is started with an "
               "environment of its own, pass it LD_PRELOAD and the MMREC_ variables";
    return "it has libmmrec but opened no profile; if the library was found, and the process is "
           "started with an environment of its own, pass it the MMREC_ variables";
}

bool expected_profiles_report(struct expected_profiles *expected, const struct session *session,
                              GError **error)
{
    if (!expected->suspects->len)
        return true;
    g_autoptr(GArray) profiles = folder_find_own_profiles(session->folder, NULL);
    g_autoptr(GHashTable) programs = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < expected->suspects->len; i++) {
        const struct program_run *run = &g_array_index(expected->suspects, struct program_run, i);
        /* Both perf events and polling may have seen the run. */
        if (!is_missing(expected, run, profiles, session->ended) ||
            !g_hash_table_add(seen, g_strdup_printf("%u %s", run->process, run->program)))
            continue;
        const guint count = g_hash_table_size(seen);
        const bool is_new = g_hash_table_add(programs, run->program);
        if ((is_new || count <= MOST_NOTES) &&
            !missing_profile_add(session, (pid_t)run->process, run->program, find_cause(run),
                                 count <= MOST_LINES, error))
            return false;
    }
    if (g_hash_table_size(seen) > MOST_LINES)
        say("the intervals of %u processes are missing in all; mmprof info names each program",
            g_hash_table_size(seen));
    return true;
}
