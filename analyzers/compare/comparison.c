#include "analyzers/compare/comparison.h"

#include "analyzers/text/cost.h"

const char *presence_name(enum presence presence)
{
    static const char *const names[] = {
        [PRESENCE_BOTH] = "both", [PRESENCE_NEW] = "new", [PRESENCE_GONE] = "gone"};
    return names[presence];
}

/* Which of two sorted lists has the next name. NULL stands for a list that has ended. */
static enum presence next_of(const char *before, const char *after)
{
    int order = !before ? 1 : !after ? -1 : strcmp(before, after);
    return order == 0 ? PRESENCE_BOTH : order > 0 ? PRESENCE_NEW : PRESENCE_GONE;
}

static const char *label_at(const GArray *costs, unsigned index)
{
    return index < costs->len ? g_array_index(costs, struct cost, index).label : NULL;
}

static void pair_costs(GArray *changes, const char *program, const GArray *before,
                       const GArray *after)
{
    static const struct cost nothing = {0};
    for (unsigned left = 0, right = 0; left < before->len || right < after->len;) {
        struct change change = {NULL, program,
                                next_of(label_at(before, left), label_at(after, right)), &nothing,
                                &nothing};
        if (change.presence != PRESENCE_NEW)
            change.before = &g_array_index(before, struct cost, left++);
        if (change.presence != PRESENCE_GONE)
            change.after = &g_array_index(after, struct cost, right++);
        change.label = change.presence == PRESENCE_NEW ? change.after->label : change.before->label;
        g_array_append_val(changes, change);
    }
}

static void add_pair(struct comparison *comparison, struct program_pair pair)
{
    g_array_append_val(comparison->programs, pair);
    pair_costs(comparison->changes, pair.title, pair.before->costs, pair.after->costs);
    pair_costs(comparison->artifacts, pair.title, pair.before->artifacts, pair.after->artifacts);
}

static const char *title_at(const struct run *run, unsigned index)
{
    if (index == run->programs->len)
        return NULL;
    const char *title = run_program(run, index)->title;
    return title ? title : "";
}

static void pair_by_title(struct comparison *comparison)
{
    static GArray no_costs;
    static const struct program nothing = {.costs = &no_costs, .artifacts = &no_costs};
    const struct run *before = comparison->before;
    const struct run *after = comparison->after;
    for (unsigned left = 0, right = 0;
         left < before->programs->len || right < after->programs->len;) {
        enum presence presence = next_of(title_at(before, left), title_at(after, right));
        struct program_pair pair = {presence == PRESENCE_NEW ? title_at(after, right)
                                                             : title_at(before, left),
                                    presence, &nothing, &nothing};
        if (presence != PRESENCE_NEW)
            pair.before = run_program(before, left++);
        if (presence != PRESENCE_GONE)
            pair.after = run_program(after, right++);
        add_pair(comparison, pair);
    }
}

static int compare_impact(const void *left_change, const void *right_change, void *unit)
{
    const struct change *left = left_change;
    const struct change *right = right_change;
    uint64_t left_impact = cost_distance(left->before->self, left->after->self, unit);
    uint64_t right_impact = cost_distance(right->before->self, right->after->self, unit);
    if (left_impact != right_impact)
        return left_impact > right_impact ? -1 : 1;
    int order = strcmp(left->label, right->label);
    return order ? order : g_strcmp0(left->program, right->program);
}

bool comparison_init(struct comparison *comparison, const struct run *before,
                     const struct run *after, enum pairing pairing, GError **error)
{
    bool fits_merged = before->is_saved || after->is_saved ||
                       (before->programs->len == 1 && after->programs->len == 1);
    *comparison = (struct comparison){
        .before = before,
        .after = after,
        .is_merged = pairing == PAIR_MERGED || (pairing == PAIR_AS_FITTING && fits_merged),
        .programs = g_array_new(false, false, sizeof(struct program_pair)),
        .changes = g_array_new(false, false, sizeof(struct change)),
        .artifacts = g_array_new(false, false, sizeof(struct change)),
    };
    if (!run_check_units(before, after, error))
        return false;
    if (comparison->is_merged) {
        struct program **merged = comparison->merged;
        merged[0] = run_merge_programs(before);
        merged[1] = run_merge_programs(after);
        add_pair(comparison, (struct program_pair){NULL, PRESENCE_BOTH, merged[0], merged[1]});
    } else {
        pair_by_title(comparison);
    }
    struct unit unit = after->data_quality.unit;
    g_array_sort_with_data(comparison->changes, compare_impact, &unit);
    g_array_sort_with_data(comparison->artifacts, compare_impact, &unit);
    return true;
}

void comparison_finish(struct comparison *comparison)
{
    g_array_unref(comparison->programs);
    g_array_unref(comparison->changes);
    g_array_unref(comparison->artifacts);
    program_free(comparison->merged[0]);
    program_free(comparison->merged[1]);
}
