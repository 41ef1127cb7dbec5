/* The second pass over a thread's hits: nests its calls, and takes the probes' own cost out.
 *
 * The thread's clock stands still for the cost of each trap, so it lags behind the real one.
 * Between the outermost calls it catches up, in an interval of overhead:
 *
 *     real      [ a x  [ b x ]x  ]x  [ c x ]x
 *     events    [ a [ b ] ] [ c ] [ overhead ]
 */
#ifndef BPF_CALLS_CALL_STACK_H
#define BPF_CALLS_CALL_STACK_H

#include "bpf/calls/matching.h"

enum paired_type {
    PAIRED_BEGIN,    /* of an interval; its `text` stays valid until that has ended */
    PAIRED_INTERVAL, /* ends the latest PAIRED_BEGIN that is open */
    PAIRED_ESTIMATE, /* an interval that starts at a sample, and so may overlap earlier ones */
    PAIRED_INSTANT,
    PAIRED_OVERHEAD,
    PAIRED_PROGRESS,  /* the open calls have lasted until `end` */
    PAIRED_CLOCK,     /* at the real time `end`, the thread's clock read `start` */
    PAIRED_THREAD_END /* `text` is its name, or NULL */
};

struct paired_event {
    enum paired_type type;
    const char *kind;
    const char *text; /* valid UTF-8, and only during the visit */
    uint32_t thread;
    uint64_t start, end;
    bool is_unfinished;      /* its end is inferred */
    bool is_labelled_at_end; /* by its return value */
    const char *name;        /* its label, unless a value takes that place; it stays valid */
    uint64_t lag;            /* of the thread's clock: the overhead that has had no interval yet */
};

/* A call of a probed function that a thread's latest sample has on its stack. */
struct sampled_call {
    uint32_t thread;
    const struct probe *probe;
    uint64_t place; /* the stack pointer at its entry */
    uint64_t start; /* of its first sample */
};

struct pairing_setup {
    /* Gets the events of each thread in the order of their ends. */
    void (*take_event)(void *context, const struct paired_event *event);
    /* Appends a struct sampled_call for each one of the image, the outermost first. Or NULL. */
    void (*list_sampled_calls)(void *context, GArray *calls);
    const GArray *results; /* see rules_list_results(); or NULL */
    uint64_t trap_costs[TRAP_KIND_COUNT];
};

struct call_output {
    const struct pairing_setup *setup;
    void *context;
    bool reports_clocks;
};

struct matched_hit {
    struct hit hit;
    const struct site *site; /* or NULL */
    struct match match;
    char *text;     /* of the call that it opens, or the name of the thread that it ends; or NULL */
    char **results; /* or NULL */
    GArray *under_way; /* of struct sampled_call: those that end here and had no entry; or NULL */
    uint64_t arrival;
};

struct call_stack {
    const struct call_output *output;
    uint32_t thread;
    GArray *frames;
    GArray *waits; /* held back until the next hit shows whether a tail callee is probed */
    uint64_t real, now;
    uint64_t before; /* `now` as of the previous hit */
    uint64_t owed;   /* the cost of the latest trap, which comes after its time */
};

void call_stack_init(struct call_stack *stack, uint32_t thread, const struct call_output *output);

/* Whether taking the hit would end a call that may yet return. */
bool call_stack_is_in_doubt(const struct call_stack *stack, const struct matched_hit *matched);
/* May take over the hit's `text` and `opened`. */
void call_stack_take(struct call_stack *stack, struct matched_hit *matched);

/* Gives a PAIRED_PROGRESS, if the thread is inside a call and has had no hit until `real`. */
void call_stack_report_progress(const struct call_stack *stack, uint64_t real);

/* Ends the open calls at the thread's last hit. They are unfinished if that has ROLE_KILLED. */
void call_stack_finish(struct call_stack *stack, const struct matched_hit *last);

#endif
