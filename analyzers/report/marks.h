/* The rows of the timeline, in bounded memory. Once they hold too many marks, time is divided into
 * cells. Marks that are shorter than a cell, and start in the same one, are folded into one:
 *
 *     cells    |         |         |         |
 *     marks     a b  a    [------ c ------] d
 *     folded   [a × 3]    [------ c ------] d
 *
 * The cells double in length as often as it takes. */
#ifndef ANALYZERS_REPORT_MARKS_H
#define ANALYZERS_REPORT_MARKS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum mark_flag {
    MARK_FOLDED = 1,
    MARK_UNFINISHED = 2,
    MARK_ESTIMATED = 4,
    MARK_RESOLVED = 8, /* its profile has been read; see `detail` */
};

struct mark {
    uint64_t start;
    uint64_t end;
    uint64_t count;
    uint64_t cost;
    uint64_t lead; /* of `name` over the others in a fold, by Boyer and Moore's majority vote */
    union {
        uint64_t detail; /* the event's; once its profile is read, the number of its arguments */
        int64_t low;     /* of a value */
    };
    int64_t high;
    uint32_t name; /* a label or a stack */
    uint32_t flags;
};

struct mark_row {
    GArray *marks; /* latest first, once the set is settled */
    bool has_values;
};

struct mark_set {
    GPtrArray *rows;
    unsigned limit;
    size_t count;
    size_t count_to_settle_at;
    uint64_t cell; /* a power of two; 0 while nothing is folded */
    uint64_t first_time;
    uint64_t last_time;
};

void mark_set_init(struct mark_set *set, unsigned limit);
void mark_set_finish(struct mark_set *set);
/* The set owns the row. */
struct mark_row *mark_set_add_row(struct mark_set *set, bool has_values);

/* The rare half of mark_set_add(). */
void mark_set_append(struct mark_set *set, struct mark_row *row, const struct mark *mark);
/* Sorts the rows, and folds them down to the limit if the cells may grow that far. */
void mark_set_settle(struct mark_set *set);
/* Doubles the cells of a settled set. False if few are left. */
bool mark_set_coarsen(struct mark_set *set);

static inline struct mark *mark_at(const struct mark_row *row, unsigned index)
{
    return &g_array_index(row->marks, struct mark, index);
}

static inline bool mark_fold(struct mark *sum, const struct mark *more, uint64_t cell,
                             bool has_values)
{
    if ((sum->start ^ more->start) >= cell || more->end - more->start >= cell ||
        (sum->end - sum->start >= cell && !(sum->flags & MARK_FOLDED)))
        return false;
    sum->start = MIN(sum->start, more->start);
    sum->end = MAX(sum->end, more->end);
    sum->count += more->count;
    sum->flags |= more->flags | MARK_FOLDED;
    if (has_values) { /* whose `cost` is the latest of them */
        sum->low = MIN(sum->low, more->low);
        sum->high = MAX(sum->high, more->high);
        sum->cost = more->end == sum->end ? more->cost : sum->cost;
        return true;
    }
    sum->cost += more->cost;
    const bool is_overtaken = more->lead > sum->lead;
    sum->lead = sum->name == more->name ? sum->lead + more->lead
                : is_overtaken          ? more->lead - sum->lead
                                        : sum->lead - more->lead;
    sum->name = is_overtaken ? more->name : sum->name;
    return true;
}

/* Marks may come in any order, but fold at once only with the row's previous one. */
static inline void mark_set_add(struct mark_set *set, struct mark_row *row, const struct mark *mark)
{
    if (!row->marks->len ||
        !mark_fold(mark_at(row, row->marks->len - 1), mark, set->cell, row->has_values))
        mark_set_append(set, row, mark);
}

#endif
