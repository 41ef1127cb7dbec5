/* Where a verb's output goes. A file appears whole or not at all: it is written with no name, or
 * where that is not possible under a temporary one. Devices and pipes are written directly. */
#ifndef TOOLS_MMPROF_CLI_OUTPUT_FILE_H
#define TOOLS_MMPROF_CLI_OUTPUT_FILE_H

#include <stdio.h>

#include "analyzers/text/writer.h"
#include "decoder/input/inputs.h"

struct output_file {
    FILE *file;
    struct writer writer; /* to the file; committing finishes it */
    char *path;
    char *temporary_path; /* NULL when writing directly */
    /* Set before opening: the file holds a command line, so only its owner may read it. */
    bool is_private;
    bool is_nameless; /* until it is committed */
};

/* A path of NULL or "-" is standard output. One that ends in .gz is compressed. Refuses to write to
 * one of the inputs, unless those are NULL. */
bool output_file_open(struct output_file *output, const char *path, const struct inputs *inputs,
                      GError **error);
/* Fails on a terminal. */
bool output_file_accept_binary(const struct output_file *output, GError **error);
/* Fails if the open output is one of these inputs too. */
bool output_file_spare(const struct output_file *output, const struct inputs *inputs,
                       GError **error);
/* Does nothing if no output is open. */
bool output_file_commit(struct output_file *output, GError **error);
/* If a write failed, replaces *error by one that names the output, which the library cannot. */
void output_file_explain_failure(const struct output_file *output, GError **error);
/* Discards what was not committed. Accepts an output that is all zero. */
void output_file_finish(struct output_file *output);

/* For a process that is about to die. Safe in a signal handler. */
void output_file_remove_unfinished(void);
/* Whether stdout must no longer be used. */
bool output_file_has_closed_stdout(void);

#endif
