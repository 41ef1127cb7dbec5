#include "tools/mmprof/view/page_request.h"

#include "analyzers/compare/document.h"

static bool open_pair(struct run *before, struct run *after, GError **error)
{
    if (document_is_json(after->name))
        return FAIL(error, ERROR_UNSUPPORTED,
                    "%s is a saved summary, which has no stacks to draw; name a profile second, or "
                    "use mmprof diff",
                    after->name);
    return (document_is_json(before->name) ? run_read(before, error)
                                           : inputs_add(&before->inputs, before->name, error)) &&
           inputs_add(&after->inputs, after->name, error);
}

bool page_open_runs(struct run_operands *runs, const struct invocation *invocation,
                    const struct page_request *request, GError **error)
{
    run_operands_init(runs, invocation);
    struct run *sum = runs->runs;
    if (runs->count == 2 && !request->merges)
        return open_pair(&runs->runs[0], &runs->runs[1], error);
    for (size_t i = 0; i < runs->count; i++)
        if (!inputs_add(&sum->inputs, runs->runs[i].name, error))
            return false;
    g_autofree char *name = g_strdup_printf("%zu inputs", runs->count);
    if (runs->count > 1)
        sum->name = run_keep(sum, name);
    while (runs->count > 1)
        run_finish(&runs->runs[--runs->count]);
    return true;
}
