/* Asks the program's own loader, which alone knows where it would look. */
#include "decoder/elf/libraries.h"

char **libraries_list(const struct binary *program)
{
    struct bytes section = binary_section(program, ".interp");
    g_autofree char *loader =
        section.data ? g_strndup((const char *)section.data, section.size) : NULL;
    char option[] = "--list";
    char *command[] = {loader, option, program->path, NULL};
    g_autofree char *output = NULL;
    if (loader && strstr(loader, "/ld-"))
        g_spawn_sync(NULL, command, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &output, NULL,
                     NULL, NULL);
    /* A line is "NAME => PATH (ADDRESS)" or "PATH (ADDRESS)". */
    g_auto(GStrv) lines = g_strsplit(output ? output : "", "\n", 0);
    GPtrArray *paths = g_ptr_array_new();
    for (char **line = lines; *line; line++) {
        char *arrow = strstr(*line, " => "), *address = g_strrstr(*line, " (0x");
        char *path = arrow ? arrow + strlen(" => ") : *line + strspn(*line, "\t");
        if (address && address > path && strchr(path, '/'))
            g_ptr_array_add(paths, g_strndup(path, (size_t)(address - path)));
    }
    g_ptr_array_add(paths, NULL);
    return (char **)g_ptr_array_free(paths, FALSE);
}
