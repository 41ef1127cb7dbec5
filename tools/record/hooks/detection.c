/* Looks for the entry hook among the symbols of a program and of its libraries. */
#include "tools/record/hooks/detection.h"

#include <stdlib.h>
#include <unistd.h>

#include "decoder/elf/libraries.h"
#include "tools/record/base/message.h"

#define ENTRY_HOOK "__cyg_profile_func_enter"

struct mention {
    bool is_imported;
    bool is_defined;
};

struct survey {
    struct code_files *files;
    bool calls_hooks;
    char *owner; /* of hooks that are not libc's or mmrec's, or NULL */
};

static void notice(void *context, const char *name, const GElf_Sym *symbol)
{
    struct mention *mention = context;
    if (strcmp(name, ENTRY_HOOK) == 0)
        *(symbol->st_shndx == SHN_UNDEF ? &mention->is_imported : &mention->is_defined) = true;
}

bool survey_calls_hooks(const struct binary *binary)
{
    struct mention mention = {0};
    binary_visit_symbols(binary, SHT_DYNSYM, notice, &mention);
    return mention.is_imported;
}

bool survey_is_static_with_hooks(const struct binary *program)
{
    return !binary_section(program, ".interp").data && binary_find_symbol(program, ENTRY_HOOK);
}

void survey_suggest_hooks(const char *name)
{
    say("%s was built with -finstrument-functions; add --hooks to record its functions at far less "
        "cost than by probes",
        name);
}

static struct binary *open_real_path(const char *path)
{
    char real[PATH_MAX];
    return path && realpath(path, real) ? binary_open(real, NULL) : NULL;
}

/* Takes the binary. */
static void look_at(struct survey *survey, struct binary *binary)
{
    struct mention mention = {0};
    g_autofree char *name = g_path_get_basename(binary->path);
    if (!g_str_has_prefix(name, "libc.so") && !g_str_has_prefix(name, "mmrec-hooks"))
        binary_visit_symbols(binary, SHT_DYNSYM, notice, &mention);
    if (mention.is_defined && !survey->owner)
        survey->owner = g_strdup(binary->path);
    survey->calls_hooks |= mention.is_imported;
    if (mention.is_imported)
        code_files_keep(survey->files, binary);
    else
        binary_close(binary);
}

static bool is_like_mmrec(const struct binary *program)
{
    struct binary *self = binary_open("/proc/self/exe", NULL);
    bool is_alike = !self || (self->header.e_machine == program->header.e_machine &&
                              self->header.e_ident[EI_CLASS] == program->header.e_ident[EI_CLASS]);
    binary_close(self);
    return is_alike;
}

/* Why the program's loader would not preload the hooks, or NULL. */
static const char *find_obstacle(const struct binary *program, struct bytes loader)
{
    struct stat status;
    if (!is_like_mmrec(program))
        return "is for another kind of machine than mmrec; build it for this one";
    if (memmem(loader.data, loader.size, "ld-musl", strlen("ld-musl")))
        return "uses musl; build it with glibc";
    if (stat(program->path, &status) == 0 &&
        ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
         (status.st_mode & S_ISGID && status.st_gid != getgid())))
        return "is set-user-ID or set-group-ID; run a copy that is not";
    return NULL;
}

static bool survey_static(struct binary *program, const char *command, GError **error)
{
    bool calls_hooks = survey_is_static_with_hooks(program);
    binary_close(program);
    if (calls_hooks)
        (void)FAIL(error, ENOTSUP, "%s is linked statically; link it without -static", command);
    return calls_hooks;
}

bool survey_command(const char *command, struct code_files *files, GError **error)
{
    g_autofree char *path = g_find_program_in_path(command);
    struct binary *program = open_real_path(path);
    if (!program)
        return false;
    struct bytes loader = binary_section(program, ".interp");
    if (!loader.data)
        return survey_static(program, command, error);

    const char *obstacle = find_obstacle(program, loader);
    g_auto(GStrv) libraries = libraries_list(program);
    struct survey survey = {.files = files};
    look_at(&survey, program);
    for (char **name = libraries; *name; name++) {
        struct binary *library = open_real_path(*name);
        if (library)
            look_at(&survey, library);
    }
    if (survey.calls_hooks && obstacle)
        (void)FAIL(error, ENOTSUP, "%s %s", command, obstacle);
    else if (survey.calls_hooks && survey.owner)
        (void)FAIL(error, ENOTSUP, "%s has hooks of its own, which stay in use", survey.owner);
    g_free(survey.owner);
    return survey.calls_hooks;
}
