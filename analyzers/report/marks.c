#include "analyzers/report/marks.h"

enum {
    /* The cells stop growing at so many, or a run of many threads would have no shape left. */
    FEWEST_CELLS = 128,
};

static void free_row(void *row)
{
    g_array_unref(((struct mark_row *)row)->marks);
    g_free(row);
}

void mark_set_init(struct mark_set *set, unsigned limit)
{
    *set = (struct mark_set){g_ptr_array_new_with_free_func(free_row), limit,
                             .count_to_settle_at = 2 * (size_t)limit, .first_time = UINT64_MAX};
}

void mark_set_finish(struct mark_set *set)
{
    g_ptr_array_unref(set->rows);
}

struct mark_row *mark_set_add_row(struct mark_set *set, bool has_values)
{
    struct mark_row *row = g_new(struct mark_row, 1);
    *row = (struct mark_row){g_array_new(false, false, sizeof(struct mark)), has_values};
    g_ptr_array_add(set->rows, row);
    return row;
}

void mark_set_append(struct mark_set *set, struct mark_row *row, const struct mark *mark)
{
    g_array_append_vals(row->marks, mark, 1);
    set->first_time = MIN(set->first_time, mark->start);
    set->last_time = MAX(set->last_time, mark->start);
    if (++set->count >= set->count_to_settle_at)
        mark_set_settle(set);
}

static int compare_marks(const void *left_mark, const void *right_mark)
{
    const struct mark *left = left_mark, *right = right_mark;
    return (left->start < right->start) - (left->start > right->start);
}

/* The walk goes back in time, so most rows are in order already. */
static void sort_row(struct mark_row *row)
{
    for (unsigned i = 1; i < row->marks->len; i++) {
        if (mark_at(row, i - 1)->start < mark_at(row, i)->start) {
            g_array_sort(row->marks, compare_marks);
            return;
        }
    }
}

static void fold_rows(struct mark_set *set)
{
    set->count = 0;
    for (unsigned number = 0; number < set->rows->len; number++) {
        struct mark_row *row = set->rows->pdata[number];
        unsigned kept = MIN(row->marks->len, 1);
        for (unsigned i = 1; i < row->marks->len; i++)
            if (!mark_fold(mark_at(row, kept - 1), mark_at(row, i), set->cell, row->has_values))
                *mark_at(row, kept++) = *mark_at(row, i);
        set->count += g_array_set_size(row->marks, kept)->len;
    }
}

bool mark_set_coarsen(struct mark_set *set)
{
    const uint64_t span = set->last_time - MIN(set->first_time, set->last_time);
    if (set->cell > span / FEWEST_CELLS)
        return false;
    set->cell = set->cell ? 2 * set->cell : 1;
    fold_rows(set);
    return true;
}

void mark_set_settle(struct mark_set *set)
{
    for (unsigned number = 0; number < set->rows->len; number++)
        sort_row(set->rows->pdata[number]);
    fold_rows(set);
    while (set->count > set->limit && mark_set_coarsen(set))
        continue;
    set->count_to_settle_at = 2 * MAX(set->count, set->limit);
}
