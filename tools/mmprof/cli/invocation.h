/* What every verb shares: the common options, the inputs, the output, and how a run ends. */
#ifndef TOOLS_MMPROF_CLI_INVOCATION_H
#define TOOLS_MMPROF_CLI_INVOCATION_H

#include "analyzers/export/exports.h"
#include "decoder/input/inputs.h"
#include "tools/mmprof/cli/options.h"
#include "tools/mmprof/cli/output_file.h"

#define INPUT_HELP                                                                         \
    "An INPUT is a .mm_profdata file, a perf.data or a D trace.log (gzip too), a folder\n" \
    "of them, or - for standard input. The default is " DEFAULT_INPUT "."

enum exit_status {
    EXIT_DONE = 0,
    EXIT_ERROR = 1,
    EXIT_USAGE = 2,
    EXIT_REGRESSION = 3,
    EXIT_NOT_COMPARABLE = 4,
};

struct invocation;

struct verb {
    const char *name;
    const char *purpose;
    const char *examples;
    const char *operands;       /* for the help, where they are not just inputs */
    const char *const *formats; /* the choices of --format, ended by NULL; or NULL */
    bool needs_format;          /* otherwise the first is the default */
    /* Calls invocation_parse(), checks its options, calls invocation_open(), and does its job. */
    bool (*run)(struct invocation *invocation, GError **error);
};

struct invocation {
    const struct verb *verb;
    char **words; /* after parsing: the verb, then the operands */
    char *output_path;
    char *event;
    unsigned format; /* an index into verb->formats */
    struct inputs inputs;
    struct output_file output;
    enum exit_status verdict; /* of a run that succeeds, or whose reader goes away */
};

/* Runs a verb on the words from its name on, reports on stderr, and gives the exit status. */
enum exit_status invocation_run(const struct verb *verb, char **words);
enum exit_status invocation_show_help(const struct verb *verb);

/* `options` are the verb's own, or NULL. */
bool invocation_parse(struct invocation *invocation, const GOptionEntry *options, GError **error);
/* For a verb that reads other inputs than the invocation's: the first gives those inputs what the
 * options chose, and the second takes their warnings. */
void invocation_share_choices(const struct invocation *invocation, struct inputs *inputs);
void invocation_take_warnings(struct invocation *invocation, const GPtrArray *warnings);
/* The first half of invocation_open(), which then opens the output. */
bool invocation_add_inputs(struct invocation *invocation, GError **error);
bool invocation_open(struct invocation *invocation, GError **error);
/* Opens, and writes an export. `options` may be NULL. */
bool invocation_export(struct invocation *invocation, exporter *export,
                       const struct mmprof_export_options *options, GError **error);

/* Prints "mmprof: " and a line on stderr. The text may hold anything. */
void report(const char *format, ...) G_GNUC_PRINTF(1, 2);

#endif
