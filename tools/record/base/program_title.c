#include "tools/record/base/program_title.h"

#include <glib.h>

static bool matches_any(const char *text, const char *const *globs)
{
    for (; *globs; globs++)
        if (g_pattern_match_simple(*globs, text))
            return true;
    return false;
}

/* The kernel cuts a task's name at 15 bytes, so these do not rely on the end. */
bool program_is_loader(const char *name)
{
    return matches_any(name, (const char *[]){"ld-linux*", "ld-musl-*", "ld.so", "ld.so.*",
                                              "ld64.so.*", "ld-2.*.so", NULL});
}

/* The next argument that is neither an option nor the value of one. */
static char *const *find_operand(char *const *arguments, const char *const *options_with_values)
{
    for (; *arguments && **arguments == '-'; arguments++)
        arguments += arguments[1] && g_strv_contains(options_with_values, *arguments);
    return arguments;
}

char *program_name(const char *path, char *const *arguments)
{
    static const char *const options[] = {
        "--library-path",         "--preload",           "--audit", "--argv0", "--inhibit-rpath",
        "--glibc-hwcaps-prepend", "--glibc-hwcaps-mask", NULL};
    g_autofree char *name = g_path_get_basename(path);
    const bool is_loader = program_is_loader(name) && arguments && *arguments;
    const char *loaded = is_loader ? *find_operand(arguments + 1, options) : NULL;
    return g_strdelimit(g_path_get_basename(loaded ? loaded : name), "/", '_');
}

char *program_find_source(const char *name, char *const *arguments)
{
    static const char *const compilers[] = {"cc1",    "cc1plus", "cc1obj*", "f951",    "gnat1",
                                            "go1",    "d21",     "clang",   "clang-*", "clang++*",
                                            "flang*", "rustc",   "ldc2",    "dmd",     NULL};
    static const char *const sources[] = {"*.c",   "*.cc",  "*.cpp", "*.cxx", "*.c++",  "*.C",
                                          "*.i",   "*.ii",  "*.m",   "*.mm",  "*.S",    "*.cu",
                                          "*.h",   "*.hpp", "*.f",   "*.F",   "*.f??",  "*.F??",
                                          "*.adb", "*.go",  "*.d",   "*.rs",  "*.cppm", NULL};
    static const char *const options[] = {"-o",
                                          "-MF",
                                          "-MT",
                                          "-MQ",
                                          "-include",
                                          "-imacros",
                                          "-dumpbase",
                                          "-dumpbase-ext",
                                          "-main-file-name",
                                          "-dependency-file",
                                          "-D",
                                          "-I",
                                          NULL};
    if (!*arguments || !matches_any(name, compilers))
        return NULL;
    /* Most crates start from a lib.rs. */
    for (char *const *word = arguments; word[1]; word++)
        if (strcmp(*word, "--crate-name") == 0)
            return g_strdup(word[1]);
    /* A .d file is D's source, but a list of dependencies to the compilers of C. */
    const bool is_of_d = g_strv_contains((const char *[]){"d21", "ldc2", "dmd", NULL}, name);
    const char *source = NULL;
    for (char *const *word = arguments + 1; *(word = find_operand(word, options)); word++) {
        if (!matches_any(*word, sources) || g_str_has_suffix(*word, ".d") != is_of_d)
            continue;
        if (source)
            return NULL;
        source = *word;
    }
    return source ? g_path_get_basename(source) : NULL;
}
