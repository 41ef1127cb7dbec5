/* Prints each slow root scope to stderr as it closes, with or without a profile. */
#ifndef MMREC_API_LIVE_TREE_H
#define MMREC_API_LIVE_TREE_H

#include "recorder/mmrec.h"

/* The token of a scope that is in a tree and in no profile. Its string id is 0. */
#define MMREC_TREE_ONLY_TOKEN (UINT64_C(1) << 63)

/* Adds a scope that has just begun to the thread's tree, if trees are on. Returns what the caller
 * is to hold: scope itself, unless that is none. */
struct mmrec_scope mmrec_live_tree_begin(const char *label, struct mmrec_scope scope);

void mmrec_live_tree_end(struct mmrec_scope scope);

#endif
