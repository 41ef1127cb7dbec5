/* Chooses by the user's globs, by a saved list, or else by size: large functions tend to be the
 * ones that are called seldom and say much. */
#include "bpf/sites/probe_choice.h"

#include "bpf/sites/sites.h"
#include "decoder/demangle/demangle.h"

/* Every sizeable function is chosen, and then smaller ones until there are enough. */
enum {
    SMALLEST = 16,
    ENOUGH = 1000,
    MOST = 12000
};

struct pick {
    char *label;       /* NULL if the function is not chosen */
    bool is_from_glob; /* so it is worth a probe on its tail callees' returns too */
};

bool probe_choice_init(struct probe_choice *choice, const struct probe_settings *settings,
                       GError **error)
{
    *choice = (struct probe_choice){.settings = settings,
                                    .rules = rules_create(settings, error),
                                    .is_automatic = probe_settings_are_automatic(settings)};
    if (choice->rules && settings->function_list)
        choice->list = function_list_read(settings->function_list, error);
    return choice->rules && (choice->list || !settings->function_list);
}

void probe_choice_finish(struct probe_choice *choice)
{
    rules_destroy(choice->rules);
    function_list_free(choice->list);
}

static int compare_sizes(const void *left, const void *right)
{
    uint64_t first = *(const uint64_t *)left, second = *(const uint64_t *)right;
    return (first < second) - (first > second);
}

static uint64_t find_smallest_size(const struct functions *functions)
{
    if (functions->count <= ENOUGH)
        return SMALLEST;
    g_autoptr(GArray) sizes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (size_t i = 0; i < functions->count; i++)
        g_array_append_val(sizes, functions->items[i].code.size);
    g_array_sort(sizes, compare_sizes);
    uint64_t size = g_array_index(sizes, uint64_t, ENOUGH);
    size = CLAMP(size, SMALLEST, SIZEABLE);
    return sizes->len > MOST ? MAX(size, g_array_index(sizes, uint64_t, MOST) + 1) : size;
}

/* No label may stand for only some of the calls that it seems to. So the automatic choice takes
 * all the functions of a name, or none. */
static void want_namesakes(struct probe_choice *choice, struct functions *functions,
                           bool *is_wanted)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < functions->count; i++)
        if (is_wanted[i] && function_name(&functions->items[i]))
            g_hash_table_add(names, functions->items[i].name);
    for (size_t i = 0; i < functions->count; i++) {
        struct function *function = &functions->items[i];
        is_wanted[i] = g_hash_table_contains(names, function_name(function)) &&
                       !rules_exclude(choice->rules, function);
    }
}

/* Where a list or an exclusion leaves out some overloads, the others are labelled with their
 * parameters. Functions whose labels are still the same are chosen together. */
static void label_wanted(struct functions *functions, const bool *is_wanted, struct pick *picks)
{
    g_autoptr(GHashTable) is_partial = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) labels = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < functions->count; i++)
        if (is_wanted[i] && function_name(&functions->items[i]))
            g_hash_table_insert(is_partial, functions->items[i].name, NULL);
    if (!g_hash_table_size(is_partial))
        return;
    for (size_t i = 0; i < functions->count; i++)
        if (!is_wanted[i] && g_hash_table_contains(is_partial, function_name(&functions->items[i])))
            g_hash_table_insert(is_partial, functions->items[i].name, GINT_TO_POINTER(true));
    for (size_t i = 0; i < functions->count; i++) {
        struct function *function = &functions->items[i];
        if (g_hash_table_lookup(is_partial, function->name))
            picks[i].label = demangle(function->symbol, DEMANGLE_SIGNATURE);
        else if (is_wanted[i])
            picks[i].label = g_strdup(function->name);
        if (is_wanted[i])
            g_hash_table_add(labels, picks[i].label);
    }
    for (size_t i = 0; i < functions->count; i++)
        if (picks[i].label && !g_hash_table_contains(labels, picks[i].label))
            g_clear_pointer(&picks[i].label, g_free);
}

static void pick_functions(struct probe_choice *choice, const struct binary *binary,
                           struct functions *functions, bool is_runtime, struct pick *picks)
{
    g_autofree char *file = g_path_get_basename(binary->path);
    bool *is_wanted = g_new0(bool, functions->count + 1);
    uint64_t smallest = choice->is_automatic ? find_smallest_size(functions) : 0;
    for (size_t i = 0; i < functions->count; i++) {
        struct function *function = &functions->items[i];
        if (choice->is_automatic)
            is_wanted[i] =
                (function->code.size >= smallest || strcmp(function->symbol, "main") == 0) &&
                !function->is_ifunc && function->code.address != binary->header.e_entry;
        else
            is_wanted[i] = choice->list && function_list_has(choice->list, function->symbol, file);
        is_wanted[i] = is_wanted[i] && !rules_exclude(choice->rules, function);
    }
    if (choice->is_automatic)
        want_namesakes(choice, functions, is_wanted);
    label_wanted(functions, is_wanted, picks);
    g_free(is_wanted);
    for (size_t i = 0; i < functions->count; i++) {
        const char *label = rules_match_function(choice->rules, &functions->items[i], is_runtime);
        if (label) {
            g_free(picks[i].label);
            picks[i] = (struct pick){g_strdup(label), true};
        }
    }
}

static struct probe *make_function_probe(struct probe_choice *choice, struct site_search *search,
                                         struct function *function, const struct pick *pick)
{
    struct probe *probe = probe_create(PROBE_FUNCTION, pick->label, function->code.address);
    probe->symbol = g_strdup(function->symbol);
    struct site values = {0};
    rules_capture_function(choice->rules, function, &values);
    bool is_timed = g_hash_table_contains(search->timed, function);
    search->follows_tail_calls = pick->is_from_glob && is_timed;
    struct site *entry =
        sites_find(search, function,
                   (is_timed ? 0 : SITES_INSTANT) | (values.captures ? SITES_ARGUMENTS : 0), probe);
    if (entry) {
        entry->captures = values.captures;
        entry->captures_label = values.captures_label;
    } else if (values.captures) {
        g_array_unref(values.captures);
    }
    return probe;
}

static void add_functions(struct probe_choice *choice, const struct binary *binary, bool is_runtime,
                          GPtrArray *probes)
{
    struct functions *functions = functions_read(binary);
    struct pick *picks = g_new0(struct pick, functions->count + 1);
    pick_functions(choice, binary, functions, is_runtime, picks);
    g_autoptr(GHashTable) timed = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < functions->count; i++)
        if (picks[i].label && !rules_want_instant(choice->rules, &functions->items[i]))
            g_hash_table_add(timed, &functions->items[i]);
    struct site_search search = {
        .binary = binary,
        .functions = functions,
        .unwind_table = unwind_table_find(binary),
        .text = binary_section(binary, ".text"),
        .timed = timed,
        .uses_uretprobes = choice->settings->uses_uretprobes,
    };
    for (size_t i = 0; i < functions->count; i++) {
        if (picks[i].label)
            g_ptr_array_add(probes,
                            make_function_probe(choice, &search, &functions->items[i], &picks[i]));
        g_free(picks[i].label);
    }
    g_free(picks);
    functions_free(functions);
}

static void add_markers(struct probe_choice *choice, const struct binary *binary, GPtrArray *probes)
{
    g_autoptr(GArray) markers = usdt_read_markers(binary);
    for (guint i = 0; i < markers->len; i++) {
        const struct usdt_marker *marker = &g_array_index(markers, struct usdt_marker, i);
        struct marker_use use = rules_match_marker(choice->rules, marker->name);
        if (!use.roles)
            continue;
        struct probe *probe = probe_create(PROBE_MARKER, marker->name, marker->address);
        probe->pair = use.pair;
        struct site *site = probe_add_site(probe, marker->address);
        site->roles = use.roles;
        site->semaphore = marker->semaphore;
        if (use.roles != ROLE_EXIT)
            rules_capture_marker(choice->rules, marker, binary, site);
        g_ptr_array_add(probes, probe);
    }
}

GPtrArray *probe_choice_make_probes(struct probe_choice *choice, const struct binary *binary,
                                    bool is_runtime)
{
    GPtrArray *probes = g_ptr_array_new_with_free_func((GDestroyNotify)probe_destroy);
    add_functions(choice, binary, is_runtime, probes);
    add_markers(choice, binary, probes);
    return probes;
}

void probe_choice_explain_unmatched(const struct probe_choice *choice, GPtrArray *sentences)
{
    rules_explain_unmatched(choice->rules, sentences);
    char *unused = choice->list ? function_list_explain_unused(choice->list) : NULL;
    if (unused)
        g_ptr_array_add(sentences, unused);
}
