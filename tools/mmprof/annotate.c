/* mmprof annotate: the source or the instructions of functions, with each one's cost. */
#include "analyzers/annotate/annotation.h"
#include "analyzers/compare/annotated_diff.h"
#include "tools/mmprof/cli/run_operands.h"
#include "tools/mmprof/verbs.h"

enum {
    DEFAULT_CONTEXT = 3
};

static bool parse_options(struct invocation *invocation, struct annotation_options *options,
                          gboolean *compares, GError **error)
{
    g_autofree char *top = NULL;
    g_autofree char *context = NULL;
    gboolean shows_instructions = false, trusts_sources = false;
    const GOptionEntry entries[] = {
        {"asm", 0, 0, G_OPTION_ARG_NONE, &shows_instructions,
         "Show instructions instead of source lines; needs objdump", NULL},
        {"context", 'C', 0, G_OPTION_ARG_FILENAME, &context,
         "Show N rows around each that has a cost (default: 3)", "N"},
        {"diff", 0, 0, G_OPTION_ARG_NONE, compares,
         "Take two runs, before and after, and show how each line's cost changed", NULL},
        {"objdump", 0, 0, G_OPTION_ARG_FILENAME, &options->objdump,
         "Disassemble with this program, as for another machine's code", "FILE"},
        {"top", 'n', 0, G_OPTION_ARG_FILENAME, &top, "Only the N hottest functions that match",
         "N"},
        {"trust-sources", 0, 0, G_OPTION_ARG_NONE, &trusts_sources,
         "Show a source even if it is newer than the recording or the binary", NULL},
        {0},
    };
    if (!invocation_parse(invocation, entries, error) ||
        !option_parse_top(top, &options->top, error) ||
        !option_parse_number("--context", context, 0, &options->context, error))
        return false;
    if (!options->objdump)
        options->objdump = g_strdup("objdump");
    options->shows_instructions = shows_instructions;
    options->trusts_sources = trusts_sources;
    char **operands = invocation->words + 1;
    if (!operands[0])
        return FAIL_USAGE(error, "annotate needs the name of a function, or a glob such as 'lex*'");
    /* The inputs are the operands that are left. */
    options->glob = operands[0];
    memmove(operands, operands + 1, g_strv_length(operands) * sizeof *operands);
    return true;
}

static bool annotate(struct invocation *invocation, const struct annotation_options *options,
                     GError **error)
{
    struct annotation annotation;
    const bool is_made = annotation_init(&annotation, &invocation->inputs, options, error);
    if (is_made)
        annotation_write(&annotation, (enum mmprof_summary_format)invocation->format,
                         &invocation->output.writer);
    annotation_finish(&annotation);
    return is_made;
}

static bool compare(struct invocation *invocation, const struct annotation_options *options,
                    GError **error)
{
    if (g_strv_length(invocation->words) != 3)
        return FAIL_USAGE(error, "--diff takes two runs: the one before, and the one after");
    if (options->shows_instructions)
        return FAIL_USAGE(error, "--diff compares source lines, so it cannot go with --asm");
    struct run_operands runs;
    run_operands_init(&runs, invocation);
    const bool is_done =
        run_operands_open_output(&runs, invocation, error) &&
        run_operands_read(&runs, invocation, error) &&
        annotated_diff_write(&invocation->output.writer, runs.runs, options,
                             (enum mmprof_summary_format)invocation->format, error);
    if (is_done)
        run_operands_warn_of_doubts(&runs, invocation);
    run_operands_finish(&runs);
    return is_done;
}

static bool run(struct invocation *invocation, GError **error)
{
    struct annotation_options options = {.context = DEFAULT_CONTEXT};
    gboolean compares = false;
    const bool is_done =
        parse_options(invocation, &options, &compares, error) &&
        (compares ? compare(invocation, &options, error)
                  : invocation_open(invocation, error) && annotate(invocation, &options, error));
    g_free(options.glob);
    g_free(options.objdump);
    return is_done;
}

const struct verb annotate_verb = {
    .name = "annotate",
    .purpose = "Show the source of sampled or counted functions, with each line's cost",
    .examples = "  mmprof annotate parse\n"
                "  mmprof annotate '*' --top 3\n"
                "  mmprof annotate --diff parse mmrec.data.old mmrec.data\n"
                "  mmprof annotate --asm 'Lexer::*' perf.data\n",
    .operands = "GLOB [INPUT...]",
    .formats = table_formats,
    .run = run,
};
