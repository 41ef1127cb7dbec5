/* rust-analyzer's view of nested scopes: the slow ones in call order, the quick ones summed by
 * label. The recorder prints it live and mmprof prints it from a profile, both through this, so it
 * uses no malloc and no stdio streams.
 *
 *       130ms - parse
 *            90ms - lex
 *            15ms - token (5000 calls)
 *            25ms - ???
 */
#ifndef MMREC_TREE_TREE_H
#define MMREC_TREE_TREE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Memory that moves as it grows, without malloc. Zero it to start. */
struct mmrec_arena {
    unsigned char *bytes;
    size_t size;
    size_t capacity;
    /* If set, it stands in for mappings, which take a page each. A size of 0 must free. */
    void *(*reallocate)(void *bytes, size_t size);
};

/* Room for size more bytes at the end, or NULL. */
void *mmrec_arena_extend(struct mmrec_arena *arena, size_t size);
void mmrec_arena_finish(struct mmrec_arena *arena);

/* NAMES[@DEPTH][>THRESHOLD] */
struct mmrec_tree_filter {
    char names[1024];   /* "*", or the labels that may be roots, joined by | */
    uint64_t depth;     /* levels below a root; 0 turns trees off */
    uint64_t threshold; /* a scope is slow above this, in the unit that is printed */
};

/* Returns NULL, or what is wrong with text. */
const char *mmrec_tree_filter_parse(struct mmrec_tree_filter *filter, const char *text);

/* One thread's scopes under its present root. Zero it, and set the first four members. Its memory
 * follows the number of slow scopes and of labels, not of calls. */
struct mmrec_tree {
    const struct mmrec_tree_filter *filter;
    uint64_t divisor; /* costs per printed unit */
    const char *unit; /* printed right after a number */
    bool is_backward; /* scopes come last first */

    struct mmrec_arena nodes;
    struct mmrec_arena buckets;
    size_t last;    /* the node that was added last */
    size_t open;    /* the innermost open node, or 0 */
    uint64_t depth; /* how many are open */
    size_t sum_count;
    bool is_short_of_memory;
};

/* What a caller knows a scope by. */
struct mmrec_tree_mark {
    uint64_t key[2];
    uint64_t start;
};

/* A line is lead, a label, and tail, which ends with a newline. Only the label is users' text. */
typedef void mmrec_tree_printer(void *context, size_t indent, const char *lead, const char *label,
                                const char *tail);

void mmrec_tree_finish(struct mmrec_tree *tree);

/* False means that the filter hides the scope, which then must not be closed. */
bool mmrec_tree_open(struct mmrec_tree *tree, const char *label, struct mmrec_tree_mark mark);

/* The marks of the open scopes, from the innermost outward, and then NULL. cursor starts as 0. */
const struct mmrec_tree_mark *mmrec_tree_next_open(const struct mmrec_tree *tree, size_t *cursor);

/* Closes the innermost scope. If that was a slow root, prints the tree and returns true. */
bool mmrec_tree_close(struct mmrec_tree *tree, uint64_t cost, mmrec_tree_printer *print,
                      void *context);

#endif
