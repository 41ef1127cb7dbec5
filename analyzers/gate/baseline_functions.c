/* A line is stored as its distance from the function's first, so that a comment above the function
 * changes nothing in the file. */
#include "analyzers/gate/baseline_functions.h"

#include <inttypes.h>

enum {
    ROOM = 40000,   /* in bytes, for the functions of one benchmark */
    ROW_SLACK = 16, /* of a function's line, for its indentation and its end */
    INDENT = 2,
    /* A function is stored if its self cost or its total is at least this part of the run's total,
     * and likewise a line. */
    SELF_PARTS = 10000,
    TOTAL_PARTS = 5000,
    LINE_PARTS = 50000,
    TOTAL_DISCOUNT = 100, /* against a self cost, where there is no room for all */
};

static const char digits[FINGERPRINT_BASE + 1] = "0123456789abcdefghijklmnopqrstuvwxyz";

/* Reading */

/* "OFFSET:COST", and perhaps ":FINGERPRINT". */
static bool read_line(struct function_cost *function, const char *word)
{
    g_auto(GStrv) parts = g_strsplit(word, ":", 3);
    const unsigned count = function->lines->len;
    guint64 offset, cost, fingerprint = 0;
    if (!parts[0] || !parts[1] ||
        !g_ascii_string_to_unsigned(parts[0], 10, 0, UINT32_MAX - 1, &offset, NULL) ||
        !g_ascii_string_to_unsigned(parts[1], 10, 0, UINT64_MAX, &cost, NULL) ||
        (parts[2] && !g_ascii_string_to_unsigned(parts[2], FINGERPRINT_BASE, 0,
                                                 FINGERPRINT_LIMIT - 1, &fingerprint, NULL)))
        return false;
    const struct line_cost line = {function->first_line + (uint32_t)offset, (uint32_t)fingerprint,
                                   cost};
    if (count && function_cost_line(function, count - 1)->line >= line.line)
        return false;
    g_array_append_val(function->lines, line);
    return true;
}

static bool read_lines(struct function_cost *function, const struct document_place *place,
                       GError **error)
{
    const char *text = "";
    if (document_find(place, "lines") && !document_get_text(place, "lines", &text, error))
        return false;
    function->first_line = 1;
    g_array_set_size(function->lines, 0);
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    for (char **word = words; *word; word++)
        if (!read_line(function, *word))
            return FAIL_AT(place, error,
                           "has \"%s\" in \"lines\", which takes OFFSET:COST by rising offset",
                           *word);
    return true;
}

static bool read_function(struct function_costs *costs, struct document_place *place,
                          GError **error)
{
    static const char *const keys[] = {"name",  "file",    "self",  "total",
                                       "calls", "inlined", "lines", NULL};
    const char *file = NULL;
    if (!document_check_keys(place, keys, error) ||
        !document_get_text(place, "name", &place->name, error) ||
        (document_find(place, "file") && !document_get_text(place, "file", &file, error)))
        return false;
    /* Two files of one name may both have such a function, so each row gets a folder. */
    g_autofree char *path = file ? g_strdup_printf("%u/%s", costs->functions->len, file) : NULL;
    g_autofree char *valid_path = path ? g_utf8_make_valid(path, -1) : NULL;
    g_autofree char *name = g_utf8_make_valid(place->name, -1);
    struct function_cost *function = function_costs_intern(costs, name, valid_path);
    if (!document_get_number(place, "self", &function->self, error))
        return false;
    function->total = function->self;
    return document_get_optional_number(place, "total", &function->total, error) &&
           document_get_optional_number(place, "calls", &function->calls, error) &&
           document_get_optional_flag(place, "inlined", &function->is_inlined, error) &&
           read_lines(function, place, error);
}

static bool read_others(struct function_costs *costs, const struct document_place *program,
                        GError **error)
{
    static const char *const keys[] = {"count", "self", "most", NULL};
    const struct document_place place = {program->path, "\"other_functions\" of", program->name,
                                         document_find(program, "other_functions")};
    return !place.object || (document_check_keys(&place, keys, error) &&
                             document_get_number(&place, "count", &costs->other_count, error) &&
                             document_get_number(&place, "self", &costs->other_self, error) &&
                             document_get_number(&place, "most", &costs->other_most, error));
}

bool baseline_functions_read(struct program *program, const struct document_place *place,
                             GError **error)
{
    json_object *rows;
    if (!document_find(place, "functions"))
        return true;
    if (!document_get(place, "functions", json_type_array, &rows, error))
        return false;
    program->functions = function_costs_create();
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        g_autoptr(json_object) object = document_unfold(json_object_array_get_idx(rows, i));
        struct document_place row = {place->path, "the function", NULL, object};
        if (!read_function(program->functions, &row, error))
            return false;
    }
    return read_others(program->functions, place, error);
}

/* Writing */

static void add_function(struct json_writer *json, const struct function_cost *function,
                         uint64_t whole)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    for (unsigned i = 0; i < function->lines->len; i++) {
        const struct line_cost *line = function_cost_line(function, i);
        if (line->cost < whole / LINE_PARTS)
            continue;
        g_string_append_printf(lines, "%s%" PRIu32 ":%" PRIu64, lines->len ? " " : "",
                               line->line - function->first_line, line->cost);
        if (line->fingerprint)
            g_string_append_printf(lines, ":%c%c", digits[line->fingerprint / FINGERPRINT_BASE],
                                   digits[line->fingerprint % FINGERPRINT_BASE]);
    }
    json_writer_begin(json, NULL, '{');
    json_writer_text(json, "name", function->name);
    if (function->file)
        json_writer_text(json, "file", function_cost_file_name(function));
    json_writer_number(json, "self", function->self);
    if (function->total != function->self)
        json_writer_number(json, "total", function->total);
    json_writer_number(json, "calls", function->calls);
    if (function->is_inlined)
        json_writer_flag(json, "inlined", true);
    if (lines->len)
        json_writer_text(json, "lines", lines->str);
    json_writer_end(json, '}');
}

struct candidate {
    struct function_costs *costs;
    struct function_cost *function;
    uint64_t weight;
};

static int compare_candidates(const void *left_candidate, const void *right_candidate)
{
    const struct candidate *left = left_candidate, *right = right_candidate;
    return left->weight == right->weight  ? strcmp(left->function->name, right->function->name)
           : left->weight > right->weight ? -1
                                          : 1;
}

static GArray *list_candidates(const struct run *run)
{
    GArray *candidates = g_array_new(false, false, sizeof(struct candidate));
    for (unsigned number = 0; number < run->programs->len; number++) {
        struct function_costs *costs = run_program(run, number)->functions;
        for (unsigned i = 0; costs && i < costs->functions->len; i++) {
            struct function_cost *function = function_costs_at(costs, i);
            const struct candidate candidate = {
                costs, function, MAX(function->self, function->total / TOTAL_DISCOUNT)};
            if (function->self && (function->self >= run->total / SELF_PARTS ||
                                   function->total >= run->total / TOTAL_PARTS))
                g_array_append_val(candidates, candidate);
        }
    }
    g_array_sort(candidates, compare_candidates);
    return candidates;
}

GHashTable *baseline_functions_choose(const struct run *run)
{
    GHashTable *chosen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) candidates = list_candidates(run);
    g_autoptr(GString) row = g_string_new(NULL);
    size_t used = 0;
    for (unsigned i = 0; i < candidates->len; i++) {
        const struct candidate *candidate = &g_array_index(candidates, struct candidate, i);
        function_costs_take_fingerprints(candidate->costs, candidate->function);
        add_function(&(struct json_writer){.out = g_string_truncate(row, 0)}, candidate->function,
                     run->total);
        used += row->len + ROW_SLACK;
        if (used > ROOM && i > 0)
            break;
        g_hash_table_add(chosen, candidate->function);
    }
    return chosen;
}

static int compare_names(const void *left_pointer, const void *right_pointer)
{
    const struct function_cost *left = *(const struct function_cost *const *)left_pointer;
    const struct function_cost *right = *(const struct function_cost *const *)right_pointer;
    int order = strcmp(left->name, right->name);
    order = order ? order : strcmp(function_cost_file_name(left), function_cost_file_name(right));
    return order ? order : (left->self < right->self) - (left->self > right->self);
}

void baseline_functions_write(struct json_writer *json, unsigned indent,
                              const struct program *program, GHashTable *chosen)
{
    const struct function_costs *costs = program->functions;
    uint64_t count = costs->other_count, self = costs->other_self, most = costs->other_most;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (unsigned i = 0; i < costs->functions->len; i++) {
        struct function_cost *function = function_costs_at(costs, i);
        if (g_hash_table_contains(chosen, function)) {
            g_ptr_array_add(rows, function);
        } else if (function->self) {
            count++;
            self = sum_or_most(self, function->self);
            most = MAX(most, function->self);
        }
    }
    g_ptr_array_sort(rows, compare_names);
    json_writer_break(json, indent);
    json_writer_begin(json, "functions", '[');
    for (unsigned i = 0; i < rows->len; i++) {
        json_writer_break(json, indent + INDENT);
        add_function(json, rows->pdata[i], program->run->total);
    }
    if (rows->len)
        json_writer_break(json, indent);
    json_writer_end(json, ']');
    if (count == 0)
        return;
    json_writer_break(json, indent);
    json_writer_begin(json, "other_functions", '{');
    json_writer_number(json, "count", count);
    json_writer_number(json, "self", MIN(self, UINT64_MAX - 1));
    json_writer_number(json, "most", most);
    json_writer_end(json, '}');
}
