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

static void notice_recorder(void *is_linked, const char *name, const GElf_Sym *symbol)
{
    *(bool *)is_linked |= symbol->st_shndx != SHN_UNDEF && strcmp(name, "mmrec_active") == 0;
}

enum recorder_use libraries_find_recorder(const struct binary *binary)
{
    /* recorder/api/constructor.c looks this up. A program that only sets MMREC_OUTPUT lacks it. */
    static const char trait[] = "mmrec_offer_host_1";
    bool is_linked = false;
    g_auto(GStrv) needed = binary_list_needed(binary);
    for (char **name = needed; *name; name++)
        is_linked |= g_str_has_prefix(*name, "libmmrec.");
    binary_visit_symbols(binary, SHT_DYNSYM, notice_recorder, &is_linked);
    const bool has_symbols = binary_visit_symbols(binary, SHT_SYMTAB, notice_recorder, &is_linked);
    if (is_linked || has_symbols)
        return is_linked ? RECORDER_LINKED : RECORDER_UNUSED;
    const struct bytes constants = binary_section(binary, ".rodata");
    return constants.data && memmem(constants.data, constants.size, trait, sizeof trait)
               ? RECORDER_LIKELY
               : RECORDER_UNUSED;
}
