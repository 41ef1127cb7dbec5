/* Finds the command of measureme that the program's name and first word stand for, and runs it. */
#include "tools/mmprof/measureme/compat_commands.h"

#include "tools/mmprof/cli/arguments.h"
#include "tools/mmprof/measureme/compat_command.h"

static const struct compat_command {
    const char *program;
    const char *subcommand; /* or NULL */
    const struct verb *verb;
} compat_commands[] = {
    {"summarize", "summarize", &summarize_compat_command},
    {"summarize", "diff", &diff_compat_command},
    {"summarize", "aggregate", &aggregate_compat_command},
    {"crox", NULL, &crox_compat_command},
    {"flamegraph", NULL, &flamegraph_compat_command},
    {"stack_collapse", NULL, &stack_collapse_compat_command},
    {"mmview", NULL, &mmview_compat_command},
    {"mmedit", "truncate", &truncate_compat_command},
};

static bool is_compat_command(const char *program)
{
    for (size_t i = 0; i < G_N_ELEMENTS(compat_commands); i++)
        if (strcmp(compat_commands[i].program, program) == 0)
            return true;
    return false;
}

/* Lists a program's subcommands, or every command for NULL, in answer to `word`. */
static enum exit_status list_commands(const char *program, const char *word)
{
    FILE *file = word_asks_for_help(word) ? stdout : stderr;
    if (word && !word_asks_for_help(word))
        report("%s has no command '%s'", program ? program : FRONT_WORD, word);
    fputs("Usage:\n", file);
    for (size_t i = 0; i < G_N_ELEMENTS(compat_commands); i++) {
        const struct verb *verb = compat_commands[i].verb;
        if (!program || strcmp(compat_commands[i].program, program) == 0)
            fprintf(file, "  %s [OPTION]... %s\n      %s\n", verb->name + strlen(FRONT_PREFIX),
                    verb->operands, verb->purpose);
    }
    fputs("\nAfter a command, --help lists its options and gives an example.\n", file);
    return word_asks_for_help(word) ? EXIT_DONE : EXIT_USAGE;
}

static enum exit_status run_compat_command(const char *program, char **words)
{
    bool wants_help_on_subcommand = word_asks_for_help(words[1]) && words[2];
    for (const struct compat_command *compat_command = compat_commands;
         compat_command < compat_commands + G_N_ELEMENTS(compat_commands); compat_command++) {
        if (strcmp(compat_command->program, program) != 0)
            continue;
        if (!compat_command->subcommand)
            return command_run(compat_command->verb, words);
        if (g_strcmp0(compat_command->subcommand, words[1]) == 0)
            return command_run(compat_command->verb, words + 1);
        if (wants_help_on_subcommand && strcmp(compat_command->subcommand, words[2]) == 0)
            return command_show_help(compat_command->verb);
    }
    return list_commands(program, words[1]);
}

bool measureme_run(char **words, int *status)
{
    const char *slash = strrchr(words[0], '/');
    const char *program = slash ? slash + 1 : words[0];
    if (is_compat_command(program))
        *status = (int)run_compat_command(program, words);
    else if (g_strcmp0(words[1], FRONT_WORD) != 0)
        return false;
    else if (words[2] && is_compat_command(words[2]))
        *status = (int)run_compat_command(words[2], words + 2);
    else
        *status = (int)list_commands(NULL, words[2]);
    return true;
}
