/* One run, in the form in which runs are compared: what each label cost in each program. It comes
 * from a profile, from a folder of them, or from a saved JSON summary. */
#ifndef ANALYZERS_COMPARE_RUN_H
#define ANALYZERS_COMPARE_RUN_H

#include "analyzers/compare/conditions.h"
#include "analyzers/growth/function_costs.h"
#include "analyzers/summary/summary.h"

/* What only some inputs tell of a label. */
struct cost_details {
    const char *mangled;                 /* or NULL */
    uint64_t extras[EXTRA_COLUMN_LIMIT]; /* numbered like extra_columns */
};

struct cost {
    const char *label;
    uint64_t count;
    uint64_t self;
    uint64_t total;
    uint64_t noise;     /* of `self`, where this stands for several runs */
    uint64_t shortfall; /* likewise: by how much the cheapest of them is below `self` */
    const struct cost_details *details; /* or NULL */
    bool is_function; /* not an interval, but a function that has a limit; `self` is its total */
};

static inline const char *cost_mangled(const struct cost *cost)
{
    return cost->details ? cost->details->mangled : NULL;
}

static inline uint64_t cost_extra(const struct cost *cost, size_t column)
{
    return cost->details ? cost->details->extras[column] : 0;
}

/* All the processes of a run that have one title. */
struct program {
    struct run *run;   /* NULL in a sum of programs */
    const char *title; /* NULL where a saved summary does not tell */
    unsigned processes;
    uint64_t total;                   /* the self costs, and the gaps between intervals */
    uint64_t noise;                   /* of the total, where this stands for several runs */
    uint64_t shortfall;               /* as in struct cost */
    bool has_intervals;               /* other than the one that stands for a whole thread */
    struct function_costs *functions; /* or NULL; see run_read_functions() */
    GArray *costs;                    /* of struct cost, by label */
    GArray *artifacts;                /* likewise, with the size as `self` */
    GPtrArray *details;               /* the struct cost_details that `costs` point to */
    struct inputs *inputs;            /* its profiles, to read again; NULL if it has none */
};

/* What a counted program read that can differ from run to run. */
enum unpinned_input {
    UNPINNED_CLOCKS = 1 << 0,
    UNPINNED_RANDOM = 1 << 1,
    UNPINNED_THREADS = 1 << 2,
};

/* How a counted command was started. docs/file-format.md has both figures. */
struct run_start {
    uint64_t path_bytes; /* 0 if the run does not tell */
    uint64_t variables;
};

/* A run must not move in memory. */
struct run {
    const char *name;
    struct data_quality data_quality;
    enum cost_source source;
    bool is_saved;      /* a summary, which has no stacks */
    bool is_measuremes; /* totals count recursion twice, as measureme's do */
    bool has_counts;    /* exact ones, by function */
    uint64_t total;
    uint64_t noise;      /* of the total, where this stands for several runs */
    uint64_t shortfall;  /* as in struct cost */
    GPtrArray *programs; /* of struct program, by title */
    const char *conditions[CONDITION_COUNT];
    const char *mixed_condition; /* the key of a condition in which the profiles differ, or NULL */
    const char *failure;         /* how the recorded command failed, as "exited with 1"; or NULL */
    GPtrArray *warnings;

    struct run_start start;
    /* run_read_functions() sets these two. */
    unsigned unpinned_inputs;
    const char *processes; /* all that it started, as "cc (3 times), make" */

    struct inputs inputs; /* all its profiles */
    GStringChunk *texts;
};

/* Makes an empty run, which needs run_finish() whatever happens to it. */
void run_init(struct run *run, const char *name);
void run_finish(struct run *run);

/* Fills an empty run from what its name stands for: a profile, a folder of them, a summary that
 * mmprof or measureme saved as JSON, or "-". The threads and costs that were chosen on
 * run->inputs hold for its profiles. */
bool run_read(struct run *run, GError **error);

/* To fill a run without run_read(): add programs and their costs, in any order, and then call
 * run_close(). The labels must outlive the run: see run_keep(). */
struct program *run_add_program(struct run *run, const char *title);
void program_add_summary(struct program *program, const struct summary *summary);
/* A copy that lives as long as the program; or NULL, if the details are empty. */
const struct cost_details *program_keep_details(struct program *program,
                                                const struct cost_details *details);
bool run_close(struct run *run, GError **error);
/* Restores the order of a closed run's program that got more costs. */
void program_sort_costs(struct program *program);
/* Takes a program out of a closed run and out of its total. */
void run_remove_program(struct run *run, unsigned index);

void program_close_inputs(struct program *program);

/* A copy of text, made valid UTF-8, that lives as long as the run. */
const char *run_keep(struct run *run, const char *text);

/* All of a closed run's programs added up by label. The caller frees it, before the run. */
struct program *run_merge_programs(const struct run *run);
void program_free(struct program *program);

static inline struct program *run_program(const struct run *run, unsigned index)
{
    return g_ptr_array_index(run->programs, index);
}

/* Finds a program in a closed run, or returns NULL. */
struct program *run_find_program(const struct run *run, const char *title);
/* Gives a program the title that it has in `earlier`, where the two differ only in cargo's hash and
 * no other program could be meant. All programs must have titles. */
void run_adopt_titles(struct run *run, const struct run *earlier);

/* Likewise, a cost. */
const struct cost *program_find_cost(const struct program *program, const char *label);

/* The checks fail with ERROR_NOT_COMPARABLE unless both sides count the same thing, in the same
 * way. */
bool sources_check(const char *first_name, enum cost_source first, const char *second_name,
                   enum cost_source second, GError **error);
bool units_check(const char *first_name, const struct unit *first, const char *second_name,
                 const struct unit *second, GError **error);
bool run_check_units(const struct run *first, const struct run *second, GError **error);

#endif
