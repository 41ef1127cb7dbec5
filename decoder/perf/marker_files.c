/* A program writes its marker file anew on each run, and only the times tell which run that was. So
 * spans wait until it is known when the recording ended. */
#include "decoder/perf/marker_files.h"

struct marker_file {
    const char *path;
    struct perf_task task; /* that mapped it */
    GArray *spans;
};

static void clear_file(void *file)
{
    g_array_unref(((struct marker_file *)file)->spans);
}

void perf_spans_init(struct perf_spans *spans, struct perf_processes *processes,
                     const struct perf_stacks *stacks)
{
    *spans = (struct perf_spans){stacks->contents, processes, stacks->chain.resolver,
                                 g_array_new(false, false, sizeof(struct marker_file))};
    g_array_set_clear_func(spans->files, clear_file);
}

void perf_spans_finish(struct perf_spans *spans)
{
    g_array_unref(spans->files);
}

void perf_spans_follow(struct perf_spans *spans, const struct perf_record *record)
{
    const char *path = NULL;
    g_autoptr(GArray) listed = resolver_read_markers(spans->resolver, record->mapping.path, &path);
    if (!listed || !listed->len)
        return;
    const struct marker_file file = {path, perf_processes_find(spans->processes, record),
                                     g_steal_pointer(&listed)};
    g_array_append_val(spans->files, file);
}

/* perf may have seen only a part of the run, so some spans can lie before it and some after. */
static bool is_of_other_run(const struct marker_file *file, uint64_t earliest, uint64_t latest)
{
    bool all_are_before = true, all_are_after = true;
    for (unsigned i = 0; i < file->spans->len; i++) {
        const struct span *span = &g_array_index(file->spans, struct span, i);
        all_are_before &= span->end < earliest;
        all_are_after &= span->start > latest;
    }
    return all_are_before || all_are_after;
}

static void add_file(struct perf_contents *contents, const struct marker_file *file)
{
    for (unsigned i = 0; i < file->spans->len; i++) {
        const struct span *span = &g_array_index(file->spans, struct span, i);
        const struct marker_payload note = {.name = names_intern(&contents->names, span->name)};
        perf_task_add(file->task, (struct perf_item){.time = span->start,
                                                     .amount = span->end,
                                                     .note = perf_contents_add_note(contents, note),
                                                     .kind = KIND_SPAN});
        file->task.process->start = MIN(file->task.process->start, span->start);
    }
}

bool perf_spans_add(struct perf_spans *spans, uint64_t earliest, uint64_t latest)
{
    const bool can_compare = spans->contents->clock != PERF_CLOCK_OWN && earliest <= latest;
    bool has_added = false;
    for (unsigned i = 0; i < spans->files->len; i++) {
        const struct marker_file *file = &g_array_index(spans->files, struct marker_file, i);
        if (can_compare && is_of_other_run(file, earliest, latest)) {
            perf_contents_warn(spans->contents,
                               "%s is left out, since its spans lie outside the recording; if "
                               "another run wrote it, put this run's beside the recording",
                               file->path);
        } else {
            add_file(spans->contents, file);
            has_added = true;
        }
    }
    return has_added;
}
