/* The tool is looked for relative to mmrec itself, so a prefix may be moved. It is run directly:
 * Valgrind's launcher is not needed, and Debian's changes the environment. */
#include "tools/mmrec/exact/launch.h"

#include <sys/resource.h>
#include <unistd.h>

#include "counters/exact_events.h"

enum {
    LARGEST_STACK = 1 << 30,
    STACK_PADDING = 512 << 10, /* for the steps by which the tool moves the stack down */
};

/* Goes from mmrec's folder the way that leads from the configured bindir to the tool's. */
static char *find_installed_folder(const char *own_folder)
{
    g_autofree char *from = g_canonicalize_filename(INSTALLED_COMMANDS, "/");
    g_autofree char *to = g_canonicalize_filename(INSTALLED_TOOLS, "/");
    g_auto(GStrv) from_parts = g_strsplit(from, "/", -1), to_parts = g_strsplit(to, "/", -1);
    size_t shared = 0;
    while (from_parts[shared] && g_strcmp0(from_parts[shared], to_parts[shared]) == 0)
        shared++;
    g_autoptr(GString) way = g_string_new(".");
    for (size_t i = shared; from_parts[i]; i++)
        g_string_append(way, "/..");
    for (size_t i = shared; to_parts[i]; i++)
        g_string_append_printf(way, "/%s", to_parts[i]);
    return g_canonicalize_filename(way->str, own_folder);
}

char *launch_find_tool(GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    if (!self) {
        (void)FAIL(error, ENOENT, "Valgrind needs /proc, which is not there; mount it");
        return NULL;
    }
    g_autofree char *own_folder = g_path_get_dirname(self);
    g_autofree char *installed = find_installed_folder(own_folder);
    g_autofree char *built = g_canonicalize_filename("../../counters/valgrind", own_folder);
    const char *folders[] = {installed, built};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = g_build_filename(folders[i], EXACT_TOOL_NAME, NULL);
        if (access(path, X_OK) == 0)
            return g_steal_pointer(&path);
    }
    (void)FAIL(error, ENOENT, "there is no " EXACT_TOOL_NAME " to run in %s; install mmrec again",
               installed);
    return NULL;
}

/* Left to itself, Valgrind gives a program 16 MiB at most. */
static size_t find_stack_size(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_STACK, &limit);
    return MIN(limit.rlim_cur, LARGEST_STACK) + STACK_PADDING;
}

char **launch_make_command(const char *tool, int hub, unsigned pins, bool selects_functions,
                           char *const *command)
{
    static const char *const settings[] = {
        "--command-line-only=yes", /* no .valgrindrc, no VALGRIND_OPTS */
        "--quiet",
        "--vgdb=no",
        "--trace-children=yes",
        "--fair-sched=try", /* or a thread that spins may starve the one that it waits for */
    };
    GPtrArray *words = g_ptr_array_new();
    g_ptr_array_add(words, g_strdup(tool));
    g_ptr_array_add(words, g_strdup("--tool=" EXACT_TOOL_NAME));
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        g_ptr_array_add(words, g_strdup(settings[i]));
    g_ptr_array_add(words, g_strdup_printf("--max-threads=%d", EXACT_MOST_THREADS + 1));
    g_ptr_array_add(words, g_strdup_printf("--main-stacksize=%zu", find_stack_size()));
    g_ptr_array_add(words, g_strdup_printf("--log-fd=%d", hub));
    g_ptr_array_add(words, g_strdup_printf("--pin=%u", pins));
    g_ptr_array_add(words, g_strdup_printf("--functions=%s", selects_functions ? "yes" : "no"));
    g_ptr_array_add(words, g_strdup("--"));
    for (; *command; command++)
        g_ptr_array_add(words, g_strdup(*command));
    g_ptr_array_add(words, NULL);
    return (char **)g_ptr_array_free(words, FALSE);
}
