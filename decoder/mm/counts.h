/* Turns the records of exact counts into the model's samples and figures. */
#ifndef DECODER_MM_COUNTS_H
#define DECODER_MM_COUNTS_H

#include "decoder/mm/events.h"

struct mm_counts;

struct mm_counts *mm_counts_create(struct mm_events *events);
/* Accepts NULL. */
void mm_counts_destroy(struct mm_counts *counts);

/* Takes a batch from mm_events_decode(), in which each EVENT_FIGURE stands for one record: its
 * `label` is the record's role, its `detail` the id and its `weight` the value. Afterwards the
 * batch has the events of those records instead, until the next call. */
void mm_counts_expand(struct mm_counts *counts, struct batch *batch);

#endif
