/* The tool is run directly: Valgrind's launcher is not needed, and Debian's changes the
 * environment. */
#include "tools/record/exact/launch.h"

#include <unistd.h>

#include "counters/exact/records.h"
#include "tools/record/base/installed_files.h"

char *launch_find_tool(GError **error)
{
    return location_find(EXACT_TOOL_NAME, "counters/valgrind", X_OK, error);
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
    g_ptr_array_add(words, g_strdup_printf("--log-fd=%d", hub));
    g_ptr_array_add(words, g_strdup_printf("--pin=%u", pins));
    g_ptr_array_add(words, g_strdup_printf("--functions=%s", selects_functions ? "yes" : "no"));
    g_ptr_array_add(words, g_strdup("--"));
    for (; *command; command++)
        g_ptr_array_add(words, g_strdup(*command));
    g_ptr_array_add(words, NULL);
    return (char **)g_ptr_array_free(words, FALSE);
}
