/* The first pass over a thread's hits: which entries have an exit, and which exits an entry.
 *
 * A call is known by its function and its stack pointer, not by its place in a stack. So calls on
 * the stack of a coroutine or a signal handler are never mistaken for the end of those below. */
#ifndef BPF_CALLS_MATCHING_H
#define BPF_CALLS_MATCHING_H

#include "bpf/sites/probe.h"

struct call_key {
    uint64_t place; /* the stack pointer at entry; for a pair of markers, their depth */
    uintptr_t owner;
};

enum call_fate {
    FATE_OPEN,
    FATE_RETURNS, /* its exit has been seen */
    FATE_GONE     /* it was left without one */
};

/* Shared through g_rc_box, since later hits decide its fate. */
struct matched_call {
    struct call_key key; /* first, so that a table can look a call up by its key */
    enum call_fate fate;
    unsigned losses;
    bool entry_loops;
    bool spans_loss; /* hits were lost, so its exit may be another call's */
};

struct match {
    struct call_key key;
    struct matched_call *opened; /* a new call or instant, not a jump back to the entry; or NULL */
    bool closes;                 /* the hit is the exit of an open call */
    bool is_orphan;              /* the hit is the first of its key, and an exit */
    uint64_t jump_target;        /* of an exit that is no return, or 0 */
};

struct matching;

/* `finds_orphans` takes memory for each key that has had a hit. */
struct matching *matching_create(bool finds_orphans);
void matching_destroy(struct matching *matching);

/* Takes each of the thread's hits in turn. `site` is NULL where a hit has none. The caller releases
 * the result's `opened`. */
struct match matching_add(struct matching *matching, const struct hit *hit,
                          const struct site *site);

/* With `finds_orphans`: whether a function has had a hit at this stack pointer. */
bool matching_has_met(const struct matching *matching, const struct probe *probe, uint64_t place);

#endif
