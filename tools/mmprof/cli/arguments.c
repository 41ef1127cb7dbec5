/* Takes a verb's words apart. GLib parses the options, but knows neither "-n10" nor "-n=10", and
 * may leave a "--" among the operands. So it is given only what is before that, spelled out. */
#include "tools/mmprof/cli/arguments.h"

#include <string.h>

static bool takes_value(const char *word, const GOptionEntry *const *tables)
{
    if (word[0] != '-' || !word[1])
        return false;
    for (; *tables; tables++)
        for (const GOptionEntry *option = *tables; option->long_name; option++)
            if (word[1] == '-' ? strcmp(word + 2, option->long_name) == 0
                               : word[1] == option->short_name)
                return option->arg != G_OPTION_ARG_NONE;
    return false;
}

/* Returns the words after "--". */
static char **spell_out(GPtrArray *copies, char **words, const GOptionEntry *const *tables)
{
    for (; *words && strcmp(*words, "--") != 0; words++) {
        const char *word = *words;
        const bool has_value = takes_value(word, tables);
        if (has_value && word[1] != '-' && word[2]) {
            g_ptr_array_add(copies, g_strndup(word, 2));
            g_ptr_array_add(copies, g_strdup(word + 2 + (word[2] == '=')));
            continue;
        }
        g_ptr_array_add(copies, g_strdup(word));
        if (has_value && words[1])
            g_ptr_array_add(copies, g_strdup(*++words));
    }
    return *words ? words + 1 : words;
}

static char **end_list(GPtrArray *words)
{
    g_ptr_array_add(words, NULL);
    return (char **)g_ptr_array_free(words, false);
}

static void add_copies(GPtrArray *copies, char **words)
{
    for (; *words; words++)
        g_ptr_array_add(copies, g_strdup(*words));
}

bool words_parse(char ***words, const GOptionEntry *const *tables, const struct help *help,
                 GError **error)
{
    g_autofree char *examples = g_strconcat("Examples:\n", help->examples, NULL);
    g_autoptr(GOptionContext) context = g_option_context_new(help->operands);
    g_set_prgname(help->name);
    g_option_context_set_summary(context, help->summary);
    g_option_context_set_description(context, examples);
    for (const GOptionEntry *const *table = tables; *table; table++)
        g_option_context_add_main_entries(context, *table, NULL);

    GPtrArray *copies = g_ptr_array_new();
    char **after_dashes = spell_out(copies, *words, tables);
    g_auto(GStrv) before_dashes = end_list(copies);
    if (!g_option_context_parse_strv(context, &before_dashes, error))
        return false;
    copies = g_ptr_array_new();
    add_copies(copies, before_dashes);
    add_copies(copies, after_dashes);
    g_strfreev(*words);
    *words = end_list(copies);
    return true;
}

bool word_asks_for_help(const char *word)
{
    return word && g_strv_contains((const char *const[]){"--help", "-h", "help", NULL}, word);
}
