#include "tools/mmprof/cli/run_operands.h"

void run_operands_init(struct run_operands *runs, const struct invocation *invocation)
{
    *runs = (struct run_operands){g_new(struct run, g_strv_length(invocation->words)), 0};
    for (char **word = invocation->words + 1; *word; word++)
        run_init(&runs->runs[runs->count++], *word);
    if (runs->count == 0)
        run_init(&runs->runs[runs->count++], DEFAULT_INPUT);
    for (size_t i = 0; i < runs->count; i++)
        invocation_share_choices(invocation, &runs->runs[i].inputs);
}

void run_operands_finish(struct run_operands *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        run_finish(&runs->runs[i]);
    g_free(runs->runs);
}

bool run_operands_read(struct run_operands *runs, struct invocation *invocation, GError **error)
{
    for (size_t number = 0; number < runs->count; number++) {
        struct run *run = &runs->runs[number];
        bool is_read = run_read(run, error);
        invocation_take_warnings(invocation, run->warnings);
        if (!is_read)
            return false;
    }
    return true;
}

bool run_operands_open_output(const struct run_operands *runs, struct invocation *invocation,
                              GError **error)
{
    /* Reading reports an input that is not there. */
    for (size_t i = 0; i < runs->count; i++)
        inputs_add(&invocation->inputs, runs->runs[i].name, NULL);
    return output_file_open(&invocation->output, invocation->output_path, &invocation->inputs,
                            error);
}

void run_operands_warn_of_doubts(const struct run_operands *runs, struct invocation *invocation)
{
    const struct run *first = runs->runs;
    for (const struct run *run = first; run < first + runs->count; run++) {
        if (run->failure)
            inputs_warn(&invocation->inputs, "the command recorded in %s %s", run->name,
                        run->failure);
        for (size_t i = 0; i < CONDITION_COUNT; i++)
            if (first->conditions[i] && run->conditions[i] &&
                strcmp(first->conditions[i], run->conditions[i]) != 0)
                inputs_warn(&invocation->inputs,
                            "%s and %s differ in %s, which alone can change costs", first->name,
                            run->name, condition_keys[i]);
    }
}
