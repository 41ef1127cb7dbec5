/* Writes one profile of exact counts through the builder, from a script on standard input:
 *
 *     counts_writer FOLDER PROGRAM PID
 *
 * Each line is one of those below. L is a location's number, counted from 0 in the script's order,
 * and S a stack's, counted from 1. */
#include <glib.h>
#include <stdlib.h>

#include "counters/counter.h"
#include "recorder/offline/builder.h"

struct script {
    struct builder *builder;
    GArray *locations;
    GArray *stacks;
    char *rest; /* of the line */
};

static const char *take_word(struct script *script)
{
    return strtok_r(NULL, " \n", &script->rest);
}

static bool has_more(const struct script *script)
{
    return script->rest[strspn(script->rest, " \n")];
}

static uint64_t take_number(struct script *script)
{
    return g_ascii_strtoull(take_word(script), NULL, 10);
}

static uint64_t take_id(struct script *script, const GArray *ids)
{
    return g_array_index(ids, uint64_t, take_number(script));
}

/* location MODULE (FUNCTION FILE LINE)... */
static void add_location(struct script *script)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct source_frame));
    const char *module = take_word(script);
    while (has_more(script)) {
        struct source_frame frame = {.function = take_word(script)};
        frame.file = take_word(script);
        frame.line = (uint32_t)take_number(script);
        g_array_append_val(frames, frame);
    }
    const struct location location = {
        .module = module, .frame_count = frames->len, .frames = (const void *)frames->data};
    const builder_location id = builder_add_location(script->builder, &location);
    g_array_append_val(script->locations, id);
}

/* stack S L */
static void add_stack(struct script *script)
{
    const builder_stack caller = take_id(script, script->stacks);
    const builder_stack id =
        builder_push(script->builder, caller, take_id(script, script->locations));
    g_array_append_val(script->stacks, id);
}

/* context|merged_counts THREAD S L CALLS (L COST)... */
static void add_counts(struct script *script, uint32_t thread, bool is_merged)
{
    g_autoptr(GArray) costs = g_array_new(false, false, sizeof(struct builder_cost));
    struct builder_counts counts = {thread, take_id(script, script->stacks),
                                    .is_merged = is_merged};
    counts.function = take_id(script, script->locations);
    counts.calls = take_number(script);
    while (has_more(script)) {
        struct builder_cost cost = {.location = take_id(script, script->locations)};
        cost.cost = take_number(script);
        g_array_append_val(costs, cost);
    }
    counts.costs = (const void *)costs->data;
    counts.cost_count = costs->len;
    builder_add_counts(script->builder, &counts);
}

/* merged_stack THREAD S COST, function_total THREAD L COST, thread_total THREAD START END, or
 * interval THREAD KIND LABEL START END */
static void add_event(struct script *script, const char *verb)
{
    struct builder *builder = script->builder;
    const uint32_t thread = (uint32_t)take_number(script);
    if (g_str_equal(verb, "context") || g_str_equal(verb, "merged_counts")) {
        add_counts(script, thread, g_str_equal(verb, "merged_counts"));
    } else if (g_str_equal(verb, "merged_stack")) {
        const builder_stack stack = take_id(script, script->stacks);
        builder_add_merged_stack(builder, thread, stack, take_number(script));
    } else if (g_str_equal(verb, "function_total")) {
        const builder_location function = take_id(script, script->locations);
        builder_add_function_total(builder, thread, function, take_number(script));
    } else if (g_str_equal(verb, "thread_total")) {
        const uint64_t start = take_number(script);
        builder_add_thread_total(builder, thread, start, take_number(script));
    } else {
        struct builder_event event = {builder_intern(builder, take_word(script)), .thread = thread};
        event.text = builder_intern(builder, take_word(script));
        const uint64_t start = take_number(script);
        builder_add_interval(builder, &event, start, take_number(script), false);
    }
}

static void run_line(struct script *script, char *line)
{
    const char *verb = strtok_r(line, " \n", &script->rest);
    if (g_str_equal(verb, "location")) {
        add_location(script);
    } else if (g_str_equal(verb, "stack")) {
        add_stack(script);
    } else if (g_str_equal(verb, "fact")) { /* fact KEY VALUE */
        const char *key = take_word(script);
        builder_describe(script->builder, key, take_word(script));
    } else {
        add_event(script, verb);
    }
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    const struct builder_process process = {argv[2], argv[2], MMREC_EXACT,
                                            .id = (uint32_t)strtoul(argv[3], NULL, 10)};
    g_autoptr(GArray) locations = g_array_new(false, false, sizeof(builder_location));
    g_autoptr(GArray) stacks = g_array_new(false, true, sizeof(builder_stack));
    struct script script = {.locations = locations, .stacks = g_array_set_size(stacks, 1)};
    if (builder_create(&script.builder, argv[1], &process) != 0)
        return 1;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0;)
        run_line(&script, line);
    free(line);
    return builder_close(script.builder) != 0;
}
