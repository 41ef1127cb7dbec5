/* Finds which functions grew between two builds of a program, and on which lines and stacks. */
#ifndef ANALYZERS_GROWTH_GROWTH_H
#define ANALYZERS_GROWTH_GROWTH_H

#include "analyzers/growth/function_costs.h"
#include "analyzers/text/table.h"

/* One function in both builds. It points into their costs, which must outlive it. */
struct function_change {
    struct row_look look;
    const char *benchmark; /* the caller's; or NULL */
    const char *program;   /* or NULL */
    const char *name;
    uint64_t before;
    uint64_t after;
    uint64_t calls_before;
    uint64_t calls_after;
    bool is_bound; /* a baseline left the function out, and `before` is the most that it had */
    struct function_costs *old_costs;
    struct function_costs *new_costs;
    const struct function_cost *old; /* NULL if it is new */
    const struct function_cost *new; /* NULL if it is gone */

    /* function_changes_locate() sets the rest. */
    char *file; /* relative to the current folder if it is below that; or NULL */
    uint64_t line;
    char *place;       /* FILE:LINE, or NULL */
    char *stack;       /* "program > main > parse", or NULL */
    GPtrArray *frames; /* the names in `stack`, innermost first */
};

struct line_change {
    struct row_look look;
    const char *function;
    const char *file;
    uint64_t line;        /* 0 if it is gone */
    uint64_t line_before; /* 0 if it is new, or if the costs before do not say */
    uint64_t before;
    uint64_t after;
    char *place;
    char *text; /* or NULL */
};

/* Empty arrays of the two structs, which free what their elements own. */
GArray *function_changes_create(void);
GArray *line_changes_create(void);

/* Appends a change for each function of either side. A side is NULL where the program is missing.
 */
void function_changes_add(GArray *changes, const char *program, struct function_costs *before,
                          struct function_costs *after);
/* Drops the functions whose cost is the same, and puts those that grew most first. The functions
 * that fell follow, and again the largest change leads. */
void function_changes_rank(GArray *changes);

/* Finds the line in which each function grew most, and for the first 20 the stack. */
void function_changes_locate(GArray *changes);
/* Appends each line of a located function that has a cost on either side, in their order. */
void function_change_add_lines(const struct function_change *change, GArray *lines);
/* Appends a line that has no cost on either side, if its text is known. */
void function_change_add_context(const struct function_change *change, uint32_t line,
                                 GArray *lines);
/* The `top` lines that grew most in the located ones of `changes`. The caller frees the array. */
GArray *function_changes_list_grown_lines(const GArray *changes, size_t top);

static inline struct function_change *function_change_at(const GArray *changes, unsigned index)
{
    return &g_array_index(changes, struct function_change, index);
}

/* Of ranked changes, the function that grew most; or NULL if none grew. */
static inline const struct function_change *function_changes_lead(const GArray *changes)
{
    const struct function_change *first = changes->len ? function_change_at(changes, 0) : NULL;
    return first && first->after > first->before ? first : NULL;
}

static inline struct line_change *line_change_at(const GArray *lines, unsigned index)
{
    return &g_array_index(lines, struct line_change, index);
}

static inline uint64_t growth_of(uint64_t before, uint64_t after)
{
    return after - MIN(before, after);
}

#endif
