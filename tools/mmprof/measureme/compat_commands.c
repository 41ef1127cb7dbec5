/* Each command is a verb whose name is COMPAT_PREFIX and the words that start it. None has the
 * options that mmprof's own verbs have in common. */
#include "tools/mmprof/measureme/compat_commands.h"

#include "analyzers/flamegraph/flamegraph.h"
#include "analyzers/measureme/outputs.h"
#include "analyzers/measureme/results.h"
#include "analyzers/text/text.h"
#include "decoder/mm/truncate.h"
#include "decoder/model/source.h"
#include "recorder/format/format.h"
#include "tools/mmprof/cli/invocation.h"
#include "tools/mmprof/cli/options.h"

#define COMPAT_WORD "measureme"
#define COMPAT_PREFIX COMPAT_WORD " "

typedef bool compat_command_output(struct inputs *inputs, struct writer *writer, GError **error);

static const struct cost_choice measuremes_choice = {.prefers_intervals = true,
                                                     .ignores_thread_totals = true};

/* Fails unless there are from `least` to `most` operands. `options` may be NULL. */
static bool compat_command_parse(struct invocation *invocation, const GOptionEntry *options,
                                 unsigned least, unsigned most, GError **error)
{
    const struct verb *verb = invocation->verb;
    const char *name = verb->name + strlen(COMPAT_PREFIX);
    const struct help help = {name, verb->operands, verb->purpose, verb->examples};
    if (!options_parse(&invocation->words, (const GOptionEntry *const[]){options, NULL}, &help,
                       error))
        return false;
    invocation->inputs.choice = measuremes_choice;
    unsigned count = g_strv_length(invocation->words) - 1;
    if (count < least || count > most)
        return FAIL_USAGE(error, "%s takes %s, but got %u %s", name, verb->operands, count,
                          count == 1 ? "file" : "files");
    return true;
}

/* Adds the operands to the inputs, and opens the output, or standard output for NULL. */
static bool compat_command_open(struct invocation *invocation, const char *output_path,
                                GError **error)
{
    return invocation_add_inputs(invocation, error) &&
           output_file_open(&invocation->output, output_path, &invocation->inputs, error);
}

/* Opens, and writes an output that has no options. */
static bool compat_command_write(struct invocation *invocation, compat_command_output *write,
                                 const char *output_path, GError **error)
{
    return compat_command_open(invocation, output_path, error) &&
           write(&invocation->inputs, &invocation->output.writer, error);
}

/* For outputs whose schema knows only time. */
static void compat_command_warn_of_unit(struct invocation *invocation, const struct unit *unit)
{
    if (!unit_is_time(unit))
        inputs_warn(&invocation->inputs,
                    "this format knows only time, so it gives %s as nanoseconds", unit->name);
}

/* The name of a file beside an input, to be freed: `suffix` replaces a profile's extension. NULL
 * for standard input. */
static char *compat_command_name_beside(const char *input, const char *suffix)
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

static bool write_summary(struct invocation *invocation, bool is_json, double percent,
                          GError **error)
{
    struct run run;
    run_init(&run, invocation->words[1]);
    bool is_read = results_add_up(&run, &invocation->inputs, error);
    if (is_read && is_json) {
        measureme_write_summary_json(&run, &invocation->output.writer);
        compat_command_warn_of_unit(invocation, &run.data_quality.unit);
    } else if (is_read) {
        measureme_write_summary(&run, percent, &invocation->output.writer);
    }
    run_finish(&run);
    return is_read;
}

static bool run_summarize(struct invocation *invocation, GError **error)
{
    gboolean is_json = false;
    double percent = 0;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &is_json,
         "Write FILE with the extension .json instead of tables", NULL},
        {"percent-above", 'p', 0, G_OPTION_ARG_DOUBLE, &percent,
         "Only table rows whose self time is at least N% of the total", "N"},
        {0},
    };
    if (!compat_command_parse(invocation, entries, 1, 1, error))
        return false;
    if (!(percent >= 0 && percent <= 100)) /* Not a usage error: measureme exits with 1. */
        return FAIL(error, EINVAL, "--percent-above takes a number from 0 to 100, not %g", percent);
    g_autofree char *path =
        is_json ? compat_command_name_beside(invocation->words[1], ".json") : NULL;
    return compat_command_open(invocation, path, error) &&
           write_summary(invocation, is_json, percent, error);
}

static const struct verb summarize_compat_command = {
    .name = COMPAT_PREFIX "summarize summarize",
    .purpose = "Show the time of each label",
    .examples = "  summarize summarize -p 1 regex-1234.mm_profdata\n",
    .operands = "FILE",
    .run = run_summarize,
};

/* Where the second run is itself a JSON file, the diff must not take its name. */
static char *name_output(const struct run *after)
{
    g_autofree char *path = compat_command_name_beside(after->name, "");
    if (!path)
        return NULL;
    if (g_str_has_suffix(path, ".json"))
        path[strlen(path) - strlen(".json")] = '\0';
    return g_strconcat(path, after->is_saved ? ".diff.json" : ".json", NULL);
}

static bool write_diff(struct invocation *invocation, const struct comparison *comparison,
                       bool is_json, char *const *excluded, GError **error)
{
    g_autofree char *path = is_json ? name_output(comparison->after) : NULL;
    /* Opening makes both runs inputs of the invocation, which are never written to. */
    if (!compat_command_open(invocation, path, error))
        return false;
    if (is_json) {
        measureme_write_diff_json(comparison, &invocation->output.writer);
        compat_command_warn_of_unit(invocation, &comparison->after->data_quality.unit);
    } else {
        measureme_write_diff(comparison, excluded, &invocation->output.writer);
    }
    return true;
}

static bool run_diff(struct invocation *invocation, GError **error)
{
    gboolean is_json = false;
    g_auto(GStrv) excluded = NULL;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &is_json,
         "Write CHANGE with the extension .json instead of tables", NULL},
        {"exclude", 'e', 0, G_OPTION_ARG_FILENAME_ARRAY, &excluded,
         "Leave out table rows whose label holds TEXT; repeats", "TEXT"},
        {0},
    };
    if (!compat_command_parse(invocation, entries, 2, 2, error))
        return false;
    struct run runs[2];
    run_init(&runs[0], invocation->words[1]);
    run_init(&runs[1], invocation->words[2]);
    runs[0].inputs.choice = runs[1].inputs.choice = measuremes_choice;
    bool is_done = results_read_pair(&runs[0], &runs[1], error);
    if (is_done) {
        struct comparison comparison;
        is_done = comparison_init(&comparison, &runs[0], &runs[1], PAIR_MERGED, error) &&
                  write_diff(invocation, &comparison, is_json, excluded, error);
        comparison_finish(&comparison);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        invocation_take_warnings(invocation, runs[i].warnings);
        run_finish(&runs[i]);
    }
    return is_done;
}

static const struct verb diff_compat_command = {
    .name = COMPAT_PREFIX "summarize diff",
    .purpose = "Show what changed between two profiles or saved JSON summaries",
    .examples = "  summarize diff --exclude LLVM before.mm_profdata after.mm_profdata\n",
    .operands = "BASE CHANGE",
    .run = run_diff,
};

static bool run_aggregate(struct invocation *invocation, GError **error)
{
    return compat_command_parse(invocation, NULL, 1, UINT_MAX, error) &&
           compat_command_write(invocation, measureme_write_aggregate, NULL, error);
}

static const struct verb aggregate_compat_command = {
    .name = COMPAT_PREFIX "summarize aggregate",
    .purpose = "Show the extreme durations and variances of runs with the same events",
    .examples = "  summarize aggregate run1.mm_profdata run2.mm_profdata run3.mm_profdata\n",
    .operands = "FILE...",
    .run = run_aggregate,
};

static bool run_crox(struct invocation *invocation, GError **error)
{
    g_autofree char *folder = NULL;
    g_autofree char *minimum = NULL;
    gboolean collapses = false;
    const GOptionEntry entries[] = {
        {"dir", 0, 0, G_OPTION_ARG_FILENAME, &folder, "Also read every profile in DIR", "DIR"},
        {"collapse-threads", 0, 0, G_OPTION_ARG_NONE, &collapses,
         "Put threads whose lifetimes do not overlap on one track", NULL},
        {"minimum-duration", 0, 0, G_OPTION_ARG_FILENAME, &minimum,
         "Leave out intervals shorter than this", "MICROSECONDS"},
        {0},
    };
    struct crox_options options = {0};
    if (!compat_command_parse(invocation, entries, 0, UINT_MAX, error) ||
        !option_parse_number("--minimum-duration", minimum, 0, &options.minimum_microseconds,
                             error))
        return false;
    if (!folder && !invocation->words[1])
        return FAIL_USAGE(error, "crox needs a FILE or --dir");
    options.collapses_threads = collapses;
    if ((folder && !inputs_add(&invocation->inputs, folder, error)) ||
        !compat_command_open(invocation, "chrome_profiler.json", error) ||
        !measureme_write_trace(&invocation->inputs, &options, &invocation->output.writer, error))
        return false;
    compat_command_warn_of_unit(invocation, &invocation->inputs.data_quality.unit);
    return true;
}

static const struct verb crox_compat_command = {
    .name = COMPAT_PREFIX "crox",
    .purpose = "Write a trace for Perfetto and Chrome to chrome_profiler.json",
    .examples = "  crox regex-1234.mm_profdata\n"
                "  crox --dir profiles --collapse-threads --minimum-duration 100\n",
    .operands = "[FILE]...",
    .run = run_crox,
};

static bool run_flamegraph(struct invocation *invocation, GError **error)
{
    return compat_command_parse(invocation, NULL, 1, 1, error) &&
           compat_command_write(invocation, export_flamegraph_with_root, "rustc.svg", error);
}

static const struct verb flamegraph_compat_command = {
    .name = COMPAT_PREFIX "flamegraph",
    .purpose = "Draw a flame graph in rustc.svg",
    .examples = "  flamegraph regex-1234.mm_profdata\n",
    .operands = "FILE",
    .run = run_flamegraph,
};

static bool run_stack_collapse(struct invocation *invocation, GError **error)
{
    return compat_command_parse(invocation, NULL, 1, 1, error) &&
           compat_command_write(invocation, measureme_write_stacks, "out.stacks_folded", error);
}

static const struct verb stack_collapse_compat_command = {
    .name = COMPAT_PREFIX "stack_collapse",
    .purpose = "Write folded stacks to out.stacks_folded",
    .examples = "  stack_collapse regex-1234.mm_profdata && flamegraph.pl out.stacks_folded\n",
    .operands = "FILE",
    .run = run_stack_collapse,
};

static bool run_mmview(struct invocation *invocation, GError **error)
{
    g_autofree char *thread = NULL;
    const GOptionEntry entries[] = {
        {"thread-id", 't', 0, G_OPTION_ARG_FILENAME, &thread, "Only the thread with this id", "N"},
        {0},
    };
    uint64_t id = 0;
    return compat_command_parse(invocation, entries, 1, 1, error) &&
           option_parse_number("--thread-id", thread, 0, &id, error) &&
           compat_command_open(invocation, NULL, error) &&
           measureme_write_events(&invocation->inputs, thread ? &id : NULL,
                                  &invocation->output.writer, error);
}

static const struct verb mmview_compat_command = {
    .name = COMPAT_PREFIX "mmview",
    .purpose = "Print every event",
    .examples = "  mmview --thread-id 3 regex-1234.mm_profdata | less\n",
    .operands = "FILE",
    .run = run_mmview,
};

static bool write_part(void *context, const uint8_t *header, size_t header_size,
                       struct source *source, uint64_t offset, uint64_t size, GError **error)
{
    struct writer *writer = context;
    text_add_bytes(writer->text, (const char *)header, header_size);
    return writer_add_source(writer, source, offset, size, error);
}

static bool truncate_profile(void *writer, struct profile *profile, GError **error)
{
    return mm_truncate(profile, write_part, writer, error);
}

static bool write_truncated(struct inputs *inputs, struct writer *writer, GError **error)
{
    if (inputs->files->len != 1)
        return FAIL(error, EISDIR, "the folder holds %u profiles; name the one to truncate",
                    inputs->files->len);
    return inputs_visit(inputs, truncate_profile, writer, error);
}

static bool run_truncate(struct invocation *invocation, GError **error)
{
    if (!compat_command_parse(invocation, NULL, 1, 1, error))
        return false;
    g_autofree char *path =
        compat_command_name_beside(invocation->words[1], ".truncated" MM_EXTENSION);
    invocation->output.is_private = true;
    return compat_command_write(invocation, write_truncated, path, error);
}

static const struct verb truncate_compat_command = {
    .name = COMPAT_PREFIX "mmedit truncate",
    .purpose = "Copy FILE to FILE.truncated.mm_profdata with only its first page of events",
    .examples = "  mmedit truncate regex-1234.mm_profdata\n",
    .operands = "FILE",
    .run = run_truncate,
};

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
        report("%s has no command '%s'", program ? program : COMPAT_WORD, word);
    fputs("Usage:\n", file);
    for (size_t i = 0; i < G_N_ELEMENTS(compat_commands); i++) {
        const struct verb *verb = compat_commands[i].verb;
        if (!program || strcmp(compat_commands[i].program, program) == 0)
            fprintf(file, "  %s [OPTION]... %s\n      %s\n", verb->name + strlen(COMPAT_PREFIX),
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
            return invocation_run(compat_command->verb, words);
        if (g_strcmp0(compat_command->subcommand, words[1]) == 0)
            return invocation_run(compat_command->verb, words + 1);
        if (wants_help_on_subcommand && strcmp(compat_command->subcommand, words[2]) == 0)
            return invocation_show_help(compat_command->verb);
    }
    return list_commands(program, words[1]);
}

bool compat_commands_run(char **words, int *status)
{
    const char *slash = strrchr(words[0], '/');
    const char *program = slash ? slash + 1 : words[0];
    if (is_compat_command(program))
        *status = (int)run_compat_command(program, words);
    else if (g_strcmp0(words[1], COMPAT_WORD) != 0)
        return false;
    else if (words[2] && is_compat_command(words[2]))
        *status = (int)run_compat_command(words[2], words + 2);
    else
        *status = (int)list_commands(NULL, words[2]);
    return true;
}
