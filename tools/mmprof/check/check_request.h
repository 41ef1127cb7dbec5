/* What the user asked of mmprof check. */
#ifndef TOOLS_MMPROF_CHECK_CHECK_REQUEST_H
#define TOOLS_MMPROF_CHECK_CHECK_REQUEST_H

#include "analyzers/gate/gate.h"
#include "tools/mmprof/cli/invocation.h"

/* The choices of --format and --report. */
extern const char *const check_formats[];

struct requested_benchmark {
    char *name;     /* or NULL */
    char **command; /* NULL if the operands are its runs */
};

struct requested_report {
    unsigned format; /* an index into check_formats */
    char *path;
    struct output_file output;
};

struct check_request {
    char *baseline;
    char *environment;
    struct gate_options options;
    GArray *benchmarks; /* of struct requested_benchmark; at least one */
    GArray *reports;    /* of struct requested_report */

    /* For a command. Each is NULL if it was not given. */
    char **functions;
    char **excludes;
    char *pin;
    char *unpin;
    gboolean has_native_cpu;
    char **variables;
    char *prepare;
    char *keep;
};

/* Needs check_request_finish() even if it fails. */
bool check_request_parse(struct check_request *request, struct invocation *invocation,
                         GError **error);
void check_request_finish(struct check_request *request);

static inline const struct requested_benchmark *
check_request_benchmark(const struct check_request *request, unsigned index)
{
    return &g_array_index(request->benchmarks, struct requested_benchmark, index);
}

static inline bool check_request_has_commands(const struct check_request *request)
{
    return check_request_benchmark(request, 0)->command != NULL;
}

#endif
