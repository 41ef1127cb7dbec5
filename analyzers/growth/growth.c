#include "analyzers/growth/growth.h"

#include <inttypes.h>

#include "analyzers/growth/grown_stack.h"
#include "analyzers/growth/line_matching.h"
#include "analyzers/text/text.h"

enum {
    RENAME_LIMIT = 64, /* the dearest new functions, which may be old ones under another name */
    STACK_LIMIT = 20,  /* each takes a pass over all of the program's stacks */
    STACK_FRAME_LIMIT = 12,
};

static void clear_function_change(void *element)
{
    struct function_change *change = element;
    g_free(change->file);
    g_free(change->place);
    g_free(change->stack);
    g_clear_pointer(&change->frames, g_ptr_array_unref);
}

static void clear_line_change(void *element)
{
    struct line_change *line = element;
    g_free(line->place);
    g_free(line->text);
}

GArray *function_changes_create(void)
{
    GArray *changes = g_array_new(false, false, sizeof(struct function_change));
    g_array_set_clear_func(changes, clear_function_change);
    return changes;
}

GArray *line_changes_create(void)
{
    GArray *lines = g_array_new(false, false, sizeof(struct line_change));
    g_array_set_clear_func(lines, clear_line_change);
    return lines;
}

static struct row_look look_of(uint64_t before, uint64_t after, const char *novelty)
{
    return (struct row_look){.style = after > before   ? STYLE_RED
                                      : after < before ? STYLE_GREEN
                                                       : STYLE_PLAIN,
                             .novelty = novelty};
}

/* Pairing functions */

struct pairing {
    GArray *changes;
    struct function_change like;
    GPtrArray *old; /* the functions that have no partner yet, dearest first */
    GPtrArray *new;
};

static void add_change(const struct pairing *pairing, const struct function_cost *old,
                       const struct function_cost *new)
{
    struct function_change change = pairing->like;
    change.old = old;
    change.new = new;
    change.name = new ? new->name : old->name;
    change.after = new ? new->self : 0;
    change.calls_after = new ? new->calls : 0;
    change.calls_before = old ? old->calls : 0;
    change.is_bound = !old && change.old_costs && change.old_costs->other_most;
    change.before = old               ? old->self
                    : change.is_bound ? MIN(change.after, change.old_costs->other_most)
                                      : 0;
    change.look = look_of(change.before, change.after, !old ? "new" : !new ? "gone" : NULL);
    g_array_append_val(pairing->changes, change);
}

static int compare_dearest_first(const void *left, const void *right)
{
    const uint64_t first = (*(const struct function_cost *const *)left)->self;
    const uint64_t second = (*(const struct function_cost *const *)right)->self;
    return (first < second) - (first > second);
}

static GPtrArray *list_functions(const struct function_costs *costs)
{
    GPtrArray *functions = g_ptr_array_new();
    if (costs)
        g_ptr_array_extend(functions, costs->functions, NULL, NULL);
    g_ptr_array_sort(functions, compare_dearest_first);
    return functions;
}

static char *make_key(const struct function_cost *function, bool has_file)
{
    return g_strconcat(has_file ? function_cost_file_name(function) : "", "/", function->name,
                       NULL);
}

/* Two checkouts differ in their folders, so only a file's name counts. Functions that are paired
 * become NULL in the lists. */
static void pair_by_name(struct pairing *pairing, bool has_file)
{
    g_autoptr(GHashTable) waiting =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_queue_free);
    for (unsigned i = 0; i < pairing->old->len; i++) {
        if (!pairing->old->pdata[i])
            continue;
        g_autofree char *key = make_key(pairing->old->pdata[i], has_file);
        if (!g_hash_table_contains(waiting, key))
            g_hash_table_insert(waiting, g_strdup(key), g_queue_new());
        g_queue_push_tail(g_hash_table_lookup(waiting, key), &pairing->old->pdata[i]);
    }
    for (unsigned i = 0; i < pairing->new->len; i++) {
        void **new = &pairing->new->pdata[i];
        g_autofree char *key = *new ? make_key(*new, has_file) : NULL;
        GQueue *queue = key ? g_hash_table_lookup(waiting, key) : NULL;
        void **old = queue ? g_queue_pop_head(queue) : NULL;
        if (old)
            add_change(pairing, g_steal_pointer(old), g_steal_pointer(new));
    }
}

/* The gone function of the same file, with as many calls, whose cost is nearest; or NULL. */
static void **find_former_self(const struct pairing *pairing, const struct function_cost *new)
{
    void **best = NULL;
    uint64_t nearest = new->self / 2;
    for (unsigned i = 0; new->calls &&i < pairing->old->len; i++) {
        const struct function_cost *old = pairing->old->pdata[i];
        if (!old || old->calls != new->calls ||
            strcmp(function_cost_file_name(old), function_cost_file_name(new)) != 0)
            continue;
        const uint64_t distance = MAX(old->self, new->self) - MIN(old->self, new->self);
        if (distance < nearest) {
            nearest = distance;
            best = &pairing->old->pdata[i];
        }
    }
    return best;
}

void function_changes_add(GArray *changes, const char *program, struct function_costs *before,
                          struct function_costs *after)
{
    g_autoptr(GPtrArray) old = list_functions(before);
    g_autoptr(GPtrArray) new = list_functions(after);
    struct pairing pairing = {
        changes, {.program = program, .old_costs = before, .new_costs = after}, old, new};
    pair_by_name(&pairing, true);
    pair_by_name(&pairing, false);
    for (unsigned i = 0, tried = 0; i < new->len; i++) {
        if (!new->pdata[i])
            continue;
        void **former = tried++ < RENAME_LIMIT ? find_former_self(&pairing, new->pdata[i]) : NULL;
        add_change(&pairing, former ? g_steal_pointer(former) : NULL, new->pdata[i]);
    }
    for (unsigned i = 0; i < old->len; i++)
        if (old->pdata[i])
            add_change(&pairing, old->pdata[i], NULL);
}

static int compare_growth(const void *left_change, const void *right_change)
{
    const struct function_change *left = left_change, *right = right_change;
    uint64_t first = growth_of(left->before, left->after);
    uint64_t second = growth_of(right->before, right->after);
    if (first == 0 && second == 0) {
        first = left->before - left->after;
        second = right->before - right->after;
    }
    return first == second ? strcmp(left->name, right->name) : first > second ? -1 : 1;
}

void function_changes_rank(GArray *changes)
{
    g_array_sort(changes, compare_growth);
    unsigned changed = changes->len;
    while (changed && function_change_at(changes, changed - 1)->before ==
                          function_change_at(changes, changed - 1)->after)
        changed--;
    g_array_set_size(changes, changed);
}

/* Lines */

static GArray *match_lines(const struct function_change *change)
{
    static GArray no_lines;
    static const struct function_cost nothing = {.lines = &no_lines};
    if (change->old)
        function_costs_take_fingerprints(change->old_costs, change->old);
    if (change->new)
        function_costs_take_fingerprints(change->new_costs, change->new);
    return lines_match(change->old ? change->old : &nothing, change->new ? change->new : &nothing);
}

static char *shorten_path(const char *path)
{
    if (!g_path_is_absolute(path))
        return g_strdup(path);
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    g_autofree char *named = g_get_current_dir();
    g_autofree char *real = realpath(named, NULL);
    const char *const folders[] = {named, real};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        if (folders[i] && g_str_has_prefix(whole, folders[i]) && whole[strlen(folders[i])] == '/')
            return g_strdup(whole + strlen(folders[i]) + 1);
    return g_steal_pointer(&whole);
}

static void locate_line(struct function_change *change)
{
    const struct function_cost *function = change->new;
    const char *file = function->file;
    if (function->own_file && function->own_file != file) {
        file = function->own_file;
        change->line = function->own_line;
    } else {
        g_autoptr(GArray) pairs = match_lines(change);
        uint64_t most = 0;
        change->line = function->first_line;
        for (unsigned i = 0; i < pairs->len; i++) {
            const struct line_pair *pair = &g_array_index(pairs, struct line_pair, i);
            const uint64_t growth = growth_of(pair->before.cost, pair->after.cost);
            if (growth > most && change->after > change->before) {
                most = growth;
                change->line = pair->after.line;
            }
        }
    }
    if (file && change->line) {
        change->file = shorten_path(file);
        change->place = g_strdup_printf("%s:%" PRIu64, change->file, change->line);
    }
}

static char *copy_text(const struct function_change *change, const struct line_pair *pair)
{
    const char *text = pair->after.line
                           ? function_costs_text(change->new_costs, change->new, pair->after.line)
                           : function_costs_text(change->old_costs, change->old, pair->before.line);
    g_auto(GStrv) pieces = g_strsplit(text ? text : "", "\t", -1);
    return text ? g_strjoinv("    ", pieces) : NULL;
}

static void add_line(const struct function_change *change, const struct line_pair *pair,
                     GArray *lines)
{
    const struct function_cost *function = change->new ? change->new : change->old;
    g_autofree char *file = shorten_path(function->file ? function->file : "");
    const bool is_recorded = change->old && change->old->module;
    struct line_change line = {
        .look = look_of(pair->before.cost, pair->after.cost, NULL),
        .function = change->name,
        .file = function->file,
        .line = pair->after.line,
        .line_before = is_recorded ? pair->before.line : 0,
        .before = pair->before.cost,
        .after = pair->after.cost,
        .place = pair->after.line ? g_strdup_printf("%s:%" PRIu32, file, pair->after.line)
                                  : g_strdup(file),
        .text = copy_text(change, pair),
    };
    if (line.before != line.after)
        line.look.novelty = !line.before ? "new" : !line.after ? "gone" : NULL;
    g_array_append_val(lines, line);
}

void function_change_add_lines(const struct function_change *change, GArray *lines)
{
    g_autoptr(GArray) pairs = match_lines(change);
    for (unsigned i = 0; i < pairs->len; i++)
        add_line(change, &g_array_index(pairs, struct line_pair, i), lines);
}

void function_change_add_context(const struct function_change *change, uint32_t line, GArray *lines)
{
    if (change->new &&function_costs_text(change->new_costs, change->new, line))
        add_line(change, &(struct line_pair){.after.line = line}, lines);
}

static int compare_line_growth(const void *left_line, const void *right_line)
{
    const struct line_change *left = left_line, *right = right_line;
    const uint64_t first = growth_of(left->before, left->after);
    const uint64_t second = growth_of(right->before, right->after);
    return (first < second) - (first > second);
}

GArray *function_changes_list_grown_lines(const GArray *changes, size_t top)
{
    GArray *lines = line_changes_create();
    for (unsigned i = 0; i < changes->len; i++) {
        const struct function_change *change = function_change_at(changes, i);
        if (change->place && change->after > change->before)
            function_change_add_lines(change, lines);
    }
    g_array_sort(lines, compare_line_growth);
    unsigned kept = 0;
    for (; kept < MIN(top, lines->len); kept++) {
        struct line_change *line = line_change_at(lines, kept);
        if (line->after <= line->before)
            break;
        if (line->text)
            g_strstrip(line->text);
    }
    return g_array_set_size(lines, kept);
}

/* Stacks */

static void locate_stack(struct function_change *change)
{
    const struct function_costs *costs = change->new_costs;
    for (uint32_t stack = grown_stack_find(change); stack != NO_STACK;
         stack = stack_table_parent(&costs->stacks, stack))
        g_ptr_array_add(change->frames, (void *)(uintptr_t)function_costs_stack_name(costs, stack));
    if (change->frames->len == 0)
        return;
    GString *text = g_string_new(change->frames->len > STACK_FRAME_LIMIT ? "…" : change->program);
    for (unsigned i = MIN(change->frames->len, STACK_FRAME_LIMIT); i-- > 0;) {
        text_add(text, text->len ? " > " : "");
        text_add(text, change->frames->pdata[i]);
    }
    change->stack = g_string_free(text, false);
}

void function_changes_locate(GArray *changes)
{
    for (unsigned i = 0; i < changes->len; i++) {
        struct function_change *change = function_change_at(changes, i);
        if (!change->new)
            continue;
        change->frames = g_ptr_array_new();
        locate_line(change);
        if (change->after > change->before && i < STACK_LIMIT)
            locate_stack(change);
    }
}
