/* The processes and threads of a file that holds several, as a table with the busiest first. */
#include "analyzers/inspect/info_processes.h"

#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"

enum {
    PROCESS_LIMIT = 20,
    THREAD_LIMIT = 5
};

/* A process, or one of its threads. */
struct row {
    uint32_t id;
    char *name;
    uint64_t events;
    uint64_t samples;
    uint64_t cost;
    GArray *threads; /* NULL for a thread */
};

static void clear_row(void *element)
{
    struct row *row = element;
    g_free(row->name);
    if (row->threads)
        g_array_unref(row->threads);
}

GArray *info_processes_create(void)
{
    GArray *rows = g_array_new(false, false, sizeof(struct row));
    g_array_set_clear_func(rows, clear_row);
    return rows;
}

void info_processes_add(GArray *processes, const struct profile *profile,
                        const struct event_counts *event_counts)
{
    g_autoptr(GArray) numbers = profile_list_threads(profile);
    if (numbers->len == 0)
        return;
    const struct row process = {profile->process.id,
                                g_strdup(profile->process.program),
                                event_counts_read(event_counts),
                                event_counts->samples,
                                event_counts->weight,
                                info_processes_create()};
    for (unsigned i = 0; i < numbers->len; i++) {
        const uint32_t number = g_array_index(numbers, uint32_t, i);
        const struct thread *thread = profile_thread(profile, number);
        const struct row row = {thread->id, g_strdup(thread->name ? thread->name : ""),
                                .events = event_counts_count(event_counts->threads, number)};
        g_array_append_val(process.threads, row);
    }
    g_array_append_val(processes, process);
}

static int compare_rows(const void *left_row, const void *right_row)
{
    const struct row *left = left_row;
    const struct row *right = right_row;
    if (left->cost != right->cost)
        return left->cost < right->cost ? 1 : -1;
    return (left->events < right->events) - (left->events > right->events);
}

static void add_cells(GString *out, const char *pid, const char *tid, const char *events,
                      const char *samples, const char *cost)
{
    g_string_append_printf(out, "  %8s %10s %12s %12s ", pid, tid, events, samples);
    text_add_spaces(out, 15 - MIN(15, text_width(cost)));
    g_string_append_printf(out, "%s  ", cost);
}

/* A process with one thread takes one line. */
static void write_row(GString *out, const struct row *row, const struct unit *cost_unit)
{
    const struct row *thread = !row->threads ? row
                               : row->threads->len == 1
                                   ? &g_array_index(row->threads, struct row, 0)
                                   : NULL;
    g_autoptr(GString) events = g_string_new(NULL);
    g_autoptr(GString) samples = g_string_new(NULL);
    g_autoptr(GString) cost = g_string_new(NULL);
    g_autofree char *pid = row->threads ? g_strdup_printf("%u", row->id) : g_strdup("");
    g_autofree char *tid = thread ? g_strdup_printf("%u", thread->id) : g_strdup("");
    text_add_grouped(events, row->events);
    if (row->threads) {
        text_add_grouped(samples, row->samples);
        text_add_cost(cost, row->cost, cost_unit);
    }
    add_cells(out, pid, tid, events->str, samples->str, cost->str);
    text_add(out, !row->threads ? "  " : "");
    escape_terminal(out, row->name);
    if (thread && *thread->name && strcmp(thread->name, row->name) != 0) {
        text_add(out, " (");
        escape_terminal(out, thread->name);
        text_add(out, ")");
    }
    text_add(out, "\n");
}

static void write_rows(GString *out, GArray *rows, bool are_threads, const struct unit *cost_unit,
                       bool lists_all)
{
    const unsigned limit = are_threads ? THREAD_LIMIT : PROCESS_LIMIT;
    /* One more row takes no more room than a line that says it is missing. */
    const unsigned shown = lists_all || rows->len <= limit + 1 ? rows->len : limit;
    g_array_sort(rows, compare_rows);
    for (unsigned i = 0; i < shown; i++) {
        const struct row *row = &g_array_index(rows, struct row, i);
        write_row(out, row, cost_unit);
        if (row->threads && row->threads->len > 1)
            write_rows(out, row->threads, true, cost_unit, lists_all);
    }
    if (shown == rows->len)
        return;
    text_add(out, are_threads ? "              and " : "  and ");
    text_add_grouped(out, rows->len - shown);
    g_string_append_printf(out, " more %s; --all lists them\n",
                           are_threads ? "threads" : "processes");
}

void info_processes_write(GArray *processes, GString *out, const struct unit *cost_unit,
                          bool lists_all)
{
    if (processes->len == 0)
        return;
    text_add(out, "\n");
    add_cells(out, "pid", "thread", "events", "samples", "cost");
    text_add(out, "name\n");
    write_rows(out, processes, false, cost_unit, lists_all);
}
