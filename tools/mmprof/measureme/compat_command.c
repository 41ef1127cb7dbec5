/* What measureme's commands share. */
#include "tools/mmprof/measureme/compat_command.h"

#include "decoder/model/source.h"
#include "recorder/format/format.h"
#include "tools/mmprof/cli/arguments.h"

bool compat_command_parse(struct command *command, const GOptionEntry *options, unsigned least,
                          unsigned most, GError **error)
{
    const struct verb *verb = command->verb;
    const char *name = verb->name + strlen(FRONT_PREFIX);
    const struct help help = {name, verb->operands, verb->purpose, verb->examples};
    if (!words_parse(&command->words, (const GOptionEntry *const[]){options, NULL}, &help, error))
        return false;
    unsigned count = g_strv_length(command->words) - 1;
    if (count < least || count > most)
        return FAIL_USAGE(error, "%s takes %s, but got %u %s", name, verb->operands, count,
                          count == 1 ? "file" : "files");
    return true;
}

bool compat_command_open(struct command *command, const char *output_path, GError **error)
{
    return command_add_inputs(command, error) &&
           output_open(&command->output, output_path, &command->inputs, error);
}

bool compat_command_write(struct command *command, compat_command_output *write,
                          const char *output_path, GError **error)
{
    return compat_command_open(command, output_path, error) &&
           write(&command->inputs, &command->output.writer, error);
}

void compat_command_warn_of_unit(struct command *command, const struct unit *unit)
{
    if (!unit_is_time(unit))
        inputs_warn(&command->inputs, "this format knows only time, so it gives %s as nanoseconds",
                    unit->name);
}

char *compat_command_name_beside(const char *input, const char *suffix)
{
    static const char *const endings[] = {".gz", MM_EXTENSION};
    if (strcmp(input, STANDARD_INPUT_PATH) == 0)
        return NULL;
    GString *name = g_string_new(input);
    while (name->len > 1 && name->str[name->len - 1] == '/')
        g_string_truncate(name, name->len - 1);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (g_str_has_suffix(name->str, endings[i]))
            g_string_truncate(name, name->len - strlen(endings[i]));
    return g_string_free(g_string_append(name, suffix), false);
}
