/* What each function of one program cost, by line and by stack, in the form in which two builds
 * are compared. */
#ifndef ANALYZERS_GROWTH_FUNCTION_COSTS_H
#define ANALYZERS_GROWTH_FUNCTION_COSTS_H

#include "decoder/model/stack_table.h"

enum {
    FINGERPRINT_BASE = 36,
    FINGERPRINT_LIMIT = FINGERPRINT_BASE * FINGERPRINT_BASE
};

struct line_cost {
    uint32_t line;
    uint32_t fingerprint; /* of its text, below FINGERPRINT_LIMIT; 0 if that is unknown */
    uint64_t cost;
};

/* The functions that have one name and one source file. */
struct function_cost {
    const char *name;
    const char *file;    /* or NULL */
    uint32_t first_line; /* no line of `lines` is before it */
    uint64_t self;       /* with the library code that it calls, if its source is the program's */
    uint64_t total;      /* of all functions of this name, with their callees; 0 if not read */
    uint64_t calls;      /* its own, and those of the functions that it is inlined into */
    bool is_inlined;     /* where it costs most */
    GArray *lines;       /* of struct line_cost, by line */

    /* Of the place where it costs most. A baseline has none of these. */
    uint64_t heaviest;
    const char *host; /* the function that it is inlined into */
    const char *module;
    const char *build_id;
    const char *own_file; /* with `own_line`, the innermost frame in the program's own source */
    uint32_t own_line;
};

struct stack_cost {
    const struct function_cost *function; /* of the innermost frame; NULL without a cost */
    uint64_t self;
};

struct function_costs {
    GPtrArray *functions; /* of struct function_cost */
    GHashTable *by_key;
    struct names names;        /* all its text */
    struct stack_table stacks; /* whose frames are `names`; empty for a baseline */
    GArray *stack_costs;       /* of struct stack_cost, by stack */
    uint64_t startup;          /* the C library's, which is in no function here */
    bool has_named_startup;    /* so that `startup` is all of it */
    uint64_t recorded_at;      /* in ns since the epoch; 0 if unknown */
    bool trusts_sources;       /* whatever their modification times */
    GHashTable *sources;
    GHashTable *modules;

    /* The small functions that a baseline adds up. */
    uint64_t other_count;
    uint64_t other_self;
    uint64_t other_most;
};

struct function_costs *function_costs_create(void);
struct function_costs *function_costs_ref(struct function_costs *costs);
void function_costs_unref(struct function_costs *costs);

const char *function_costs_keep(struct function_costs *costs, const char *text);
/* Finds or adds a function. Both texts are valid UTF-8, and `file` may be NULL. */
struct function_cost *function_costs_intern(struct function_costs *costs, const char *name,
                                            const char *file);
/* Finds or adds a line. The pointer lasts until the next call. */
struct line_cost *function_cost_intern_line(struct function_cost *function, uint32_t line);

/* The text of a line, or NULL if the source is missing or may not be what was compiled. */
const char *function_costs_text(struct function_costs *costs, const struct function_cost *function,
                                uint32_t line);
/* Fills in the fingerprints of the function's lines, where their text is known. */
void function_costs_take_fingerprints(struct function_costs *costs,
                                      const struct function_cost *function);

/* The last part of the function's `file`, or "". */
const char *function_cost_file_name(const struct function_cost *function);

static inline struct function_cost *function_costs_at(const struct function_costs *costs,
                                                      unsigned index)
{
    return costs->functions->pdata[index];
}

/* Of the stack's innermost frame. */
static inline const char *function_costs_stack_name(const struct function_costs *costs,
                                                    uint32_t stack)
{
    return names_text(&costs->names, stack_table_frame(&costs->stacks, stack));
}

static inline struct line_cost *function_cost_line(const struct function_cost *function,
                                                   unsigned index)
{
    return &g_array_index(function->lines, struct line_cost, index);
}

#endif
