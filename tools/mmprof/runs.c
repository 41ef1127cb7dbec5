/* What the verbs that compare share. */
#include "tools/mmprof/runs.h"

const char *const table_formats[] = {"table", "json", "csv", "markdown", NULL};

void runs_init(struct runs *runs, const struct command *command)
{
    *runs = (struct runs){g_new(struct run, g_strv_length(command->words)), 0};
    bool has_met_dashes = false;
    for (char **word = command->words + 1; *word; word++) {
        if (has_met_dashes || strcmp(*word, "--") != 0)
            run_init(&runs->runs[runs->count++], *word);
        else
            has_met_dashes = true;
    }
    if (runs->count == 0)
        run_init(&runs->runs[runs->count++], DEFAULT_INPUT);
}

void runs_finish(struct runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        run_finish(&runs->runs[i]);
    g_free(runs->runs);
}

bool runs_read(struct runs *runs, struct command *command, GError **error)
{
    for (size_t number = 0; number < runs->count; number++) {
        struct run *run = &runs->runs[number];
        run->inputs.choice = command->inputs.choice;
        bool is_read = run_read(run, command->threads, error);
        for (unsigned i = 0; i < run->warnings->len; i++)
            inputs_warn(&command->inputs, "%s", (const char *)run->warnings->pdata[i]);
        if (!is_read)
            return false;
    }
    return true;
}

bool runs_open_output(const struct runs *runs, struct command *command, GError **error)
{
    /* Reading reports an input that is not there. */
    for (size_t i = 0; i < runs->count; i++)
        inputs_add(&command->inputs, runs->runs[i].name, NULL);
    return output_open(&command->output, command->output_path, &command->inputs, error);
}

bool parse_row_count(const char *option, const char *text, size_t *number, GError **error)
{
    guint64 parsed = *number;
    if (text && !g_ascii_string_to_unsigned(text, 10, 0, SIZE_MAX, &parsed, NULL))
        return FAIL_USAGE(error, "%s takes a whole number, not '%s'", option, text);
    *number = (size_t)parsed;
    return true;
}
