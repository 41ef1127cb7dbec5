/* The first pass over an image's hits: which entries have an exit, and which exits an entry.
 *
 * A call is known by its function and its stack pointer, not by its place in a stack. So calls on
 * the stack of a coroutine or a signal handler are never mistaken for the end of those below. */
#ifndef BPF_MATCHING_H
#define BPF_MATCHING_H

#include "bpf/hit_spool.h"
#include "bpf/planner.h"

/* What is found out about each hit. */
enum verdict {
    VERDICT_OPENS = 1 << 0,      /* a new call or instant, not a jump back to the entry */
    VERDICT_RETURNS = 1 << 1,    /* of an entry: its exit will come */
    VERDICT_CLOSES = 1 << 2,     /* the exit of an open call */
    VERDICT_SPANS_LOSS = 1 << 3, /* of an entry: hits were lost, so its exit may be another's */
};

struct call_key {
    uint64_t place; /* the stack pointer at entry; for a pair of markers, their depth */
    uintptr_t owner;
};

/* A byte of enum verdict for each hit of the image, or NULL if the spool cannot be read. */
GByteArray *matching_judge(const struct spool *spool, uint32_t image,
                           const struct planner *planner);

/* The site of a hit, or NULL if it has none or its function was dropped. */
const struct site *matching_find_site(const struct planner *planner, const struct hit *hit);

/* To be called once for each hit with a site. depths is an array of unsigned for each thread, and
 * must clear its new members. */
struct call_key matching_identify(const struct site *site, const struct hit *hit, GArray *depths);

/* Where a jump out of the function leads, or 0 for a return. */
uint64_t matching_jump_target(const struct site *site, const struct hit *hit);

#endif
