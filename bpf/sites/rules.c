/* Keeps one selection for each thing that the options can say of a function or a marker. */
#include "bpf/sites/rules.h"

#include "bpf/sites/operands.h"
#include "decoder/base/error.h"
#include "decoder/elf/function_globs.h"

struct capture_rule {
    struct selection *selection;
    struct value_request request;
    bool is_label, is_for_markers;
    uint16_t result; /* the bit of its place among the results, or 0 */
};

struct rules {
    struct selection *named, *broad; /* NULL where there are no such globs */
    struct selection *allowed, *instants, *markers;
    GPtrArray *pair_ends; /* of selections: the first pair's beginning, its end, the second's... */
    GArray *captures;     /* labels first */
    GArray *results;      /* of struct operand */
    bool has_matched;
};

static struct selection *select_one(char *glob)
{
    return selection_create((char *[]){glob, NULL}, NULL);
}

static void add_glob(GPtrArray *globs, const char *glob)
{
    if (!g_ptr_array_find_with_equal_func(globs, glob, g_str_equal, NULL))
        g_ptr_array_add(globs, g_strdup(glob));
}

static bool names_a_marker(const char *glob)
{
    return strchr(glob, ':') && !strstr(glob, "::") && !strstr(glob, "[abi:");
}

static bool add_captures(struct rules *rules, char **texts, bool is_label, GPtrArray *globs,
                         GError **error)
{
    for (; texts && *texts; texts++) {
        const char *equals = strrchr(*texts, '=');
        if (!equals || equals == *texts)
            return FAIL(error, EINVAL,
                        "\"%s\" is not of the form GLOB=VALUE, as parse=arg1:string is", *texts);
        g_autofree char *glob = g_strndup(*texts, (size_t)(equals - *texts));
        struct capture_rule rule = {.is_label = is_label, .is_for_markers = names_a_marker(glob)};
        if (!operands_parse_request(equals + 1, &rule.request, error))
            return false;
        if (!rule.is_for_markers && !rule.request.has_type)
            return FAIL(error, EINVAL,
                        "\"%s\" needs a type; add one such as :int, :long or :string", *texts);
        if (rule.is_for_markers && rule.request.is_result)
            return FAIL(error, EINVAL, "\"%s\" names a marker, which has no return value", *texts);
        if (rules->captures->len == MOST_CAPTURES)
            return FAIL(error, EINVAL, "at most %d values can be read; leave out \"%s\"",
                        MOST_CAPTURES, *texts);
        if (!rule.is_for_markers)
            add_glob(globs, glob);
        if (rule.request.is_result) {
            struct operand result = operands_of_result(), operand;
            operands_resolve(&rule.request, &result, &operand);
            rule.result = (uint16_t)(1U << rules->results->len);
            g_array_append_val(rules->results, operand);
        }
        rule.selection = select_one(glob);
        g_array_append_val(rules->captures, rule);
    }
    return true;
}

static bool add_pairs(struct rules *rules, char **pairs, GError **error)
{
    for (; pairs && *pairs; pairs++) {
        g_auto(GStrv) ends = g_strsplit(*pairs, ",", 0);
        if (g_strv_length(ends) != 2 || !*ends[0] || !*ends[1] || strcmp(ends[0], ends[1]) == 0)
            return FAIL(error, EINVAL, "\"%s\" is not a pair of markers, as gc:start,gc:done is",
                        *pairs);
        g_ptr_array_add(rules->pair_ends, select_one(ends[0]));
        g_ptr_array_add(rules->pair_ends, select_one(ends[1]));
    }
    return true;
}

static struct selection *select_some(GPtrArray *globs, bool are_broad, char **excludes)
{
    g_autoptr(GPtrArray) some = g_ptr_array_new();
    for (guint i = 0; i < globs->len; i++)
        if (g_str_has_prefix(globs->pdata[i], "*") == are_broad)
            g_ptr_array_add(some, globs->pdata[i]);
    g_ptr_array_add(some, NULL);
    return some->len > 1 ? selection_create((char **)some->pdata, excludes) : NULL;
}

struct rules *rules_create(const struct probe_settings *settings, GError **error)
{
    struct rules *rules = g_new0(struct rules, 1);
    rules->pair_ends = g_ptr_array_new_with_free_func((GDestroyNotify)selection_destroy);
    rules->captures = g_array_new(FALSE, FALSE, sizeof(struct capture_rule));
    rules->results = g_array_new(FALSE, FALSE, sizeof(struct operand));
    g_autoptr(GPtrArray) globs = g_ptr_array_new_with_free_func(g_free);
    for (char **glob = settings->includes; glob && *glob; glob++)
        add_glob(globs, *glob);
    for (char **glob = settings->instants; glob && *glob; glob++)
        add_glob(globs, *glob);
    if (!add_captures(rules, settings->labels, true, globs, error) ||
        !add_captures(rules, settings->arguments, false, globs, error) ||
        !add_pairs(rules, settings->marker_pairs, error)) {
        rules_destroy(rules);
        return NULL;
    }
    rules->named = select_some(globs, false, settings->excludes);
    rules->broad = select_some(globs, true, settings->excludes);
    rules->allowed = settings->excludes ? selection_create(NULL, settings->excludes) : NULL;
    rules->instants = settings->instants ? selection_create(settings->instants, NULL) : NULL;
    rules->markers =
        settings->markers ? selection_create(settings->markers, settings->excludes) : NULL;
    return rules;
}

void rules_destroy(struct rules *rules)
{
    if (!rules)
        return;
    selection_destroy(rules->named);
    selection_destroy(rules->broad);
    selection_destroy(rules->allowed);
    selection_destroy(rules->instants);
    selection_destroy(rules->markers);
    g_ptr_array_unref(rules->pair_ends);
    for (guint i = 0; i < rules->captures->len; i++)
        selection_destroy(g_array_index(rules->captures, struct capture_rule, i).selection);
    g_array_unref(rules->captures);
    g_array_unref(rules->results);
    g_free(rules);
}

const char *rules_match_function(struct rules *rules, struct function *function, bool is_runtime)
{
    const char *named = rules->named ? selection_match(rules->named, function) : NULL;
    const char *broad =
        rules->broad && !is_runtime ? selection_match(rules->broad, function) : NULL;
    rules->has_matched |= named || broad;
    return named ? named : broad;
}

bool rules_exclude(struct rules *rules, struct function *function)
{
    return rules->allowed && !selection_match(rules->allowed, function);
}

bool rules_want_instant(struct rules *rules, struct function *function)
{
    return rules->instants && selection_match(rules->instants, function);
}

/* An operand that always fails to load, from address 0. */
static const struct operand unreadable = {
    .base = NO_REGISTER, .index = NO_REGISTER, .loads = 1, .size = 8};

static void add_capture(struct site *site, const struct capture_rule *rule,
                        const struct operand *argument)
{
    if (!site->captures)
        site->captures = g_array_new(FALSE, FALSE, sizeof(struct operand));
    if (site->captures->len == MOST_CAPTURES || (rule->is_label && site->captures_label))
        return;
    struct operand operand;
    if (!argument || !operands_resolve(&rule->request, argument, &operand))
        operand = unreadable;
    g_array_append_val(site->captures, operand);
    site->captures_label |= rule->is_label;
}

const GArray *rules_list_results(const struct rules *rules)
{
    return rules->results;
}

void rules_choose_results(struct rules *rules, struct function *function, bool has_label,
                          struct probe *probe)
{
    for (guint i = 0; i < rules->captures->len; i++) {
        struct capture_rule *rule = &g_array_index(rules->captures, struct capture_rule, i);
        if (!rule->result || !selection_match(rule->selection, function))
            continue;
        if (!rule->is_label)
            probe->results |= rule->result;
        else if (!has_label && !probe->label_result)
            probe->label_result = rule->result;
    }
}

void rules_capture_function(struct rules *rules, struct function *function, struct site *site)
{
    for (guint i = 0; i < rules->captures->len; i++) {
        struct capture_rule *rule = &g_array_index(rules->captures, struct capture_rule, i);
        struct operand argument = operands_of_argument(rule->request.argument);
        if (!rule->is_for_markers && !rule->result && selection_match(rule->selection, function))
            add_capture(site, rule, &argument);
    }
}

static void capture_marker_argument(const struct usdt_marker *marker, const struct binary *binary,
                                    const struct capture_rule *rule, struct site *site)
{
    struct operand argument;
    bool is_known = rule->request.argument < g_strv_length(marker->arguments) &&
                    operands_parse_marker(marker->arguments[rule->request.argument], binary,
                                          marker->address, &argument);
    add_capture(site, rule, is_known ? &argument : NULL);
}

void rules_capture_marker(struct rules *rules, const struct usdt_marker *marker,
                          const struct binary *binary, struct site *site)
{
    for (guint i = 0; i < rules->captures->len; i++) {
        struct capture_rule *rule = &g_array_index(rules->captures, struct capture_rule, i);
        if (rule->is_for_markers && selection_match_symbol(rule->selection, marker->name))
            capture_marker_argument(marker, binary, rule, site);
    }
    if (site->captures)
        return;
    for (unsigned i = 0; marker->arguments[i]; i++)
        capture_marker_argument(marker, binary, &(struct capture_rule){.request.argument = i},
                                site);
}

struct marker_use rules_match_marker(struct rules *rules, const char *name)
{
    bool is_instant = rules->markers && selection_match_symbol(rules->markers, name);
    struct marker_use use = {is_instant ? ROLE_INSTANT : 0, 0};
    for (guint i = 0; i < rules->pair_ends->len && !use.pair; i++)
        if (selection_match_symbol(rules->pair_ends->pdata[i], name))
            use = (struct marker_use){i % 2 ? ROLE_EXIT : ROLE_ENTRY, i / 2 + 1};
    rules->has_matched |= use.roles;
    return use;
}

bool rules_have_matched(const struct rules *rules)
{
    return rules->has_matched;
}

static void explain(const struct selection *selection, const char *noun, GPtrArray *sentences)
{
    g_autofree char **found = selection ? selection_explain_unmatched(selection, noun) : NULL;
    for (char **sentence = found; sentence && *sentence; sentence++)
        g_ptr_array_add(sentences, *sentence);
}

void rules_explain_unmatched(const struct rules *rules, GPtrArray *sentences)
{
    explain(rules->named, "function", sentences);
    explain(rules->broad, "function", sentences);
    explain(rules->markers, "marker", sentences);
    for (guint i = 0; i < rules->pair_ends->len; i++)
        explain(rules->pair_ends->pdata[i], "marker", sentences);
    for (guint i = 0; i < rules->captures->len; i++) {
        const struct capture_rule *rule = &g_array_index(rules->captures, struct capture_rule, i);
        if (rule->is_for_markers)
            explain(rule->selection, "marker that --marker or --marker-pair chose", sentences);
    }
}
