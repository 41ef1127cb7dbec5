/* Finds the command of measureme that the program's name and first word stand for, and runs it. */
#include "tools/mmprof/measureme/compat_commands.h"

#include "tools/mmprof/cli/arguments.h"
#include "tools/mmprof/measureme/compat_command.h"

static const struct front {
    const char *program;
    const char *subcommand; /* or NULL */
    const struct verb *verb;
} fronts[] = {
    {"summarize", "summarize", &summarize_front},
    {"summarize", "diff", &diff_front},
    {"summarize", "aggregate", &aggregate_front},
    {"crox", NULL, &crox_front},
    {"flamegraph", NULL, &flamegraph_front},
    {"stack_collapse", NULL, &stack_collapse_front},
    {"mmview", NULL, &mmview_front},
    {"mmedit", "truncate", &truncate_front},
};

static bool is_front(const char *program)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fronts); i++)
        if (strcmp(fronts[i].program, program) == 0)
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
    for (size_t i = 0; i < G_N_ELEMENTS(fronts); i++) {
        const struct verb *verb = fronts[i].verb;
        if (!program || strcmp(fronts[i].program, program) == 0)
            fprintf(file, "  %s [OPTION]... %s\n      %s\n", verb->name + strlen(FRONT_PREFIX),
                    verb->operands, verb->purpose);
    }
    fputs("\nAfter a command, --help lists its options and gives an example.\n", file);
    return word_asks_for_help(word) ? EXIT_DONE : EXIT_USAGE;
}

static enum exit_status run_front(const char *program, char **words)
{
    bool wants_help_on_subcommand = word_asks_for_help(words[1]) && words[2];
    for (const struct front *front = fronts; front < fronts + G_N_ELEMENTS(fronts); front++) {
        if (strcmp(front->program, program) != 0)
            continue;
        if (!front->subcommand)
            return command_run(front->verb, words);
        if (g_strcmp0(front->subcommand, words[1]) == 0)
            return command_run(front->verb, words + 1);
        if (wants_help_on_subcommand && strcmp(front->subcommand, words[2]) == 0)
            return command_show_help(front->verb);
    }
    return list_commands(program, words[1]);
}

bool measureme_run(char **words, int *status)
{
    const char *slash = strrchr(words[0], '/');
    const char *program = slash ? slash + 1 : words[0];
    if (is_front(program))
        *status = (int)run_front(program, words);
    else if (g_strcmp0(words[1], FRONT_WORD) != 0)
        return false;
    else if (words[2] && is_front(words[2]))
        *status = (int)run_front(words[2], words + 2);
    else
        *status = (int)list_commands(NULL, words[2]);
    return true;
}
