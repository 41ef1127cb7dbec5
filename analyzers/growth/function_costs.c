#include "analyzers/growth/function_costs.h"

#include "analyzers/annotate/module_file.h"

static guint hash_function(const void *key)
{
    const struct function_cost *function = key;
    return g_direct_hash(function->name) * 31 + g_direct_hash(function->file);
}

static gboolean are_functions_equal(const void *left_key, const void *right_key)
{
    const struct function_cost *left = left_key, *right = right_key;
    return left->name == right->name && left->file == right->file;
}

static void free_function(void *function)
{
    g_array_unref(((struct function_cost *)function)->lines);
    g_free(function);
}

struct function_costs *function_costs_create(void)
{
    struct function_costs *costs = g_rc_box_new0(struct function_costs);
    costs->functions = g_ptr_array_new_with_free_func(free_function);
    costs->by_key = g_hash_table_new(hash_function, are_functions_equal);
    costs->stack_costs = g_array_new(false, true, sizeof(struct stack_cost));
    costs->sources = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)source_file_free);
    costs->modules = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)module_file_close);
    names_init(&costs->names);
    stack_table_init(&costs->stacks);
    return costs;
}

struct function_costs *function_costs_ref(struct function_costs *costs)
{
    return costs ? g_rc_box_acquire(costs) : NULL;
}

static void finish(void *box)
{
    struct function_costs *costs = box;
    g_hash_table_destroy(costs->by_key);
    g_hash_table_destroy(costs->sources);
    g_hash_table_destroy(costs->modules);
    g_ptr_array_unref(costs->functions);
    g_array_unref(costs->stack_costs);
    stack_table_finish(&costs->stacks);
    names_finish(&costs->names);
}

void function_costs_unref(struct function_costs *costs)
{
    if (costs)
        g_rc_box_release_full(costs, finish);
}

const char *function_costs_keep(struct function_costs *costs, const char *text)
{
    return text ? names_text(&costs->names, names_intern(&costs->names, text)) : NULL;
}

struct function_cost *function_costs_intern(struct function_costs *costs, const char *name,
                                            const char *file)
{
    const struct function_cost key = {.name = function_costs_keep(costs, name),
                                      .file = function_costs_keep(costs, file)};
    struct function_cost *function = g_hash_table_lookup(costs->by_key, &key);
    if (!function) {
        function = g_memdup2(&key, sizeof key);
        function->lines = g_array_new(false, false, sizeof(struct line_cost));
        g_ptr_array_add(costs->functions, function);
        g_hash_table_add(costs->by_key, function);
    }
    return function;
}

struct line_cost *function_cost_intern_line(struct function_cost *function, uint32_t line)
{
    unsigned low = 0;
    for (unsigned high = function->lines->len; low < high;) {
        const unsigned middle = low + (high - low) / 2;
        if (function_cost_line(function, middle)->line < line)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == function->lines->len || function_cost_line(function, low)->line != line)
        g_array_insert_vals(function->lines, low, &(struct line_cost){.line = line}, 1);
    return function_cost_line(function, low);
}

const char *function_cost_file_name(const struct function_cost *function)
{
    const char *slash = function->file ? strrchr(function->file, '/') : NULL;
    return slash ? slash + 1 : function->file ? function->file : "";
}

/* 0 if that is unknown. */
static uint64_t find_build_time(struct function_costs *costs, const struct function_cost *function)
{
    struct module_file *module = g_hash_table_lookup(costs->modules, function->module);
    if (!module) {
        module = module_file_open(function->module, function->build_id, costs->recorded_at, NULL);
        g_hash_table_insert(costs->modules, (void *)(uintptr_t)function->module, module);
    }
    return module_file_built_at(module);
}

const char *function_costs_text(struct function_costs *costs, const struct function_cost *function,
                                uint32_t line)
{
    if (!function->file || !function->module || !line)
        return NULL;
    struct source_file *file = g_hash_table_lookup(costs->sources, function->file);
    if (!file) {
        file = source_file_read(function->file);
        g_hash_table_insert(costs->sources, (void *)(uintptr_t)function->file, file);
    }
    if (!file->lines || line > file->lines->len)
        return NULL;
    const uint64_t built_at = find_build_time(costs, function);
    const bool is_stale =
        file->times.changed > costs->recorded_at || (built_at && file->times.modified > built_at);
    return is_stale && !costs->trusts_sources
               ? NULL
               : g_array_index(file->lines, struct numbered_text, line - 1).text;
}

/* Baselines store the result, so this function must not change. Indentation does not count. */
static uint32_t fingerprint_of(const char *text)
{
    uint32_t hash = 0;
    for (; *text; text++)
        if (!g_ascii_isspace(*text))
            hash = (hash * 257 + (uint8_t)*text) % 1000003;
    return 1 + hash % (FINGERPRINT_LIMIT - 1);
}

void function_costs_take_fingerprints(struct function_costs *costs,
                                      const struct function_cost *function)
{
    for (unsigned i = 0; i < function->lines->len; i++) {
        struct line_cost *line = function_cost_line(function, i);
        const char *text = function_costs_text(costs, function, line->line);
        if (text)
            line->fingerprint = fingerprint_of(text);
    }
}
