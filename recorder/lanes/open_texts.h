/* Run-time labels of a thread that adds up. Each label is stored once, and its scopes add up under
 * it. A scope's whole text, with its arguments, lies in the side file while the scope is open, and
 * is stored only with an interval that is kept. */
#ifndef MMREC_LANES_OPEN_TEXTS_H
#define MMREC_LANES_OPEN_TEXTS_H

#include "recorder/lanes/sums.h"

/* Returns the id to push the scope with, and leaves its text in sums->next_text. `number` is the
 * last argument, or NULL. */
mmrec_string mmrec_open_texts_add(struct mmrec_lane *lane, const char *const *fields, size_t count,
                                  const int64_t *number);

/* The duration from which a scope with any label's id asks for a snapshot, or MMREC_NO_TRIGGER.
 * MM_LABEL_OTHER may stand for any label, so it has the lowest threshold of all. */
uint64_t mmrec_open_texts_find_trigger(const struct mmrec_sums *sums,
                                       const struct mmrec_profiler *profiler, mmrec_string id);

void mmrec_open_texts_finish(struct mmrec_sums *sums);

#endif
