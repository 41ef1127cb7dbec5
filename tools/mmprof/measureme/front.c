/* What measureme's commands share. */
#include "tools/mmprof/measureme/front.h"

#include "decoder/source.h"
#include "recorder/format.h"

/* GLib leaves "--" in when something after it looks like an option. */
static void remove_dashes(char **words)
{
    for (; *words; words++) {
        if (strcmp(*words, "--") == 0) {
            g_free(*words);
            memmove(words, words + 1, (g_strv_length(words + 1) + 1) * sizeof *words);
            return;
        }
    }
}

/* GLib knows neither "-p5" nor "-p=5", so those become "--percent-above=5". */
static void spell_out_short_options(char **words, const GOptionEntry *options)
{
    for (; *words && strcmp(*words, "--") != 0; words++) {
        for (const GOptionEntry *option = options; option->long_name; option++) {
            const char *word = *words;
            if (word[0] != '-' || !option->short_name || word[1] != option->short_name)
                continue;
            if (word[2]) {
                g_autofree char *joined = *words;
                *words =
                    g_strdup_printf("--%s=%s", option->long_name, joined + 2 + (word[2] == '='));
            } else if (words[1]) {
                words++; /* its value */
            }
            break;
        }
    }
}

bool front_parse(struct command *command, const GOptionEntry *options, unsigned least,
                 unsigned most, GError **error)
{
    const struct verb *verb = command->verb;
    const char *name = verb->name + strlen(FRONT_PREFIX);
    g_autofree char *examples = g_strconcat("Examples:\n", verb->examples, NULL);
    g_autoptr(GOptionContext) context = g_option_context_new(verb->operands);
    g_set_prgname(name);
    g_option_context_set_summary(context, verb->purpose);
    g_option_context_set_description(context, examples);
    if (options) {
        spell_out_short_options(command->words + 1, options);
        g_option_context_add_main_entries(context, options, NULL);
    }
    if (!g_option_context_parse_strv(context, &command->words, error))
        return false;
    remove_dashes(command->words);
    unsigned count = g_strv_length(command->words) - 1;
    if (count < least || count > most)
        return FAIL_USAGE(error, "%s takes %s, but got %u %s", name, verb->operands, count,
                          count == 1 ? "file" : "files");
    return true;
}

bool front_parse_number(const char *option, const char *text, uint64_t *number, GError **error)
{
    guint64 parsed = *number;
    if (text && !g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, &parsed, NULL))
        return FAIL_USAGE(error, "%s takes a whole number, not '%s'", option, text);
    *number = parsed;
    return true;
}

bool front_open(struct command *command, const char *output_path, GError **error)
{
    for (char **word = command->words + 1; *word; word++)
        if (!inputs_add(&command->inputs, *word, error))
            return false;
    return output_open(&command->output, output_path, &command->inputs, error);
}

bool front_write(struct command *command, front_output *write, const char *output_path,
                 GError **error)
{
    if (!front_open(command, output_path, error))
        return false;
    struct writer writer;
    writer_init(&writer, command->output.file);
    return writer_finish(&writer, write(&command->inputs, &writer, error), error);
}

void front_warn_of_unit(struct command *command, const struct unit *unit)
{
    if (!unit_is_time(unit))
        inputs_warn(&command->inputs, "this format knows only time, so it gives %s as nanoseconds",
                    unit->name);
}

char *front_name_beside(const char *input, const char *suffix)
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
