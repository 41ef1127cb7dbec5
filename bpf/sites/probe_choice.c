/* Chooses by the user's globs or by a saved list. */
#include "bpf/sites/probe_choice.h"

#include "bpf/sites/sites.h"
#include "decoder/demangle/demangle.h"

struct pick {
    char *label;       /* NULL if the function is not chosen */
    bool is_from_glob; /* so it is worth a probe on its tail callees' returns too */
};

bool probe_choice_init(struct probe_choice *choice, const struct probe_settings *settings,
                       GError **error)
{
    *choice = (struct probe_choice){.settings = settings,
                                    .rules = rules_create(settings, error),
                                    .is_learned = probe_settings_name_nothing(settings)};
    if (choice->rules && settings->function_list)
        choice->list = function_list_read(settings->function_list, error);
    return choice->rules && (choice->list || !settings->function_list);
}

void probe_choice_finish(struct probe_choice *choice)
{
    rules_destroy(choice->rules);
    function_list_free(choice->list);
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
    for (size_t i = 0; choice->list && i < functions->count; i++) {
        struct function *function = &functions->items[i];
        is_wanted[i] = function_list_has(choice->list, function->symbol, file) &&
                       !rules_exclude(choice->rules, function);
        choice->has_listed |= is_wanted[i];
    }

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
    rules_choose_results(choice->rules, function, values.captures_label, probe);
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

static struct site_search start_search(const struct probe_choice *choice,
                                       const struct binary *binary,
                                       const struct functions *functions, GHashTable *timed)
{
    return (struct site_search){
        .binary = binary,
        .functions = functions,
        .unwind_table = unwind_table_find(binary),
        .text = binary_section(binary, ".text"),
        .timed = timed,
        .uses_uretprobes = choice->settings->uses_uretprobes,
    };
}

struct probe *probe_choice_make_learned(struct probe_choice *choice, const struct binary *binary,
                                        const struct functions *functions,
                                        struct function *function)
{
    if (rules_exclude(choice->rules, function))
        return NULL;
    g_autoptr(GHashTable) timed = g_hash_table_new(NULL, NULL);
    g_hash_table_add(timed, function);
    struct site_search search = start_search(choice, binary, functions, timed);
    g_autofree char *label = g_strdup(function_name(function));
    return make_function_probe(choice, &search, function, &(struct pick){label, false});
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
    struct site_search search = start_search(choice, binary, functions, timed);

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

bool probe_choice_has_matched(const struct probe_choice *choice)
{
    return choice->has_listed || rules_have_matched(choice->rules);
}

void probe_choice_explain_unmatched(const struct probe_choice *choice, GPtrArray *sentences)
{
    rules_explain_unmatched(choice->rules, sentences);
    char *unused = choice->list ? function_list_explain_unused(choice->list) : NULL;
    if (unused)
        g_ptr_array_add(sentences, unused);
}
