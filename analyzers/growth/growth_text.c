#include "analyzers/growth/growth_text.h"

#include "analyzers/text/text.h"

enum cause {
    CAUSE_UNKNOWN,
    CAUSE_NEW,
    CAUSE_MORE_CALLS,
    CAUSE_DEARER_CALLS,
    CAUSE_BOTH,
};

/* A cause that explains less than this share of the growth is not named. */
#define LEAST_SHARE 0.1

static double cost_per_call(const struct function_cost *function)
{
    return (double)function->self / (double)function->calls;
}

static enum cause find_cause(const struct function_change *change)
{
    const struct function_cost *old = change->old, *new = change->new;
    if (!new || change->after <= change->before)
        return CAUSE_UNKNOWN;
    if (!old)
        return CAUSE_NEW;
    if (!old->calls || !new->calls || old->is_inlined != new->is_inlined)
        return CAUSE_UNKNOWN;
    const double share = (double)growth_of(old->calls, new->calls) * cost_per_call(old) /
                         (double)(change->after - change->before);
    return share < LEAST_SHARE       ? CAUSE_DEARER_CALLS
           : share > 1 - LEAST_SHARE ? CAUSE_MORE_CALLS
                                     : CAUSE_BOTH;
}

static bool is_placed_at_its_call(const struct function_change *change)
{
    return change->new && change->new->own_file && change->new->own_file != change->new->file;
}

void text_add_function_growth(GString *out, const struct function_change *change,
                              const struct unit *unit)
{
    text_add(out, change->name);
    if (change->place)
        g_string_append_printf(out, is_placed_at_its_call(change) ? ", called at %s," : " at %s",
                               change->place);
    if (change->old) {
        text_add(out, " went from ");
        text_add_movement(out, change->before, change->after, unit);
        return;
    }
    text_add(out, change->is_bound ? " went from at most " : " is new, with ");
    if (change->is_bound) {
        text_add_cost(out, change->before, unit);
        text_add(out, " to ");
    }
    text_add_cost_and_unit(out, change->after, unit);
}

static void add_calls(GString *out, const struct function_change *change)
{
    if (change->calls_before != change->calls_after) {
        text_add_grouped(out, change->calls_before);
        text_add(out, " to ");
    }
    text_add_count_of(out, change->calls_after, "call");
    text_add(out, change->calls_before == change->calls_after ? ", as before" : "");
}

/* With as many decimals as it takes to tell the two apart. */
static void add_costs_per_call(GString *out, const struct function_change *change,
                               const struct unit *unit)
{
    const double costs[] = {cost_per_call(change->old), cost_per_call(change->new)};
    const double step = costs[1] - costs[0];
    for (size_t i = 0; i < G_N_ELEMENTS(costs); i++) {
        const size_t start = out->len;
        text_add_real(out, step >= 1 ? "%.0f" : step >= 0.01 ? "%.2f" : "%.4f", costs[i]);
        text_group_digits(out, start);
        text_add(out, i ? " " : " to ");
    }
    g_string_append_printf(out, "%s a call", unit->name);
}

void text_add_growth_cause(GString *out, const struct function_change *change,
                           const struct unit *unit)
{
    const struct function_cost *old = change->old, *new = change->new;
    const enum cause cause = find_cause(change);
    g_autoptr(GString) text = g_string_new(NULL);
    if (change->is_bound)
        text_add(text, " The baseline does not list it, so it was small or absent.");
    if (old && new &&strcmp(old->name, new->name) != 0)
        g_string_append_printf(text, " It seems to be the former %s.", old->name);
    if (new &&new->is_inlined)
        g_string_append_printf(text, " It is %sinlined into %s%s.",
                               old && !old->is_inlined ? "now " : "", new->host,
                               cause > CAUSE_NEW ? ", whose calls count here" : "");
    else if (new &&old && old->is_inlined)
        text_add(text, " It is no longer inlined.");
    if (cause == CAUSE_NEW && new->calls && !new->is_inlined) {
        text_add(text, " It has ");
        text_add_count_of(text, new->calls, "call");
        text_add(text, ".");
    } else if (cause > CAUSE_NEW) {
        text_add(text, cause == CAUSE_MORE_CALLS     ? " It is called more often: "
                       : cause == CAUSE_DEARER_CALLS ? " Each call got dearer: "
                                                     : " It is called more often, and each call "
                                                       "got dearer: ");
        if (cause != CAUSE_MORE_CALLS) {
            add_costs_per_call(text, change, unit);
            text_add(text, "; ");
        }
        add_calls(text, change);
        text_add(text, ".");
    }
    text_add(out, text->str + (text->len > 0));
}

void text_add_growth_paragraph(GString *out, const struct function_change *change,
                               const struct unit *unit)
{
    g_autoptr(GString) cause = g_string_new(NULL);
    text_add_growth_cause(cause, change, unit);
    text_add_function_growth(out, change, unit);
    g_string_append_printf(out, ".%s%s", cause->len ? " " : "", cause->str);
    if (change->stack)
        g_string_append_printf(out, " Stack: %s.", change->stack);
}

void function_change_add_json(struct json_writer *json, const char *key,
                              const struct function_change *change)
{
    static const char *const causes[] = {[CAUSE_NEW] = "new",
                                         [CAUSE_MORE_CALLS] = "more-calls",
                                         [CAUSE_DEARER_CALLS] = "dearer-calls",
                                         [CAUSE_BOTH] = "both"};
    if (!change) {
        json_writer_text(json, key, NULL);
        return;
    }
    json_writer_begin(json, key, '{');
    if (change->benchmark)
        json_writer_text(json, "benchmark", change->benchmark);
    json_writer_text(json, "program", change->program);
    json_writer_text(json, "function", change->name);
    json_writer_text(json, "file", change->file);
    json_writer_number(json, "line", change->line);
    json_writer_text(json, "inlined_into", change->new->is_inlined ? change->new->host : NULL);
    json_writer_text(json, "stack", change->stack);
    json_writer_text(json, "cause", causes[find_cause(change)]);
    json_writer_number(json, "before", change->before);
    json_writer_number(json, "after", change->after);
    json_writer_number(json, "calls_before", change->calls_before);
    json_writer_number(json, "calls_after", change->calls_after);
    json_writer_end(json, '}');
}

#define FUNCTION(member) offsetof(struct function_change, member)
#define LINE(member) offsetof(struct line_change, member)

struct table function_changes_lay_out(GArray *changes, const struct unit *unit)
{
    static const struct column columns[] = {
        {"benchmark", "Benchmark", QUANTITY_TEXT, .offset = FUNCTION(benchmark)},
        {"program", "Program", QUANTITY_TEXT, .offset = FUNCTION(program)},
        {"function", "Function", QUANTITY_TEXT, .offset = FUNCTION(name)},
        {NULL, "Where", QUANTITY_TEXT, .offset = FUNCTION(place)},
        {"file", NULL, QUANTITY_TEXT, .offset = FUNCTION(file)},
        {"line", NULL, QUANTITY_COUNT, .offset = FUNCTION(line)},
        {"before", "Before", QUANTITY_COST, .offset = FUNCTION(before), .spare = 2},
        {"after", "Now", QUANTITY_COST, .offset = FUNCTION(after), .spare = 1},
        {"change", "Change", QUANTITY_COST_CHANGE, 0, FUNCTION(after), FUNCTION(before)},
        {"change_percent", "%", QUANTITY_PERCENT_CHANGE, 0, FUNCTION(after), FUNCTION(before)},
        {"calls_before", NULL, QUANTITY_COUNT, .offset = FUNCTION(calls_before)},
        {"calls_after", NULL, QUANTITY_COUNT, .offset = FUNCTION(calls_after)},
        {"stack", NULL, QUANTITY_TEXT, .offset = FUNCTION(stack)},
        {0},
    };
    struct table table = {.key = "functions", .rows = changes, .unit = *unit, .has_looks = true};
    table_add_columns(&table, columns);
    bool has_benchmarks = false, has_programs = false, has_places = false;
    for (unsigned i = 0; i < changes->len; i++) {
        const struct function_change *change = function_change_at(changes, i);
        has_benchmarks |= change->benchmark != NULL;
        has_programs |= g_strcmp0(change->program, function_change_at(changes, 0)->program) != 0;
        has_places |= change->place != NULL;
    }
    if (!has_benchmarks)
        table_remove(&table, "benchmark");
    if (!has_programs)
        table_hide(&table, "program");
    for (size_t i = 0; !has_places && i < table.column_count; i++)
        if (!table.columns[i].key)
            table.columns[i].heading = NULL;
    return table;
}

struct table line_changes_lay_out(GArray *lines, const struct unit *unit)
{
    static const struct column columns[] = {
        {"function", NULL, QUANTITY_TEXT, .offset = LINE(function)},
        {"file", NULL, QUANTITY_TEXT, .offset = LINE(file)},
        {"line", NULL, QUANTITY_COUNT, .offset = LINE(line)},
        {"line_before", NULL, QUANTITY_COUNT, .offset = LINE(line_before)},
        {NULL, "Line", QUANTITY_TEXT, .offset = LINE(place)},
        {"before", "Before", QUANTITY_COST, .offset = LINE(before), .spare = 2},
        {"after", "Now", QUANTITY_COST, .offset = LINE(after), .spare = 1},
        {"change", "Change", QUANTITY_COST_CHANGE, 0, LINE(after), LINE(before)},
        {"text", "Source", QUANTITY_TEXT, .offset = LINE(text)},
        {0},
    };
    struct table table = {.key = "lines", .rows = lines, .unit = *unit, .has_looks = true};
    table_add_columns(&table, columns);
    bool has_text = false;
    for (unsigned i = 0; i < lines->len; i++)
        has_text |= line_change_at(lines, i)->text != NULL;
    if (!has_text)
        table_hide(&table, "text");
    return table;
}
